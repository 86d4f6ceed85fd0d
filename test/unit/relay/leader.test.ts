import { expect, test } from 'vitest';
import { createLeadership } from '../../../src/relay/leader.ts';
import { FakeClock } from '../../simulation/clock.ts';

test.each([
  ['fails', () => Promise.reject(new Error('permission denied')), 2500],
  ['hangs', () => new Promise(() => {}), 18_000],
])('the backlog is absent once a count %s, while the lease is still held', async (_, trouble, afterMs) => {
  const clock = new FakeClock();
  const figures = { counts: {} };
  let count = async () => figures;
  const leadership = createLeadership({
    store: {
      verify: async () => {},
      holdLease: async () => true,
      conflict() {},
      backlog: () => count(),
      countVanished: async () => 0,
    },
    settings: { lease: 15_000, statementTimeout: 15_000 },
    log: { info() {} },
    clock,
    onElected() {},
    onResult() {},
  });
  void leadership.run({ enabled: false }, false, new AbortController().signal);
  await clock.run(2000);
  expect(await clock.run(60_000, () => leadership.backlog() !== figures)).toBe(false);

  count = trouble;
  await clock.run(afterMs);
  expect([leadership.isLeader(), leadership.backlog()]).toEqual([true, undefined]);
});
