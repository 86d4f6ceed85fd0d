import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { kafkaBrokers } from './servers.ts';

/** Otherwise kcat gives up if it is between two connections for a moment, or has no metadata within 5 seconds. */
export const patience = ['-E', '-m', '30'];

/** Everything in `topic` now, in offset order per partition, as kcat reads it. */
export async function readTopic(topic: string, brokers = kafkaBrokers) {
  const kcat = async (...format: string[]) => {
    const args = [
      '-C',
      '-q',
      '-e',
      '-b',
      brokers.join(),
      '-t',
      topic,
      '-X',
      'fetch.wait.max.ms=10',
      ...patience,
      ...format,
    ];
    return (await promisify(execFile)('kcat', args, { encoding: 'buffer', maxBuffer: 2 ** 30 })).stdout;
  };
  // kcat's JSON keeps headers apart, but only its raw output keeps a value's bytes.
  const raw = await kcat('-f', '%p %o %S\n%s');
  const values = new Map<string, Buffer | null>();
  for (let at = 0; at < raw.length; ) {
    const start = raw.indexOf('\n', at) + 1;
    const [partition, offset, size] = raw.toString('latin1', at, start).split(' ').map(Number);
    at = start + Math.max(0, size);
    values.set(`${partition} ${offset}`, size < 0 ? null : raw.subarray(start, at));
  }
  const lines = (await kcat('-J')).toString().split('\n').filter(Boolean);
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ partition, offset }) => values.has(`${partition} ${offset}`))
    .map(({ partition, offset, key, headers = [] }) => ({
      partition: partition as number,
      offset: offset as number,
      key: key as string | null,
      value: values.get(`${partition} ${offset}`),
      headers: Object.fromEntries(headers.flatMap((name, i) => (i % 2 ? [] : [[name, headers[i + 1]]]))),
    }));
}
