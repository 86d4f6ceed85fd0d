import { expect, test } from 'vitest';
import { createWorld, webhook } from './world.ts';

/** A receiver that queues its requests for some workers, and also works on those that their sender has given up. */
function queueing(workers, serviceMs, options) {
  const world = createWorld({ broker: webhook(0, 48), ...options });
  const freeAt = Array(workers).fill(0);
  world.brokers.main.latencyMs = () => {
    const now = world.clock.now();
    const worker = freeAt.indexOf(Math.min(...freeAt));
    freeAt[worker] = Math.max(freeAt[worker], now) + serviceMs(now);
    return freeAt[worker] - now;
  };
  return world;
}

test.each([
  // Workers, milliseconds for an event, topics, and the most requests that may be wasted.
  [1, 600, 1, 0],
  [1, 600, 10, 0],
  [1, 1000, 1, 0],
  [4, 3000, 1, 0],
  [1, 3000, 1, 25],
  [1, 600, 30, 25],
])(
  '%i workers at %i ms get 150 events of %i topics in about the time they need',
  async (workers, ms, topics, wasted) => {
    const world = queueing(workers, () => ms);
    const rows = world.backlog(150, 1000, (n) => [`a-${n}`, { eventType: `type-${n % topics}` }]);
    world.start();
    await world.drains();
    expect(rows.filter(({ status }) => status !== 'PUBLISHED')).toEqual([]);
    expect(world.brokers.main.requests - 150).toBeLessThanOrEqual(wasted);
    expect(world.clock.now()).toBeLessThan((1.1 * (150 + wasted) * ms) / workers);
  },
);

test('a receiver that turns slow gets fewer writes, and more again once it is fast', async () => {
  const world = queueing(1, (now) => (now > 2000 && now < 200_000 ? 600 : 2));
  const broker = world.brokers.main;
  const rows = world.backlog(3000, 1000, (n) => [`a-${n}`]);
  world.start();
  await world.clock.run(100_000);
  broker.peakOpen = 0;
  await world.clock.run(100_000);
  expect(broker.peakOpen).toBeLessThan(25);
  await world.drains(30_000);
  expect(broker.peakOpen).toBe(48);
  expect(rows.filter(({ status }) => status !== 'PUBLISHED')).toEqual([]);
  expect(broker.requests - 3000).toBeLessThanOrEqual(100);
});

test.each([
  ['always takes 15 s', () => 15_000],
  ['takes 15 s over every other event', (random) => (random.next() < 0.5 ? 15_000 : 50)],
])('a receiver that %s, however many it has, gets all that the sink allows', async (_, latencyMs) => {
  const world = createWorld({ broker: webhook(0, 48) });
  world.brokers.main.latencyMs = () => latencyMs(world.random);
  world.backlog(3000, 1000, (n) => [`a-${n}`]);
  world.start();
  await world.clock.run(100_000);
  world.brokers.main.peakOpen = 0;
  await world.clock.run(30_000);
  expect(world.brokers.main.peakOpen).toBe(48);
});
