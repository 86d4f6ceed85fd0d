import { expect, test } from 'vitest';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';

const marker = 'planted-marker-5731';
const nasty = `'"\\ {a,b} NULL \r\n\t\u0001\u001b[31m \u2028 $1 %s 🎉`;

test('odd rows are delivered exactly', async () => {
  const outbox = await createOutbox();
  const rows = [
    { event_id: nasty, aggregate_id: nasty, event_type: nasty, correlation_id: nasty, idempotency_key: nasty },
    { event_id: 'NULL', aggregate_id: 'NULL', headers: JSON.stringify({ [nasty]: nasty, ['__proto__']: 'x' }) },
    { event_id: 'blank', aggregate_id: '', event_type: '' },
    { event_id: 'no payload', payload: null, headers: 'null' },
    { event_id: 'nested', payload: '['.repeat(400_000) + ']'.repeat(400_000) },
    { event_id: 'far', occurred_at: '9999-12-31T23:59:59.999999Z' },
  ].map((row) => ({ aggregate_id: 'a', event_type: 't', payload: '{}', ...row }));
  for (const row of rows) await outbox.insert(row);
  await outbox.start();
  await outbox.drained();

  const messages = new Map((await readTopic(outbox.topic)).map((message) => [message.headers['event-id'], message]));
  expect(messages.size).toBe(rows.length);
  for (const row of rows) {
    const { key, value, headers } = messages.get(row.event_id);
    const [fields, payload] = value.toString().split(',"payload":');
    expect(key).toBe(row.aggregate_id);
    expect(payload).toBe(`${row.payload}}`);
    expect(JSON.parse(`${fields}}`)).toMatchObject({
      eventId: row.event_id,
      aggregateId: row.aggregate_id,
      eventType: row.event_type,
    });
    expect(headers).toMatchObject({ 'event-type': row.event_type, ...JSON.parse(row.headers ?? '{}') });
  }
  expect(messages.get('far').headers['occurred-at']).toBe('9999-12-31T23:59:59.999999Z');
});

test('a blank key is the event id, and a header may be a number, a boolean or null', async () => {
  const outbox = await createOutbox();
  const headers = '{"version": 2, "rate": 1.10, "big": -12345678901234567890, "on": false, "none": null}';
  await outbox.insert({ event_id: 'e1', idempotency_key: '', correlation_id: '', headers });
  await outbox.start();
  await outbox.drained();

  const [message] = await readTopic(outbox.topic);
  expect(JSON.parse(message.value.toString())).toMatchObject({ idempotencyKey: 'e1', correlationId: 'e1' });
  expect(message.headers).toMatchObject({ 'idempotency-key': 'e1', 'x-correlation-id': 'e1' });
  expect(message.headers).toMatchObject({ version: '2', rate: '1.10', big: '-12345678901234567890', on: 'false' });
  expect(message.headers).not.toHaveProperty('none');
  const { stdout } = await outbox.cli(['dead', 'show', 'e1', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ idempotencyKey: 'e1', correlationId: 'e1' });
});

test('what a terminal acts on is escaped in the log, in /status, in /metrics and by the commands', async () => {
  const outbox = await createOutbox();
  const text = 'a\u007f\u0085\u009b\u061c\u200f\u2028\u2029\u202e\u2066z';
  await outbox.insert({ event_id: text, aggregate_id: text, event_type: text, payload: '{' });
  await outbox.insert({ event_id: 'refused', aggregate_id: `2${text}` });
  await outbox.query("ALTER TABLE outbox_event ADD CHECK (event_id <> 'refused' OR status = 'PENDING')");
  const relay = await outbox.start();
  await until('the dead letter is logged', () => relay.logs().some(({ event_id }) => event_id === text));
  await until('the refusal is reported', async () => (await relay.status()).problems.length > 0);

  const commands = [['status'], ['status', '--json'], ['dead', 'list'], [text], ['validate', '--name', text, '--json']];
  const shown = [relay.output(), await (await relay.get('/status')).text()];
  await until('the backlog is measured', async () => (await relay.status()).backlog);
  shown.push(await (await relay.get('/metrics')).text());
  for (const args of commands) shown.push(await outbox.cli(args).then(({ stdout, stderr }) => stdout + stderr));
  for (const output of shown) {
    expect(output).toContain('\\u202e');
    expect(output).not.toMatch(/[\u007f-\u009f\u061c\u200f\u2028\u2029\u202e\u2066]/);
  }
});

