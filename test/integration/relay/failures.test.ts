import { expect, test } from 'vitest';
import { createOutbox } from '../../support/outbox.ts';
import { freePort } from '../../support/ports.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';

const loggedAs = (relay, code) => relay.logs().filter((line) => line.code === code);

test('three attempts with growing backoff, then DEAD, with both error codes logged', async () => {
  const hook = await startWebhook(({ id }) => (id === 'bad' ? 500 : 200));
  const outbox = await createOutbox({ sinks: [hook.sink()] });
  await outbox.insert({ event_id: 'bad', correlation_id: 'request-7' });
  await outbox.insert({ event_id: 'behind' });
  const relay = await outbox.start();

  for (const [attempt, seconds] of [
    [1, 30],
    [2, 60],
  ]) {
    await until(`attempt ${attempt} is recorded`, async () => (await outbox.row('bad')).attempt_count === attempt);
    const [row] = await outbox.query(
      "SELECT status, extract(epoch FROM next_attempt_at - now())::float8 AS wait FROM outbox_event WHERE event_id = 'bad'",
    );
    const { retry_in_ms } = await until('it is logged', () => loggedAs(relay, 'OUTBOX_PUBLISH_FAILED')[attempt - 1]);
    expect(row.status).toBe('FAILED');
    expect(retry_in_ms / 1000).toBeGreaterThanOrEqual(seconds);
    expect(retry_in_ms / 1000).toBeLessThanOrEqual(seconds + 30);
    expect(row.wait).toBeGreaterThan(retry_in_ms / 1000 - 15);
    expect(row.wait).toBeLessThan(retry_in_ms / 1000 + 0.01);
    await outbox.query("UPDATE outbox_event SET next_attempt_at = now() WHERE event_id = 'bad'");
  }

  expect(await outbox.reaches('bad', 'DEAD')).toMatchObject({
    attempt_count: 3,
    last_error: expect.stringContaining('500'),
  });
  expect(await outbox.row('behind')).toMatchObject({ status: 'PENDING', attempt_count: 0 });
  expect(hook.ids()).toEqual(['bad', 'bad', 'bad']);
  const line = { level: 'error', event_id: 'bad', correlation_id: 'request-7' };
  const transient = { ...line, category: 'TRANSIENT_DEPENDENCY', retryable: true };
  expect(loggedAs(relay, 'OUTBOX_PUBLISH_FAILED')).toMatchObject([transient, transient]);
  await until('the dead letter is logged', () => loggedAs(relay, 'OUTBOX_DEAD_LETTER')[0]);
  expect(loggedAs(relay, 'OUTBOX_DEAD_LETTER')).toMatchObject([{ ...line, category: 'INTERNAL', retryable: false }]);
  await until('it is counted', async () => (await relay.metric('outbox_pending_size{status="DEAD"}')) === 1);
  expect(await relay.metric('outbox_publisher_published_total{outcome="FAILED"}')).toBe(2);
  expect(await relay.metric('outbox_publisher_published_total{outcome="DEAD"}')).toBe(1);
  expect(await relay.metric('outbox_blocked_aggregates')).toBe(1);
  expect(await relay.metric('outbox_publisher_lag_seconds{event_type="order.placed"}')).toBeGreaterThan(0);
  expect(await relay.status()).toMatchObject({ ready: true, backlog: { pending: 1, dead: 1 } });
});

test('the rows of a relay that was killed are claimed again, using no attempt', async () => {
  const hook = await startWebhook(() => (hook.requests.length === 1 ? new Promise(() => {}) : 200));
  const outbox = await createOutbox({ sinks: [hook.sink()] });
  await outbox.insert({ event_id: '1' });
  await outbox.insert({ event_id: '2' });
  const first = await outbox.start();
  await until('the first is being sent', () => hook.requests.length === 1);
  await first.stop('SIGKILL');
  expect(await outbox.query('SELECT DISTINCT status FROM outbox_event')).toEqual([{ status: 'IN_FLIGHT' }]);

  await outbox.query(
    'UPDATE outbox_event SET next_attempt_at = now(); UPDATE outbox_event_relay_state SET lease_expires_at = now()',
  );
  await outbox.start();
  await outbox.drained();
  expect(hook.ids()).toEqual(['1', '1', '2']);
  expect(await outbox.query('SELECT DISTINCT attempt_count FROM outbox_event')).toEqual([{ attempt_count: 1 }]);
});

