import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { readTopic } from '../../support/kcat.ts';
import { connectTo, createMysqlOutbox } from '../../support/mysql/outbox.ts';
import { startMysql } from '../../support/mysql/private-server.ts';
import { uniqueName } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { createRig } from './admin-rig.ts';

const marker = 'planted-marker-5731';
const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const idOf = ({ headers }) => headers['event-id'];
const byId = async (topic) => Object.fromEntries((await readTopic(topic)).map((message) => [idOf(message), message]));
const errorsOf = (relay) => relay.logs().filter(({ level }) => level === 'error');
const reads = (relay, series: string, value: number) =>
  until(`${series} is ${value}`, async () => (await relay.metric(series)) === value);

test('three columns are enough, in any time zone, and ids that only look alike are different aggregates', async () => {
  const outbox = await createMysqlOutbox();
  const alike = ['A', 'á', 'a ', 'a  ', 'a\0'];
  await outbox.insert({ aggregate_id: 'a', payload: `{${marker}` });
  await outbox.insert({ aggregate_id: 'a' });
  const relay = await outbox.start();
  const writer = await outbox.connect();
  const startedAt = Date.now();
  for (const [index, aggregate] of alike.entries()) {
    await writer.query('SET time_zone = ?', [index % 2 ? '+13:00' : '-11:30']);
    await writer.query(
      "INSERT INTO outbox_event (aggregate_id, event_type, payload) VALUES (?, 'order.placed', '{}')",
      [aggregate],
    );
  }
  await reads(relay, 'outbox_publisher_published_total{outcome="PUBLISHED"}', alike.length);

  const messages = await readTopic(outbox.topic);
  expect(messages.map(({ key }) => key).sort()).toEqual(alike.toSorted());
  for (const message of messages) {
    const { occurredAt, ...envelope } = JSON.parse(message.value.toString());
    const id = idOf(message);
    expect(id).toMatch(/^[0-9a-f-]{36}$/);
    const ids = { eventId: id, correlationId: id, idempotencyKey: id };
    expect(envelope).toEqual({ ...ids, aggregateId: message.key, eventType: 'order.placed', payload: {} });
    expect(Math.abs(Date.parse(occurredAt) - startedAt)).toBeLessThan(600_000);
  }
  await reads(relay, 'outbox_pending_size{status="PUBLISHED"}', alike.length);
  expect(await relay.metric('outbox_pending_size{status="PENDING"}')).toBe(1);
  expect(await relay.metric('outbox_blocked_aggregates')).toBe(1);
  expect(await relay.metric('outbox_publisher_lag_seconds{event_type="order.placed"}')).toBeLessThan(600);
  expect(relay.output() + JSON.stringify(await relay.status())).not.toContain(marker);
});

test('text, bytes and canonical rows arrive as they were stored', async () => {
  const [topic, bare, canonical] = ['topic', 'bare', 'canonical'].map(uniqueName);
  const outbox = await createMysqlOutbox({
    routing: {
      legacy: { topic, rules: [{ eventType: 'bare', topic: bare, format: 'Payload' }] },
      canonical: { enabled: true, destinations: [{ name: 'orders', topic: canonical }] },
    },
  });
  const payload = '{"z": 1.10, "a": 12345678901234567890123, "z": "żółć 🎉\\u0000\uFEFF"}\r\n';
  const odd = '\uFEFF\'"\\ ? \0 🎉 ';
  const occurred_at = '2046-06-11 09:30:00.000001';
  await outbox.insert({ event_id: odd, aggregate_id: odd, payload, occurred_at, headers: '{"rate": 1.10}' });
  const asText = { event_type: 'bare', payload_content_type: 'text/plain' };
  await outbox.insert({ event_id: 'text', ...asText, payload: odd });
  await outbox.insert({ event_id: 'empty', ...asText, payload: '' });
  await outbox.insert({ event_id: 'tombstone', event_type: 'bare', payload: null });
  await outbox.insert({ event_id: 'bytes', event_type: 'bare', payload: null, payload_bytes: everyByte });
  await outbox.insert({ event_id: 'wrapped', payload: null, payload_bytes: everyByte });
  const metadata = {
    contract_id: 'order.placed',
    envelope_version: 1,
    payload_version: 2,
    logical_destination: 'orders',
    tenant_scope: 'tenant-ü',
    aggregate_type: 'order',
    aggregate_sequence: '9007199254740993',
    event_index: 0,
    partition_key: 'tenant/7',
    content_type: 'application/vnd.order+json',
    schema_set_hash: 'set',
    envelope_sha256: createHash('sha256').update(everyByte).digest('hex'),
    envelope_schema_hash: 'envelope',
    payload_schema_hash: 'payload',
    contract_catalog_revision: 'catalog',
    destination_binding_revision: 'binding',
    causation_id: 'cause',
  };
  await outbox.insert({ event_id: 'canonical', ...metadata, envelope_bytes: everyByte });
  const relay = await outbox.start();
  await outbox.drained();

  const [enveloped, alone, { canonical: message }] = await Promise.all([topic, bare, canonical].map(byId));
  const { wrapped, ...others } = enveloped;
  const id = JSON.stringify(odd);
  expect(Object.values(others)).toMatchObject([{ key: odd, headers: { rate: '1.10' } }]);
  expect(Object.values(others)[0].value.toString()).toBe(
    `{"eventId":${id},"occurredAt":"2046-06-11T09:30:00.000001Z","aggregateId":${id},"eventType":"order.placed","correlationId":${id},"idempotencyKey":${id},"payload":${payload}}`,
  );
  expect(JSON.parse(wrapped.value.toString())).toMatchObject({ payloadBase64: everyByte.toString('base64') });
  expect(Object.values(alone).map(({ value }) => value)).toEqual([Buffer.from(odd), Buffer.alloc(0), null, everyByte]);
  const headers = Object.entries(metadata).map(([column, value]) => [column.replaceAll('_', '-'), `${value}`]);
  expect(message).toMatchObject({ key: 'tenant/7', value: everyByte, headers: Object.fromEntries(headers) });
  expect(errorsOf(relay)).toEqual([]);
});