test('an unfit row goes DEAD alone, with its cause and without its content, and is kept', async () => {
  const outbox = await createOutbox();
  const unfit = {
    empty: [{ payload: '' }, 'payload is not valid JSON'],
    forging: [{ payload: `"${marker}","eventId":"forged"` }, 'payload is not valid JSON'],
    unclosed: [{ payload: '['.repeat(8_000_000) }, 'payload is not valid JSON'],
    'too big for Kafka': [{ payload: JSON.stringify(marker.repeat(100_000)) }, 'REJECTED_AFTER_BROKER'],
    'headers in a list': [{ headers: `["${marker}"]` }, 'headers is not a JSON object'],
    'headers in a string': [{ headers: `"${marker}"` }, 'headers is not a JSON object'],
    'an object in headers': [{ headers: `{"a":{"b":"${marker}"}}` }, 'an object or an array'],
    '': [{}, 'event_id is empty'],
    'a header twice': [{ headers: '{"a":"1","A":"2"}' }, 'differ only in case'],
    'long headers': [{ headers: JSON.stringify({ a: marker.repeat(10_000) }) }, 'headers is over'],
    infinity: [{ occurred_at: 'infinity', next_attempt_at: 'infinity' }, 'occurred_at'],
    'minus infinity': [{ occurred_at: '-infinity', inserted_at: '-infinity' }, 'occurred_at'],
    'before Christ': [{ occurred_at: '0044-03-15 BC' }, 'occurred_at'],
    'never due': [{ next_attempt_at: 'infinity' }, 'next_attempt_at'],
  };
  // A new topic's first write may end in doubt, which would cost the large row an attempt.
  await outbox.insert({ event_id: 'first', aggregate_id: 'too big for Kafka' });
  for (const [id, [columns]] of Object.entries(unfit))
    await outbox.insert({ event_id: id, aggregate_id: id, ...columns });
  await outbox.query(
    `INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload)
     VALUES ('100 MB', 'b', 't', '"' || repeat($1, 5500000) || '"'), ('long type', 'c', repeat('t', 9000000), '{}')`,
    [marker],
  );
  const causes = {
    '100 MB': [{}, 'over delivery.maxEventBytes'],
    'long type': [{}, 'over delivery.maxEventBytes'],
    ...unfit,
  };
  await outbox.insert({ event_id: 'sound' });
  const relay = await outbox.start();

  const fates = await until('all are settled', async () => {
    const rows = await outbox.query('SELECT event_id, status, attempt_count, last_error FROM outbox_event');
    return rows.every(({ status }) => status === 'DEAD' || status === 'PUBLISHED') && rows;
  });
  for (const [event_id, [, cause]] of Object.entries(causes)) {
    expect(fates).toContainEqual({
      event_id,
      status: 'DEAD',
      attempt_count: 1,
      last_error: expect.stringContaining(cause),
    });
  }
  expect((await readTopic(outbox.topic)).map(({ headers }) => headers['event-id']).sort()).toEqual(['first', 'sound']);
  await until('they are counted', async () => (await relay.status()).backlog.dead === fates.length - 2);
  const shown = [
    relay.output(),
    await (await relay.get('/metrics')).text(),
    JSON.stringify([fates, await relay.status()]),
  ];
  expect(shown.join()).not.toContain(marker);
});

test('an event type that is no topic name goes DEAD alone', async () => {
  const outbox = await createOutbox({ routing: {} });
  const bad = await outbox.insert({ event_type: nasty });
  await outbox.start();
  expect((await outbox.reaches(bad, 'DEAD')).last_error).toMatch(/^REJECTED_BEFORE_SEND: \P{Cc}*topic\P{Cc}*$/u);
  await outbox.reaches(await outbox.insert({ aggregate_id: 'b', event_type: outbox.topic }), 'PUBLISHED');
});

test('100,000 event types go to one topic, and make a bounded number of series', async () => {
  const outbox = await createOutbox();
  await outbox.query(`INSERT INTO outbox_event (aggregate_id, event_type, payload, status)
    SELECT n % 50, E'type "\\n' || n, '{}', CASE WHEN n = 1 THEN 'DEAD' ELSE 'PENDING' END FROM generate_series(1, 100000) n`);
  const relay = await outbox.start();
  await until(
    'all but the blocked aggregate are published',
    async () => {
      return (await relay.metric('outbox_publisher_published_total{outcome="PUBLISHED"}')) === 98_000;
    },
    150_000,
  );
  await until('the backlog is measured', async () => (await relay.status()).backlog);
  const series = (await (await relay.get('/metrics')).text()).match(/^outbox_publisher_lag_seconds\{/gm);
  expect(series).toHaveLength(50);
});
