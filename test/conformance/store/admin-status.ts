import { expect, test } from 'vitest';
import { readStatus } from '../../../src/admin/status.ts';
import { DatabaseFault } from '../../../src/outbox/driver.ts';
import type { Harness } from './harness.ts';
import { ago, hour, written } from './requests.ts';

export default function statusCases({ createOutbox, origin }: Harness) {
  test('a role that only reads sees the backlog, what blocks each aggregate, the owner and the lease', async () => {
    const outbox = await createOutbox();
    const driver = await outbox.driver({ login: 'reader' });
    const look = (maxBlockers = 10) => readStatus(driver, { maxBlockers });
    expect(await look()).toMatchObject({
      adopted: origin === 'adopted',
      owner: null,
      lease: null,
      oldest: null,
      blocked: [],
    });

    await outbox.add('a1', { status: 'DEAD', event_type: 'old', inserted_at: new Date(Date.now() - 3_600_000) });
    await outbox.add('b1', { status: 'FAILED', last_error: 'no route', next_attempt_at: '2099-01-01T00:00:00Z' });
    await outbox.add('a2', { status: 'DEAD' });
    await outbox.add('a3');
    await outbox.add('c1', { status: 'PUBLISHED' });
    await outbox.add('c2', { status: 'IN_FLIGHT' });
    const store = await outbox.openStore();
    await store.holdLease(600_000);
    const found = await look();
    expect(found).toMatchObject({
      owner: 'default/orders@standalone',
      lease: { holder: expect.stringContaining(`/${process.pid}/`) },
      counts: { PENDING: 1, IN_FLIGHT: 1, FAILED: 1, DEAD: 2, PUBLISHED: 1 },
      lag: [{ eventType: 'old' }, { eventType: 'order.placed' }],
      blockedAggregates: 2,
      blocked: [
        { eventId: 'a1', status: 'DEAD', waitingBehind: 2, nextAttemptAt: null },
        { eventId: 'b1', status: 'FAILED', cause: 'no route', nextAttemptAt: '2099-01-01T00:00:00Z' },
      ],
    });
    expect(found.lagSeconds).toBeGreaterThan(3500);

    await store.releaseLease();
    expect(await look(1)).toMatchObject({ lease: null, blockedAggregates: 2, blocked: [{ eventId: 'a1' }] });
  });

  test('each kind of wait blocks its aggregate, and is shown with what it waits for', async () => {
    const outbox = await createOutbox();
    const later = { next_attempt_at: '2099-01-01T00:00:00Z' };
    await outbox.add('s1', later);
    await outbox.add('r1', { ...later, replay_count: 1 });
    await outbox.add('f1', { ...later, status: 'FAILED', last_error: 'HTTP 404' });
    await outbox.add('g1', { ...later, status: 'IN_FLIGHT', last_error: 'no answer' });
    await outbox.add('d1', { status: 'DEAD' });
    await outbox.add('h1', { ...later, status: 'IN_FLIGHT', replay_count: 1 });
    await outbox.add('s2 s3 r2 f2 h2 p1');
    const found = await readStatus(await outbox.driver(), { maxBlockers: 10 });
    expect(found.blockedAggregates).toBe(5);
    expect(found.blocked).toMatchObject([
      { eventId: 'r1', waitsFor: 'replay', waitingBehind: 1, nextAttemptAt: null },
      { eventId: 'f1', waitsFor: 'retry', waitingBehind: 1, attempts: 0, cause: 'HTTP 404' },
      { eventId: 'g1', waitsFor: 'retry', status: 'IN_FLIGHT', nextAttemptAt: null, cause: 'no answer' },
      { eventId: 'd1', waitsFor: 'person' },
      { eventId: 's1', waitsFor: 'schedule', waitingBehind: 2, nextAttemptAt: later.next_attempt_at },
    ]);
  });

  test('a scheduled event is no lag until it is due, unlike one that waits behind it or for anything else', async () => {
    const outbox = await createOutbox();
    const later = { inserted_at: ago(5 * hour), next_attempt_at: ago(-hour) };
    await outbox.add('a1', { ...later, event_type: 'scheduled' });
    const look = async () => readStatus(await outbox.driver(), { maxBlockers: 1 });
    expect(await look()).toMatchObject({ blockedAggregates: 1, lag: [], lagSeconds: 0, oldest: null });

    await outbox.add('a2', { ...written(2 * hour), event_type: 'behind' });
    await outbox.add('b1', { ...later, next_attempt_at: ago(hour), event_type: 'due' });
    await outbox.add('c1', { ...later, status: 'FAILED', event_type: 'failed' });
    await outbox.add('d1', { ...later, replay_count: 1, event_type: 'held' });
    const hours = (await look()).lag.map(({ eventType, seconds }) => [eventType, Math.round(seconds / 3600)]);
    expect(Object.fromEntries(hours)).toEqual({ behind: 2, due: 1, failed: 5, held: 5 });
  });

  test('an error has a reason and its cause, and a store goes on after a call has failed', async () => {
    const outbox = await createOutbox();
    const refused = await readStatus(await outbox.driver({ login: 'unknown' }), { maxBlockers: 1 }).catch(
      (error) => error,
    );
    expect(refused).toBeInstanceOf(DatabaseFault);
    expect(refused).toMatchObject({ reason: 'CannotConnect', cause: expect.any(Error) });

    const store = await (await outbox.driver()).openAdminStore({ access: 'read' });
    const failed = await store.listDead({ filters: { since: 'MARKER' } }).catch((error) => error);
    const ownership = await store.ownership().finally(store.close);
    expect(failed).toMatchObject({ reason: 'StatementFailed', cause: expect.any(Error) });
    expect(failed.message).not.toContain('MARKER');
    expect(ownership).toEqual({ owner: null, lease: null });
  });

  test('two results of one store can be read in turn, each as it was when it was asked for', async () => {
    const outbox = await createOutbox();
    await outbox.add('a1 b1 c1', { status: 'DEAD' });
    const store = await (await outbox.driver()).openAdminStore({ access: 'read' });
    const read = async (held) =>
      (await Array.fromAsync(held.pages(2))).map((page) => page.map(({ eventId }) => eventId));
    try {
      const first = await store.findDead({ filters: {} });
      await outbox.remove('a1');
      const second = await store.findDead({ filters: {} });
      expect([await read(first), await read(second), await read(first)]).toEqual([
        [['a1', 'b1'], ['c1']],
        [['b1', 'c1']],
        [['a1', 'b1'], ['c1']],
      ]);
    } finally {
      await store.close();
    }
  });
}
