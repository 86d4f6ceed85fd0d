import { expect, test } from 'vitest';
import { readStatus } from '../../../src/admin/status.ts';
import { DatabaseFault } from '../../../src/outbox/driver.ts';
import type { Harness } from './harness.ts';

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
      owner: 'default/orders',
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