test('a failure to record an outcome leaves that row IN_FLIGHT, and is no publish failure', async () => {
  const outbox = await createOutbox();
  await outbox.query(`
    CREATE FUNCTION object() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not today'; END $$;
    CREATE TRIGGER object BEFORE UPDATE ON outbox_event FOR EACH ROW
      WHEN (NEW.status = 'PUBLISHED' AND NEW.event_id = '13') EXECUTE FUNCTION object();
    INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload) SELECT n, n, 't', '{}' FROM generate_series(1, 50) n`);
  const relay = await outbox.start();
  const failure = await until('it is logged', () => loggedAs(relay, 'OUTBOX_RECORD_FAILED')[0]);
  expect(failure).toMatchObject({ level: 'error', event_ids: ['13'] });
  const left = "SELECT event_id, status, attempt_count FROM outbox_event WHERE status <> 'PUBLISHED'";
  await expect
    .poll(() => outbox.query(left), { timeout: 30_000 })
    .toEqual([{ event_id: '13', status: 'IN_FLIGHT', attempt_count: 0 }]);
  expect(loggedAs(relay, 'OUTBOX_PUBLISH_FAILED')).toEqual([]);
});

test('a row whose claim the database refuses holds up its aggregate alone, and is named', async () => {
  const outbox = await createOutbox({ retry: { baseDelay: '500ms' } });
  await outbox.query(`
    INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload)
      SELECT n, 'order-' || n % 100, 't', '{}' FROM generate_series(1, 200) n;
    ALTER TABLE outbox_event ADD CONSTRAINT not_13 CHECK (event_id <> '13') NOT VALID`);
  const relay = await outbox.start();
  const left = "SELECT event_id, status FROM outbox_event WHERE status <> 'PUBLISHED' ORDER BY relay_seq";
  await expect
    .poll(() => outbox.query(left), { timeout: 30_000 })
    .toEqual(['13', '113'].map((event_id) => ({ event_id, status: 'PENDING' })));
  const { message } = await until('it is reported', async () => (await relay.status()).problems[0]);
  expect(message).toMatch(/"order-13".*not_13/);

  await outbox.query('ALTER TABLE outbox_event DROP CONSTRAINT not_13');
  await outbox.drained();
});

test('a row in flight that a person keeps locked holds up no other outcome, and is recorded once it is free', async () => {
  let locked: Promise<unknown>;
  const hook = await startWebhook(async () => {
    locked ??= person.query("BEGIN; UPDATE outbox_event SET last_error = 'looking' WHERE event_id = '13'");
    await locked;
    return 200;
  });
  const outbox = await createOutbox({ sinks: [hook.sink()] });
  const person = await outbox.connect();
  await outbox.query(
    "INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload) SELECT n, n, 't', '{}' FROM generate_series(1, 50) n",
  );
  const relay = await outbox.start();
  await expect
    .poll(() => outbox.query("SELECT event_id FROM outbox_event WHERE status <> 'PUBLISHED'"), { timeout: 30_000 })
    .toEqual([{ event_id: '13' }]);
  await person.query('COMMIT');
  await outbox.drained();
  expect(loggedAs(relay, 'OUTBOX_CLAIM_LOST')).toEqual([]);
  expect(hook.ids()).toHaveLength(50);
});

