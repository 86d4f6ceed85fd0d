import { createHash } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { createOutbox as createWriter } from '../../../src/client/index.ts';
import { addRowHeaders } from '../../../src/relay/message/headers.ts';
import { canonicalEvent, legacyEvent } from '../../support/client-events.ts';
import { existingTable } from '../../support/existing-table.ts';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';

const writer = createWriter({ canonical: true });
const noTransaction = { name: 'OutboxError', code: 'NO_TRANSACTION' };
const steps = [];
const cleanUp = (step) => steps.unshift(step);
let outbox: Awaited<ReturnType<typeof createOutbox>>;

beforeAll(async () => {
  outbox = await createOutbox({}, { cleanUp });
  return async () => {
    for (const step of steps) await step();
  };
});

async function begin() {
  const tx = await outbox.connect();
  await tx.query('BEGIN');
  return tx;
}

const rowsOf = (aggregateId) =>
  outbox.query('SELECT * FROM outbox_event WHERE aggregate_id = $1 ORDER BY relay_seq', [aggregateId]);

test("an event commits and rolls back with the caller's transaction", async () => {
  const event = { ...legacyEvent, aggregateId: 'atomic' };
  const [kept, dropped] = [await begin(), await begin()];
  const id = await writer.append(kept, event);
  await writer.append(dropped, event);
  expect(await rowsOf('atomic')).toEqual([]);
  await kept.query('COMMIT');
  await dropped.query('ROLLBACK');

  expect(id).toMatch(/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  expect(await rowsOf('atomic')).toMatchObject([
    {
      ...{ event_id: id, correlation_id: id, idempotency_key: id, event_type: 'order.paid' },
      ...{ payload: '{"orderId":"order-42"}', status: 'PENDING', attempt_count: 0, headers: null, contract_id: null },
    },
  ]);
});

test('a pool, and a connection in no transaction, are refused and write nothing', async () => {
  const event = { ...legacyEvent, aggregateId: 'refused' };
  const committed = await begin();
  await committed.query('COMMIT');
  // Like an old pg or an ORM, this cannot tell its own state.
  const plain = (client) => ({ query: (text, values) => client.query(text, values) });
  await expect(writer.append(outbox.pool, event)).rejects.toThrow('a pool would write outside your transaction');
  for (const tx of [await outbox.connect(), committed, plain(committed), plain(outbox.pool), undefined]) {
    await expect(writer.append(tx, event)).rejects.toMatchObject(noTransaction);
    await expect(writer.appendCanonical(tx, { ...canonicalEvent, aggregateId: 'refused' })).rejects.toMatchObject(
      noTransaction,
    );
  }
  expect(await rowsOf('refused')).toEqual([]);
});

test("an aborted transaction gives the database's own error", async () => {
  const tx = await begin();
  await expect(tx.query('SELECT 1 / 0')).rejects.toThrow();
  await expect(writer.append(tx, legacyEvent)).rejects.toMatchObject({ code: '25P02' });
});

test('the largest headers that an append takes are the largest that the relay sends', async () => {
  const tx = await begin();
  const headersOf = (size: number) => ({ a: 'é\n\x01"', b: 'x'.repeat(size) });
  const append = (size: number) => writer.append(tx, { ...legacyEvent, headers: headersOf(size) });
  const stored = async (size: number) =>
    (await tx.query('SELECT $1::jsonb::text AS text', [headersOf(size)])).rows[0].text;
  const largest = 65_536 - Buffer.byteLength(await stored(0));
  const [fits, over] = [await stored(largest), await stored(largest + 1)];

  await append(largest);
  addRowHeaders([], fits, () => false);
  await expect(append(largest + 1)).rejects.toMatchObject({ code: 'INVALID_EVENT' });
  expect(() => addRowHeaders([], over, () => false)).toThrow('headers is over');
  await tx.query('ROLLBACK');
});

test('a batch is inserted in array order, across statements', async () => {
  const events = Array.from({ length: 2500 }, (_, n) => ({
    ...{ aggregateId: 'batch', eventType: 't', payload: n },
    headers: n === 1200 ? { traceparent: 'only-here' } : undefined,
  }));
  const tx = await begin();
  expect(await writer.appendAll(tx, [])).toEqual([]);
  const ids = await writer.appendAll(tx, events);
  await tx.query('COMMIT');

  expect((await rowsOf('batch')).map((row) => [row.event_id, row.payload, row.headers])).toEqual(
    events.map((event, n) => [ids[n], String(n), event.headers ?? null]),
  );
  const byTime = "SELECT event_id FROM outbox_event WHERE aggregate_id = 'batch' ORDER BY occurred_at, relay_seq";
  expect((await outbox.query(byTime)).map((row) => row.event_id)).toEqual(ids);
});

test('given fields are stored exactly, and a future occurredAt delays nothing', async () => {
  const aggregateId = `'); DROP TABLE x; -- $1 \\ 注文`;
  const payloadJson = '{"z":12345678901234567890, "a":1.10,"é":"😀"}';
  const ids = { eventId: '😀'.repeat(96), correlationId: 'c', idempotencyKey: 'k' };
  const tx = await begin();
  await writer.appendAll(tx, [
    { ...ids, aggregateId, eventType: 't', payloadJson, occurredAt: '2999-01-01T01:00:00.123456+01:00' },
    { aggregateId, eventType: 't', payloadJson: null, occurredAt: new Date(5) },
    { aggregateId, eventType: 't', payload: null },
  ]);
  await tx.query('COMMIT');

  expect(await rowsOf(aggregateId)).toMatchObject([
    { event_id: ids.eventId, correlation_id: 'c', idempotency_key: 'k', payload: payloadJson },
    { payload: null, occurred_at: new Date(5) },
    { payload: 'null' },
  ]);
  const times =
    "SELECT (occurred_at AT TIME ZONE 'UTC')::text AS at, next_attempt_at <= now() AS due FROM outbox_event";
  expect(await outbox.query(`${times} WHERE idempotency_key = 'k'`)).toEqual([
    { at: '2999-01-01 00:00:00.123456', due: true },
  ]);
});

test('a payload of bytes is published as those bytes', async () => {
  const topic = uniqueName('topic');
  const own = await createOutbox({ routing: { legacy: { topic, format: 'Payload' } } });
  const bytes = Buffer.from(' {"z":12345678901234567890, "é":1.10}\n');
  const { buffer } = new Uint8Array([0xff, ...bytes, 0xff]);
  const views = [Uint8Array, Int8Array, DataView].map((View) => new View(buffer, 1, bytes.length));
  const payloads = [bytes, buffer.slice(1, -1), ...views];
  const tx = await own.connect();
  await tx.query('BEGIN');
  await writer.appendAll(
    tx,
    payloads.map((payload) => ({ ...legacyEvent, payload })),
  );
  await tx.query('COMMIT');
  await own.start();
  await own.drained();
  expect((await readTopic(topic)).map(({ value }) => value)).toEqual(payloads.map(() => bytes));
});

test('bytes, other text, a route and a time reach Kafka as they were asked for', async () => {
  const own = await createOutbox({ routing: { legacy: { format: 'Payload' } } });
  const { topic } = own;
  const event = { aggregateId: 'a', eventType: 't', topic };
  const bytes = Buffer.from([0, 0xff, 0xfe]);
  const tx = await own.connect();
  await tx.query('BEGIN');
  const [scheduled, , , , free] = await writer.appendAll(tx, [
    { ...event, aggregateId: 'later', payload: 1, publishAt: new Date(Date.now() + 3_600_000) },
    { ...event, aggregateId: 'later', payload: 2 },
    { ...event, payloadBytes: new Uint8Array([1, ...bytes, 1]).subarray(1, -1), contentType: 'application/avro' },
    { ...event, payloadText: '<é/>', contentType: 'application/xml', key: 'k', publishAt: new Date(0) },
    { eventType: 't', topic, unordered: true, payloadBytes: new ArrayBuffer(0) },
  ]);
  await tx.query('COMMIT');
  expect(await own.query('SELECT FROM outbox_event WHERE next_attempt_at < occurred_at')).toEqual([]);
  await own.start();
  const waiting = () => own.query("SELECT aggregate_id FROM outbox_event WHERE status <> 'PUBLISHED'");
  await until('the due events are sent', async () => (await waiting()).length === 2);

  const records = (await readTopic(topic)).map(({ key, value, headers }) => [key, [value, headers['content-type']]]);
  expect(Object.fromEntries(records)).toEqual({
    a: [bytes, 'application/avro'],
    k: [Buffer.from('<é/>'), 'application/xml'],
    [free]: [Buffer.alloc(0), 'application/octet-stream'],
  });
  expect(await own.row(scheduled)).toMatchObject({ status: 'PENDING', attempt_count: 0 });
});

test("a column that was the application's own is never filled", async () => {
  const table = uniqueName('own');
  const adopted = await createOutbox({ database: { table } }, { database: outbox, migrate: false });
  await outbox.query(existingTable({ payload_bytes: 'bytea' }, { name: table }));
  expect(await adopted.cli(['migrate'])).toMatchObject({ code: 0 });
  const own = createWriter({ table });
  const event = { aggregateId: 'a', eventType: 't', topic: 't' };
  for (const refused of [true, false, true]) {
    const tx = await begin();
    const appended = own.append(tx, refused ? { ...event, payloadBytes: Buffer.from('x') } : { ...event, payload: 1 });
    await (refused ? expect(appended).rejects.toThrow(/payloadBytes cannot be used.*application's own/) : appended);
    await tx.query('COMMIT');
  }
  expect(await outbox.query(`SELECT payload FROM ${table}`)).toEqual([{ payload: '1' }]);
});

test('an empty idempotency key or correlation id is the event id', async () => {
  const event = { ...legacyEvent, aggregateId: 'blank', idempotencyKey: '', correlationId: '' };
  const tx = await begin();
  const ids = await writer.appendAll(tx, [event, event]);
  await tx.query('COMMIT');
  expect(await rowsOf('blank')).toMatchObject(ids.map((id) => ({ idempotency_key: id, correlation_id: id })));
});

test('a canonical event fills every column, and the legacy ones from them', async () => {
  const text = '\ufeff{"é":1.10}';
  const bytes = Buffer.from(text);
  // A view into a larger buffer, as an encoder may hand out.
  const envelopeBytes = new Uint8Array([0xff, ...bytes, 0xff]).subarray(1, -1);
  const changes = { aggregateId: 'canonical', payloadVersion: 7, aggregateSequence: 2n ** 62n, causationId: 'cause' };
  const tx = await begin();
  await writer.appendCanonical(tx, { ...canonicalEvent, ...changes, envelopeBytes });
  await tx.query('COMMIT');

  const at = new Date('2026-06-11T09:30:00.123Z');
  expect(await rowsOf('canonical')).toMatchObject([
    {
      ...{ event_id: 'evt-1', idempotency_key: 'evt-1', correlation_id: 'evt-1', causation_id: 'cause' },
      ...{ event_type: 'order.paid', contract_id: 'order.paid', payload: text, envelope_bytes: bytes },
      ...{ status: 'PENDING', attempt_count: 0, occurred_at: at, next_attempt_at: at },
      ...{ envelope_version: 1, payload_version: 7, logical_destination: 'orders', tenant_scope: 'eu' },
      ...{ aggregate_type: 'order', aggregate_sequence: String(2n ** 62n), event_index: 0, partition_key: 'order-42' },
      ...{ content_type: 'application/json', envelope_sha256: createHash('sha256').update(bytes).digest('hex') },
      ...{ schema_set_hash: 'sha256:5e7a', envelope_schema_hash: 'sha256:e4be', payload_schema_hash: 'sha256:9a1d' },
      ...{ contract_catalog_revision: 'r12', destination_binding_revision: 'r3' },
    },
  ]);
});

describe.for([
  ['varchar(64)', 'text', 'legacy'],
  ['uuid', 'jsonb', 'odd "$1" \\ name'],
])('an adopted table with no defaults: event_id %s, payload %s', ([idType, payloadType, table]) => {
  test('takes events from a role that may only insert, before and after its migration', async () => {
    const adopted = await createOutbox({ database: { table } }, { database: outbox, migrate: false });
    const role = uniqueName('writer');
    await outbox.query(`
      CREATE TABLE ${adopted.table} (
        event_id ${idType} PRIMARY KEY, aggregate_id varchar(200) NOT NULL, event_type varchar(200) NOT NULL,
        payload ${payloadType} NOT NULL, occurred_at timestamptz NOT NULL, correlation_id varchar(64) NOT NULL,
        idempotency_key varchar(100) NOT NULL, status varchar(12) NOT NULL, attempt_count smallint NOT NULL,
        next_attempt_at timestamptz NOT NULL);
      CREATE ROLE ${role}; GRANT INSERT ON ${adopted.table} TO ${role}`);
    cleanUp(() => outbox.query(`DROP OWNED BY ${role}; DROP ROLE ${role}`));
    const own = createWriter({ table, canonical: true });
    const write = async (work) => {
      const tx = await begin();
      await tx.query(`SET LOCAL ROLE ${role}`);
      const ids = await work({ query: (text, values) => tx.query(text, values) });
      await tx.query('COMMIT');
      return ids;
    };

    const before = await write((tx) => own.appendAll(tx, [legacyEvent, legacyEvent]));
    expect(await adopted.cli(['migrate'])).toMatchObject({ code: 0 });
    const after = await write(async (tx) => [
      await own.append(tx, { ...legacyEvent, headers: { traceparent: 't' } }),
      await own.append(tx, { unordered: true, eventType: 't', payloadBytes: Buffer.from([0]), topic: 't', key: 'k' }),
      ...(await own.appendAllCanonical(
        tx,
        [1, 2].map(() => ({ ...canonicalEvent, eventId: crypto.randomUUID() })),
      )),
    ]);

    const rows = await outbox.query(`SELECT event_id, payload::jsonb FROM ${adopted.table} ORDER BY relay_seq`);
    expect(rows.map((row) => row.event_id)).toEqual([...before, ...after]);
    expect(rows[2].payload).toEqual(legacyEvent.payload);
  });
});
