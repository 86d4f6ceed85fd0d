import { expect, test } from 'vitest';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';

const idsOn = async (topic) => (await readTopic(topic)).map(({ headers }) => headers['event-id']);

test('a rolled-back insert publishes nothing, and a late commit is still published', async () => {
  const outbox = await createOutbox();
  await outbox.start();
  const [doomed, late] = [await outbox.connect(), await outbox.connect()];
  await doomed.query('BEGIN');
  await outbox.insert({ event_id: 'doomed' }, doomed);
  await late.query('BEGIN');
  // It has the lowest number, and is too old for anything but a lap to find.
  await outbox.insert(
    { event_id: 'late', aggregate_id: 'b', inserted_at: '2020-01-01Z', next_attempt_at: '2020-01-01Z' },
    late,
  );
  await outbox.reaches(await outbox.insert({ event_id: 'prompt' }), 'PUBLISHED');

  await doomed.query('ROLLBACK');
  await late.query('COMMIT');
  await outbox.drained();
  expect((await idsOn(outbox.topic)).sort()).toEqual(['late', 'prompt']);
});

test('by default the topic is the event type, the key is the aggregate, and the stored text is spliced in', async () => {
  const outbox = await createOutbox({ routing: {} });
  const type = uniqueName('order.placed');
  const payload = '{"z": 1.10, "a": 12345678901234567890123, "z": "żółć 🎉\\u0000"}';
  const row = { event_id: 'e"1', aggregate_id: 'kunde-ä', event_type: type, payload };
  await outbox.insert({
    ...row,
    occurred_at: '2026-06-11 11:30:00.123456+02',
    headers: '{"traceparent":"00-ab-cd-01","Event-Id":"forged","ce_id":"forged"}',
  });
  await outbox.start();
  const published = await outbox.reaches('e"1', 'PUBLISHED');
  expect(published).toMatchObject({ attempt_count: 1, claim_token: null, published_at: expect.any(Date) });

  const [message, ...others] = await readTopic(type);
  expect(others).toEqual([]);
  expect(message.key).toBe('kunde-ä');
  expect(message.value.toString()).toBe(
    `{"eventId":"e\\"1","occurredAt":"2026-06-11T09:30:00.123456Z","aggregateId":"kunde-ä","eventType":"${type}","correlationId":"e\\"1","idempotencyKey":"e\\"1","payload":${payload}}`,
  );
  expect(message.headers).toEqual({
    'event-id': 'e"1',
    'event-type': type,
    'aggregate-id': 'kunde-ä',
    'occurred-at': '2026-06-11T09:30:00.123456Z',
    'idempotency-key': 'e"1',
    'x-correlation-id': 'e"1',
    'content-type': 'application/json',
    traceparent: '00-ab-cd-01',
  });
});

test('the first matching rule picks the topic, the key and the format', async () => {
  const [orders, rest] = [uniqueName('orders'), uniqueName('rest')];
  const rules = [
    { eventType: 'order.*', topic: orders, key: 'k-{aggregateId}', format: 'Payload' },
    { eventType: 'order.paid', topic: rest },
  ];
  const outbox = await createOutbox({ routing: { legacy: { topic: rest, rules } } });
  await outbox.insert({ event_type: 'order.paid', payload: ' [1.0] ' });
  await outbox.insert({ event_id: 'other', event_type: 'user.joined' });
  await outbox.insert({ event_type: 'order.erased', payload: null });
  await outbox.start();
  await outbox.drained();
  expect((await readTopic(orders)).map(({ key, value }) => [key, value?.toString() ?? null])).toEqual([
    ['k-a', ' [1.0] '],
    ['k-a', null],
  ]);
  expect(await idsOn(rest)).toEqual(['other']);
});

test.each([1000, 10, 1])('two relays publish 3,000 rows of %i aggregates once each, in order', async (aggregates) => {
  const outbox = await createOutbox({ mode: 'MultiReplica', replicas: 2, delivery: { batchSize: 50 } });
  const relays = await Promise.all([outbox.start(), outbox.start()]);
  await outbox.query(
    `INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload)
     SELECT n, n % $1, 'order.placed', '{}' FROM generate_series(0, 2999) n`,
    [aggregates],
  );
  await outbox.drained();

  const byKey = Map.groupBy(await readTopic(outbox.topic), ({ key }) => key);
  expect(byKey.size).toBe(aggregates);
  for (const [key, messages] of byKey) {
    const expected = Array.from({ length: 3000 / aggregates }, (_, index) => String(Number(key) + index * aggregates));
    expect(messages.map(({ headers }) => headers['event-id'])).toEqual(expected);
  }
  expect(relays.flatMap((relay) => relay.logs()).filter(({ level }) => level === 'error')).toEqual([]);
});

test('odd schema and table names stay names', async () => {
  const database = { schema: 'My "schema"; --', table: "o'ut.box $1 \\ é" };
  const outbox = await createOutbox({ database, reaper: { retention: '1ms', interval: '100ms' } });
  const relay = await outbox.start();
  const id = await outbox.insert();
  await expect.poll(() => relay.metric('outbox_reaped_total'), { timeout: 60_000 }).toBe(1);
  await expect.poll(() => relay.metric('outbox_pending_size{status="DEAD"}'), { timeout: 60_000 }).toBe(0);
  expect(await idsOn(outbox.topic)).toEqual([id]);
});
