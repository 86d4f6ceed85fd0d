import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { kafkaBrokers } from '../support/servers.ts';

/** Latin-1 gives each byte a character of its own, so equal texts are equal bytes. */
async function kcat(...args: string[]) {
  const options = { encoding: 'latin1', maxBuffer: 2 ** 28 } as const;
  return (await promisify(execFile)('kcat', ['-J', '-E', '-q', '-b', kafkaBrokers.join(), ...args], options)).stdout;
}

/** A text's UTF-8, or some bytes, as `readRecords` shows them. */
export const bytesOf = (value: string | Buffer) => Buffer.from(value).toString('latin1');

/** The records of every topic that has `tag` in its name. */
export async function readRecords(tag: string) {
  const topics = JSON.parse(await kcat('-L')).topics.filter(({ topic }) => topic.includes(tag));
  const records = [];
  for (const { topic } of topics) {
    const lines = (await kcat('-C', '-e', '-X', 'fetch.wait.max.ms=10', '-t', topic)).split('\n').filter(Boolean);
    for (const { partition, offset, key, payload, headers = [] } of lines.map((line) => JSON.parse(line))) {
      const pairs = headers.flatMap((name, index) => (index % 2 ? [] : [[name, headers[index + 1]]]));
      records.push({ place: `${topic} ${partition} ${offset}`, topic, partition, key, value: payload, headers: pairs });
    }
  }
  return records;
}