test.each([
  ['a person has changed', "status = 'DEAD'", 'DEAD'],
  ['another relay has taken over', 'claim_token = gen_random_uuid()', 'IN_FLIGHT'],
])('a row that %s is left alone, and reported', async (_, change, status) => {
  const hook = await startWebhook(async () => {
    await outbox.query(`UPDATE outbox_event SET ${change}`);
    return 200;
  });
  const outbox = await createOutbox({ sinks: [hook.sink()] });
  const id = await outbox.insert();
  const relay = await outbox.start();
  expect(await until('it is logged', () => loggedAs(relay, 'OUTBOX_CLAIM_LOST')[0])).toMatchObject({ event_ids: [id] });
  expect(await outbox.row(id)).toMatchObject({ status, attempt_count: 0, published_at: null });
});

test('an outage costs a row one attempt, across a restart too', async () => {
  let down = true;
  const hook = await startWebhook(() => (down ? new Promise(() => {}) : 200));
  const outbox = await createOutbox({
    sinks: [hook.sink()],
    delivery: { publishTimeout: '300ms' },
    retry: { baseDelay: '50ms' },
  });
  const id = await outbox.insert();
  const first = await outbox.start();
  await until('it has timed out four times', () => hook.requests.length > 4);
  await first.stop();
  await outbox.start();
  await until('it has timed out eight times', () => hook.requests.length > 8);
  expect((await outbox.row(id)).attempt_count).toBe(1);
  down = false;
  expect((await outbox.reaches(id, 'PUBLISHED')).attempt_count).toBe(2);
});

test('an unavailable destination uses no attempt, holds up no other, and shows in the status', async () => {
  let missing = true;
  const hook = await startWebhook(({ url }) => (missing && url === '/gone' ? 404 : 200));
  const outbox = await createOutbox({ sinks: [hook.sink()], routing: {}, retry: { baseDelay: '100ms' } });
  await outbox.insert({ event_id: 'waits', event_type: 'gone' });
  await outbox.insert({ event_id: 'behind', event_type: 'there' });
  const relay = await outbox.start();
  await until('it has been tried five times', () => hook.requests.length >= 5);
  await outbox.reaches(await outbox.insert({ aggregate_id: 'b', event_type: 'there' }), 'PUBLISHED');
  expect(await outbox.reaches('waits', 'FAILED')).toMatchObject({
    attempt_count: 0,
    last_error: expect.stringContaining('404'),
  });
  expect(hook.ids()).not.toContain('behind');
  expect(await relay.status()).toMatchObject({ ready: true, problems: [{ reason: 'SinkUnavailable' }] });
  expect(await relay.metric('outbox_sink_available{sink="hook"}')).toBe(0);
  expect(loggedAs(relay, 'OUTBOX_SINK_UNAVAILABLE').length).toBeGreaterThan(0);

  missing = false;
  await outbox.drained();
  expect(await relay.metric('outbox_sink_available{sink="hook"}')).toBe(1);
});

test('while no sink can be reached, the relay is alive, not ready, and claims nothing', async () => {
  const outbox = await createOutbox({
    sinks: [{ name: 'events', kafka: { brokers: [`127.0.0.1:${await freePort()}`] } }],
  });
  const id = await outbox.insert();
  const version = () => outbox.query('SELECT xmin::text FROM outbox_event WHERE event_id = $1', [id]);
  const before = await version();
  const relay = await outbox.start({ ready: false });
  await until('it leads, and has tried the sink', async () => {
    const { backlog, problems } = await relay.status();
    return backlog && problems[0].message.includes('127.0.0.1');
  });
  expect([(await relay.get('/healthz')).status, (await relay.get('/readyz')).status]).toEqual([200, 503]);
  expect(await relay.stop()).toBe(0);
  expect(await version()).toEqual(before);
});

test('a skip stands though the database refuses any change to the event behind it', async () => {
  const outbox = await createOutbox();
  await outbox.insert({ event_id: 'dead', status: 'DEAD' });
  await outbox.insert({ event_id: 'behind' });
  await outbox.query("ALTER TABLE outbox_event ADD CHECK (event_id <> 'behind') NOT VALID");
  expect(await outbox.cli(['dead', 'skip', 'dead', '--reason', 'a test', '--yes'])).toMatchObject({ code: 0 });
  expect((await outbox.row('dead')).status).toBe('PUBLISHED');
});
