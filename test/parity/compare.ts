import { writeFileSync } from 'node:fs';
import pg from 'pg';
import { expect } from 'vitest';
import { cli, startRelay } from '../support/command.ts';
import type { Rig } from '../support/debezium/rig.ts';
import { createDatabase } from '../support/outbox.ts';
import { scratchFolder } from '../support/process.ts';
import { until } from '../support/until.ts';
import { type Case, usualColumns } from './cases.ts';
import { bytesOf, readRecords } from './records.ts';

/** The headers that each side adds unasked. */
const relayHeaders = /^(event-id|event-type|aggregate-id|occurred-at|idempotency-key|x-correlation-id|content-type)$/;
const debeziumHeaders = /^__debezium\./;

/** Every case also has these, so that its keys fall on several partitions. */
const plainRows = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`plain ${index}`, {}]));

/** Debezium and the relay send the same rows to the same topics, one after the other. */
export async function compare(rig: Rig, { settings = {}, differs = [], named = [], ...given }: Case, cleanUp) {
  const database = await createDatabase({ server: rig.postgres.url, cleanUp });
  const columns = { ...usualColumns, ...given.columns };
  const definitions = Object.entries(columns).map(([name, type]) => `${pg.escapeIdentifier(name)} ${type}`);
  await database.query(`CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TABLE outbox (${definitions})`);
  const tag = database.name;
  await rig.startConnector(tag, database, settings);
  cleanUp(() => rig.removeConnector(tag, database));

  const folder = scratchFolder({ 'connector.json': await rig.worker.request('GET', `/connectors/${tag}`) });
  cleanUp(folder.remove);
  const env = { DATABASE_URL: database.url };
  const flags = ['-f', `${folder.path}/relay.yaml`];
  const init = await cli(['init', '--connector', `${folder.path}/connector.json`, '--worker', rig.workerFile], { env });
  expect(init.code, init.stderr).toBe(0);
  writeFileSync(flags[1], init.stdout);
  expect(await cli(['migrate', ...flags], { env })).toMatchObject({ code: 0 });

  const rows = await insertRows(database, columns, { ...plainRows, ...given.rows }, settings);
  let theirs = [];
  await rig.whileSound(tag, 'Debezium has sent every row', async () => {
    theirs = await readRecords(tag);
    return theirs.length >= rows.length;
  });
  const relay = await startRelay(flags, { env });
  cleanUp(() => relay.stop('SIGKILL'));
  const waiting = `SELECT event_type, status, last_error FROM outbox_relay.${tag} WHERE status <> 'PUBLISHED'`;
  await until('the relay has tried every row', async () =>
    (await database.query(waiting)).every((row) => row.last_error),
  );
  expect(await database.query(waiting)).toEqual([]);
  await relay.stop();
  const ours = (await readRecords(tag)).filter(({ place }) => !theirs.some((record) => record.place === place));

  expect([theirs.length, ours.length]).toEqual([rows.length, rows.length]);
  expect(new Set(theirs.map(({ partition }) => partition)).size).toBeGreaterThan(1);
  const found = new Map<string, string>();
  for (const row of rows) {
    const [their, our] = [partsOf(theirs, row.id, debeziumHeaders), partsOf(ours, row.id, relayHeaders)];
    for (const part of new Set([...Object.keys(their), ...Object.keys(our)])) {
      if (their[part] === our[part]) continue;
      // Kafka's producer puts a record with no key on any partition.
      if (part === 'partition' && their.key === null) continue;
      const name = differs.includes(`*: ${part}`) ? `*: ${part}` : `${row.name}: ${part}`;
      found.set(name, [their[part], our[part]].map((each) => JSON.stringify(each)?.slice(0, 300)).join(' | ours: '));
      if (part === 'value' && given.stored) expect(our.value, row.name).toBe(bytesOf(given.stored(row.payload)));
    }
  }
  const report = [...found].map(([name, values]) => `${name}: Debezium's: ${values}`).join('\n');
  expect([...found.keys()].sort(), `${report}\n${init.stderr}`).toEqual(differs.toSorted());
  if (differs.length > 0) expect(named).not.toEqual([]);
  for (const pattern of named) expect(init.stderr).toMatch(pattern);
  if (named.length === 0) expect(init.stderr).not.toContain('NOT HONOURED');
}

async function insertRows(database, columns, rows: Case['rows'], settings) {
  const field = (name: string, usual: string) => settings[`transforms.outbox.${name}`] ?? usual;
  const [id, payload] = [field('table.field.event.id', 'id'), field('table.field.event.payload', 'payload')];
  const inserted = [];
  for (const [index, [name, values]] of Object.entries(rows).entries()) {
    const row = {
      aggregatetype: `${database.name}_order`,
      [field('route.by.field', 'aggregatetype')]: `${database.name}_${index % 2 ? 'order' : 'Customer'}`,
      aggregateid: columns.aggregateid.startsWith('uuid') ? `${index}`.padStart(32, 'A') : `${index + 40}`,
      type: name,
      [payload]: `{"n":${index}}`,
      ...values,
    };
    const [stored] = await database.query(
      `INSERT INTO outbox (${Object.keys(row)}) VALUES (${Object.keys(row).map((_, at) => `$${at + 1}`)})
       RETURNING ${id}::text AS id, ${payload}::text AS payload`,
      Object.values(row),
    );
    inserted.push({ name, ...stored });
  }
  return inserted;
}

/** The record of one row, by part. A header that comes twice has both values. */
function partsOf(records, id: string, unasked: RegExp) {
  const record = records.find(({ headers }) =>
    headers.some(([name, value]) => name === 'id' && value.replaceAll('"', '') === id),
  );
  const { topic, partition, key, value, headers } = record;
  const parts = { topic, partition, key, value };
  for (const [name, text] of headers.filter(([name]) => !unasked.test(name))) {
    const part = `header ${name}`;
    parts[part] = part in parts ? `${parts[part]}, ${text}` : text;
  }
  return parts;
}
