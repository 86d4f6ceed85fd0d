import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

function canonicalRow(id, changes = {}) {
  const envelope_bytes = changes.envelope_bytes ?? Buffer.from('\uFEFF{"b":1.10, "a":"é\\u00e9"}\r\n');
  return {
    event_id: id,
    aggregate_id: id,
    event_type: 'order.placed.v2',
    payload: '"the legacy copy"',
    occurred_at: '2026-12-01T00:00:00.000001Z',
    contract_id: 'order.placed.v2',
    envelope_version: 1,
    payload_version: 2,
    logical_destination: 'orders',
    tenant_scope: 'tenant-ü',
    aggregate_type: 'order',
    aggregate_sequence: '9007199254740993',
    event_index: 0,
    partition_key: 'tenant/7',
    envelope_bytes,
    content_type: 'application/vnd.order+json',
    schema_set_hash: 'set',
    envelope_sha256: sha256(envelope_bytes),
    envelope_schema_hash: 'envelope',
    payload_schema_hash: 'payload',
    contract_catalog_revision: 'catalog',
    destination_binding_revision: 'binding',
    ...changes,
  };
}

async function setUp(canonical = {}) {
  const [legacy, topic] = [uniqueName('legacy'), uniqueName('canonical')];
  const routing = (changes) => ({
    routing: { legacy: { topic: legacy }, canonical: { destinations: [{ name: 'orders', topic }], ...changes } },
    retry: { baseDelay: '200ms' },
  });
  return { outbox: await createOutbox(routing(canonical)), legacy, topic, routing };
}

const idsOn = async (topic) => (await readTopic(topic)).map(({ headers }) => headers['event-id']).sort();

test('every field and byte of a canonical row reaches Kafka, and each generation takes only its own branch', async () => {
  const { outbox, legacy, topic } = await setUp({ enabled: true });
  const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const row = canonicalRow('new', {
    causation_id: 'cause',
    envelope_bytes: everyByte,
    headers: '{"tenant-scope":"forged"}',
  });
  await outbox.insert(row);
  await outbox.insert({ event_id: 'old', aggregate_id: 'new' });
  await outbox.start();
  await outbox.drained();

  expect(await idsOn(legacy)).toEqual(['old']);
  const [message, ...others] = await readTopic(topic);
  expect(others).toEqual([]);
  expect(message).toMatchObject({ key: 'tenant/7', value: everyByte });
  expect(message.headers).toEqual({
    'event-id': 'new',
    'event-type': 'order.placed.v2',
    'aggregate-id': 'new',
    'occurred-at': '2026-12-01T00:00:00.000001Z',
    'idempotency-key': 'new',
    'x-correlation-id': 'new',
    'content-type': 'application/vnd.order+json',
    'contract-id': 'order.placed.v2',
    'envelope-version': '1',
    'payload-version': '2',
    'logical-destination': 'orders',
    'tenant-scope': 'tenant-ü',
    'aggregate-type': 'order',
    'aggregate-sequence': '9007199254740993',
    'event-index': '0',
    'partition-key': 'tenant/7',
    'schema-set-hash': 'set',
    'envelope-sha256': sha256(everyByte),
    'envelope-schema-hash': 'envelope',
    'payload-schema-hash': 'payload',
    'contract-catalog-revision': 'catalog',
    'destination-binding-revision': 'binding',
    'causation-id': 'cause',
  });
});

test('it is off by default: a canonical row waits, legacy rows flow, and turning it on is enough', async () => {
  const { outbox, legacy, topic, routing } = await setUp();
  await outbox.insert(canonicalRow('new'));
  await outbox.insert({ event_id: 'old' });
  const relay = await outbox.start();
  await outbox.reaches('old', 'PUBLISHED');
  const waiting = await outbox.reaches('new', 'FAILED');
  expect(waiting).toMatchObject({ attempt_count: 0, last_error: expect.stringContaining('canonical.enabled') });
  expect((await relay.status()).problems).toMatchObject([{ message: expect.stringContaining('canonical.enabled') }]);
  await relay.stop();

  await outbox.configure(routing({ enabled: true }));
  await outbox.start();
  await outbox.drained();
  expect(await idsOn(legacy)).toEqual(['old']);
  expect((await readTopic(topic)).map(({ value }) => value)).toEqual([canonicalRow('new').envelope_bytes]);
});

test('on without a destination is refused at start-up', async () => {
  const outbox = await createOutbox({ routing: { canonical: { enabled: true } } }, { migrate: false });
  expect(await outbox.cli(['run'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('routing.canonical.destinations'),
  });
});

test.each([true, false])('a partial row fails closed, in the table and in the relay (enabled: %s)', async (enabled) => {
  const { outbox, legacy } = await setUp({ enabled });
  await expect(outbox.insert({ tenant_scope: 't' })).rejects.toMatchObject({ code: '23514' });
  await outbox.query('ALTER TABLE outbox_event DROP CONSTRAINT outbox_event_relay_canonical');
  await outbox.insert({ event_id: 'one column', aggregate_id: 'b', tenant_scope: 't' });
  await outbox.insert({ event_id: 'only the optional one', aggregate_id: 'c', causation_id: 'x' });
  await outbox.insert(canonicalRow('all but one', { schema_set_hash: null }));
  await outbox.insert({ event_id: 'sound' });
  await outbox.start();

  expect((await outbox.reaches('all but one', 'DEAD')).last_error).toMatch(/corrupt.* not schema_set_hash$/);
  for (const id of ['one column', 'only the optional one'])
    expect((await outbox.reaches(id, 'DEAD')).last_error).toContain('corrupt');
  await outbox.reaches('sound', 'PUBLISHED');
  expect(await idsOn(legacy)).toEqual(['sound']);
});

test('the checksum, the key and the destination are checked', async () => {
  const { outbox, topic, routing } = await setUp({ enabled: true });
  const sum = canonicalRow('').envelope_sha256;
  await outbox.insert(canonicalRow('upper', { envelope_sha256: sum.toUpperCase() }));
  await outbox.insert(canonicalRow('prefixed', { envelope_sha256: `sha256:${sum}` }));
  await outbox.insert(canonicalRow('wrong', { envelope_sha256: sha256('other') }));
  await outbox.insert(canonicalRow('key', { partition_key: 'ü' }));
  await outbox.insert(canonicalRow('unbound', { logical_destination: 'refunds' }));
  const relay = await outbox.start();
  expect((await outbox.reaches('wrong', 'DEAD')).last_error).toContain('envelope_sha256');
  expect((await outbox.reaches('key', 'DEAD')).last_error).toContain('US-ASCII');
  expect(await outbox.reaches('unbound', 'FAILED')).toMatchObject({
    attempt_count: 0,
    last_error: expect.stringContaining('"refunds"'),
  });
  for (const id of ['upper', 'prefixed']) await outbox.reaches(id, 'PUBLISHED');
  await relay.stop();
  expect(await idsOn(topic)).toEqual(['prefixed', 'upper']);

  await outbox.configure(routing({ enabled: true, verifyChecksum: false }));
  await outbox.query("UPDATE outbox_event SET status = 'PENDING' WHERE event_id = 'wrong'");
  await outbox.start();
  await outbox.reaches('wrong', 'PUBLISHED');
});
