import { expect, test } from 'vitest';
import { createLeadership } from '../../../src/relay/leader.ts';
import { FakeClock } from '../../simulation/clock.ts';

function lead(clock, backlog) {
  const leadership = createLeadership({
    store: {
      verify: async () => {},
      holdLease: async () => true,
      conflict() {},
      backlog,
      countVanished: async () => 0,
    },
    settings: { lease: 15_000, statementTimeout: 15_000 },
    log: { info() {} },
    clock,
    onElected() {},
    onResult() {},
  });
  const never = new AbortController().signal;
  void leadership.run({ enabled: false }, false, never, never);
  return leadership;
}

test.each([
  ['fails', () => Promise.reject(new Error('permission denied')), 2500],
  ['hangs', () => new Promise(() => {}), 18_000],
])('the backlog is absent once a count %s, while the lease is still held', async (_, trouble, afterMs) => {
  const clock = new FakeClock();
  const figures = { counts: {} };
  let count = async () => figures;
  const leadership = lead(clock, () => count());
  await clock.run(2000);
  expect(await clock.run(60_000, () => leadership.backlog() !== figures)).toBe(false);

  count = trouble;
  await clock.run(afterMs);
  expect([leadership.isLeader(), leadership.backlog()]).toEqual([true, undefined]);
});

test.each([
  ['a small backlog rests long after slow counts in a row', false, [2, 2, 2, 80, 80, 120, 2]],
  ['a large one does after each', true, [90, 2, 90, 80, 120, 120, 2]],
])('the count of %s', async (_, estimated, expected) => {
  const clock = new FakeClock();
  const takes = [900, 10, 900, 800, 5000, 5000, 10];
  const rests = [];
  let endedAt: number;
  lead(clock, async () => {
    if (endedAt) rests.push(Math.round((clock.now() - endedAt) / 1000));
    await clock.sleep(takes[rests.length] ?? 0);
    endedAt = clock.now();
    return { counts: {}, estimated };
  });
  await clock.run(900_000, () => rests.length === takes.length);
  expect(rests).toEqual(expected);
});