test('a failed event is tried again, blocks only its aggregate, and goes DEAD on its last attempt', async () => {
  const tries = (id) => hook.ids().filter((each) => each === id).length;
  const hook = await startWebhook(({ id }) => (id === 'a1' || (id === 'b1' && tries(id) === 1) ? 500 : 200));
  const outbox = await createRig({ sinks: [hook.sink()], retry: { baseDelay: '100ms' } });
  await outbox.add('a1 a2', { payload: `"${marker}"` });
  const relay = await outbox.start();
  const row = await outbox.reaches('a1', 'DEAD');
  expect(row).toMatchObject({ attempt_count: 3, claim_token: 0, last_error: expect.stringContaining('500') });
  await outbox.add('b1 b2');
  await outbox.reaches('b2', 'PUBLISHED');
  expect(hook.ids().join(' ')).toBe('a1 a1 a1 b1 b1 b2');

  await outbox.query("UPDATE outbox_event SET status = 'PUBLISHED' WHERE event_id = 'a1'");
  expect(await outbox.reaches('a2', 'PUBLISHED')).toMatchObject({ attempt_count: 1 });
  expect(errorsOf(relay).map(({ code }) => code)).toContain('OUTBOX_DEAD_LETTER');
  expect(relay.output() + row.last_error).not.toContain(marker);
});

test.each(['SingleInstance', 'MultiReplica'])('two processes in %s publish each row once, in order', async (mode) => {
  const outbox = await createRig({ mode, delivery: { batchSize: 50 } });
  const relays = await Promise.all([outbox.start(), outbox.start()]);
  await outbox.fill(2000, { event_id: 'n', aggregate_id: 'IF(n % 2, n, n % 20)' });
  await outbox.drained();

  const messages = await readTopic(outbox.topic);
  expect(messages).toHaveLength(2000);
  for (const [key, ofKey] of Map.groupBy(messages, ({ key }) => Number(key))) {
    const expected = key % 2 ? [key] : Array.from({ length: 100 }, (_, index) => key + index * 20);
    expect(ofKey.map(idOf).map(Number)).toEqual(expected);
  }
  const statuses = await Promise.all(relays.map((relay) => relay.status()));
  expect(statuses.filter(({ leader }) => leader)).toHaveLength(1);
  expect(statuses.filter(({ standby }) => standby)).toHaveLength(mode === 'SingleInstance' ? 1 : 0);

  const [leader, other] = statuses[0].leader ? relays : relays.toReversed();
  expect(await leader.stop()).toBe(0);
  await outbox.reaches(await outbox.insert(), 'PUBLISHED');
  expect([...errorsOf(leader), ...errorsOf(other)]).toEqual([]);
});

test('a row past max_allowed_packet is sent whole, or goes DEAD alone if it is over maxEventBytes', async () => {
  const server = await startMysql();
  onTestFinished(server.close);
  const hook = await startWebhook();
  const spec = { sinks: [hook.sink()], routing: { legacy: { format: 'Payload' } } };
  const outbox = await createRig(spec, { server: server.url });
  const payloadOf = (bytes: number) => JSON.stringify(`${marker}é`.repeat(bytes / 20));
  await outbox.add('a1', { payload: payloadOf(3_000_000) });
  await outbox.add('b1', { payload: payloadOf(9_000_000) });
  await outbox.add('a2 b2 c1');
  const administrator = await connectTo(server.url);
  await administrator.query('SET GLOBAL max_allowed_packet = 1048576').finally(() => administrator.end());
  const relay = await outbox.start();

  await Promise.all([
    outbox.reaches('a2', 'PUBLISHED'),
    outbox.reaches('c1', 'PUBLISHED'),
    outbox.reaches('b1', 'DEAD'),
  ]);
  expect(hook.ids().toSorted()).toEqual(['a1', 'a2', 'c1']);
  expect(hook.requests.find(({ id }) => id === 'a1').body === payloadOf(3_000_000)).toBe(true);
  const shown = await outbox.json('dead', 'show', 'b1', '--payload');
  expect(shown).toMatchObject({
    cause: expect.stringContaining('maxEventBytes'),
    waitingBehind: 1,
    payloadCutShort: true,
  });
  expect(shown.payload === payloadOf(9_000_000).slice(0, 1_000_000)).toBe(true);
  expect(relay.output() + shown.cause).not.toContain(marker);
});
