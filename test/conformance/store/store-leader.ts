import { expect, test } from 'vitest';
import { statuses } from '../../../src/outbox/store.ts';
import { until } from '../../support/until.ts';
import type { Harness } from './harness.ts';
import { ago, hour, written } from './requests.ts';

export default function leaderCases({ createOutbox }: Harness) {
  test('the lease has one holder, until it is released or runs out', async () => {
    const outbox = await createOutbox();
    const [one, other] = [await outbox.openStore(), await outbox.openStore()];
    expect([await one.holdLease(hour), await other.holdLease(hour), await one.holdLease(hour)]).toEqual([
      true,
      false,
      true,
    ]);
    await other.releaseLease();
    expect(await other.holdLease(hour)).toBe(false);
    await one.releaseLease();
    expect(await other.holdLease(1)).toBe(true);
    await until('it has run out', () => one.holdLease(hour));
    expect(await other.holdLease(hour)).toBe(false);
  });

  test('the reaper takes old PUBLISHED rows, and neither another nor one that is being changed', async () => {
    const outbox = await createOutbox();
    const old = { occurred_at: ago(2 * hour), published_at: ago(2 * hour) };
    await outbox.insert(statuses.map((status) => ({ event_id: status, status, ...old })));
    await outbox.add('young', { status: 'PUBLISHED', published_at: ago(0) });
    await outbox.add('revived', { status: 'PUBLISHED', ...old });
    const person = await outbox.begin();
    await person.update('revived', { status: 'DEAD' });
    expect(await Array.fromAsync((await outbox.openStore()).reap(hour))).toEqual([1]);
    await person.commit();
    const left = (await outbox.rows()).map(({ event_id }) => event_id);
    expect(left).toEqual(['PENDING', 'IN_FLIGHT', 'FAILED', 'DEAD', 'young', 'revived']);
  });

  test('the backlog counts each status, the blocked aggregates and the lag', async () => {
    const outbox = await createOutbox();
    await outbox.insert(statuses.map((status) => ({ event_id: status, status, ...written(hour) })));
    await outbox.add('D2', { event_type: 'newer' });
    const store = await outbox.openStore();
    const { counts, blockedAggregates, lag } = await store.backlog();
    expect(counts).toEqual({ PENDING: 2, IN_FLIGHT: 1, PUBLISHED: 1, FAILED: 1, DEAD: 1 });
    expect(blockedAggregates).toBe(2);
    expect(lag.map(({ eventType, seconds }) => [eventType, Math.round(seconds / 3600)])).toEqual([
      ['order.placed', 1],
      ['newer', 0],
    ]);
    expect(Math.abs(store.now() - Date.now())).toBeLessThan(60_000);
  });
}
