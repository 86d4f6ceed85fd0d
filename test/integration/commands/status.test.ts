import { expect, onTestFinished, test } from 'vitest';
import { startProcess } from '../../support/process.ts';
import { repositoryRoot } from '../../support/tools.ts';
import { until } from '../../support/until.ts';
import { outboxWithHook } from './outbox.ts';

test('shows the backlog, the lag, what blocks each aggregate, and who holds the lease', async () => {
  const outbox = await outboxWithHook();
  expect(await outbox.json(['status'])).toMatchObject({
    code: 0,
    owner: null,
    lease: null,
    oldest: null,
    lagSeconds: 0,
    blocked: [],
  });

  const hourAgo = new Date(Date.now() - 3_600_000);
  await outbox.add('a1', {
    payload: '{MARKER',
    event_type: 'bell\x07',
    inserted_at: hourAgo,
    next_attempt_at: hourAgo,
  });
  await outbox.add('b1', { status: 'FAILED', last_error: 'UNAVAILABLE: no route', next_attempt_at: '2099-01-01Z' });
  await outbox.add('a2 a3 c1');
  const relay = await outbox.start();
  await Promise.all([outbox.reaches('a1', 'DEAD'), outbox.reaches('c1', 'PUBLISHED'), outbox.reaches('a3', 'PENDING')]);

  const found = await outbox.json(['status']);
  expect(found).toMatchObject({
    owner: 'default/orders@standalone',
    lease: { holder: expect.stringContaining(`/${relay.child.pid}/`) },
    counts: { PENDING: 2, IN_FLIGHT: 0, FAILED: 1, DEAD: 1, PUBLISHED: 1 },
    blockedAggregates: 2,
    blocked: [
      { aggregateId: 'a', eventId: 'a1', status: 'DEAD', waitingBehind: 2 },
      { aggregateId: 'b', status: 'FAILED', cause: 'UNAVAILABLE: no route', nextAttemptAt: '2099-01-01T00:00:00Z' },
    ],
  });
  expect(found.lagSeconds).toBeGreaterThan(3500);

  await relay.stop();
  const { stdout } = await outbox.cli(['status']);
  expect(stdout).toMatch(/Lease +not held.*\nBacklog +2 pending, 0 in flight, 1 failed, 1 dead\n/);
  expect(stdout).toMatch(/bell\\u0007 +1h\d+m/);
  expect(stdout).not.toContain('MARKER');
});

test('an event that a webhook answers with 404, and one that is due tomorrow, are shown and can be skipped', async () => {
  const outbox = await outboxWithHook();
  outbox.receiver.answer = ({ id }) => (id === 'a1' ? 404 : 200);
  await outbox.add('s1', { next_attempt_at: new Date(Date.now() + 86_400_000) });
  await outbox.add('a1 a2 s2 b1');
  const relay = await outbox.start();
  await until('both are counted', async () => (await relay.metric('outbox_blocked_aggregates')) === 2);
  const { stdout } = await outbox.cli(['status']);
  expect(stdout).toMatch(/\na +a1 +\w+ +0 +1 +(a|the) retry .*404/);
  expect(stdout).toMatch(/\ns +s1 +PENDING +0 +1 +its scheduled time, \d{4}-/);

  const skipped = await outbox.cli(['dead', 'skip', 'a1', 's1', '--reason', 'not wanted', '--yes']);
  expect(skipped).toMatchObject({ code: 0, stdout: 'Skipped: 2 events.\n' });
  await outbox.drained();
  expect(outbox.received('a')).toMatch(/^(a1 )+a2$/);
  expect(outbox.received('s')).toBe('s2');
});

test('--watch follows changes, outlives a fault, and ends cleanly', async () => {
  const outbox = await outboxWithHook();
  const args = [`${repositoryRoot}src/main.ts`, 'status', '--watch', '--json', '--interval', '50ms', ...outbox.flags];
  const watch = startProcess(process.execPath, args);
  onTestFinished(() => watch.stop('SIGKILL'));
  const shows = (what: string, test) => until(what, () => test(JSON.parse(watch.log().split('\n').at(-2))));
  await shows('nothing', ({ counts }) => counts.PENDING === 0);
  await outbox.writeSecret('db/uri', `${outbox.url}_gone`);
  await shows('the fault', ({ error }) => error.includes('does not exist'));
  await outbox.add('a1');
  await outbox.writeSecret('db/uri', outbox.url);
  await shows('the event', ({ counts }) => counts.PENDING === 1);
  await watch.stop('SIGINT');
  expect(watch.child.exitCode).toBe(0);
});

test('an event that is due at infinity is not scheduled, since a relay makes it DEAD at once', async () => {
  const outbox = await outboxWithHook();
  await outbox.add('s1', { next_attempt_at: '2099-01-01Z' });
  await outbox.add('i1', { next_attempt_at: 'infinity' });
  expect(await outbox.json(['status'])).toMatchObject({ blockedAggregates: 1, blocked: [{ eventId: 's1' }] });
});
