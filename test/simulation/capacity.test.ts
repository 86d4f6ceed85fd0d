import { expect, test } from 'vitest';
import { tuning } from '../../src/relay/tuning.ts';
import { createWorld, webhook } from './world.ts';

const batchSize = 50;
const small = { delivery: { batchSize } };

/** The most rows that are in flight at any moment of the next `ms`. */
async function peakInFlight(world, ms) {
  let peak = 0;
  for (let passed = 0; passed < ms; passed += 100) {
    await world.clock.run(100);
    peak = Math.max(peak, world.inFlight().length);
  }
  return peak;
}

test.each([
  ['one topic', 1, tuning.room.perSink / 3],
  ['many topics', 500, tuning.room.perSink],
])('a sink that is slow to answer is given a bounded number of rows: %s', async (_, topics, batches) => {
  const world = createWorld({ spec: small, broker: webhook(3000, Infinity) });
  world.backlog(3000, 1000, (n) => [`a-${n}`, { eventType: `topic-${n % topics}` }]);
  world.start();
  const peak = await peakInFlight(world, 10_000);
  expect(peak).toBeGreaterThan(batches * batchSize * 0.9);
  expect(peak).toBeLessThanOrEqual((batches + tuning.claims.maxOpen) * batchSize);
  await world.drains();
});

test('large rows count by their bytes', async () => {
  const world = createWorld({ broker: webhook(3000, Infinity) });
  world.backlog(200, 1000, (n) => [`a-${n}`, { bytes: 1024 * 1024 }]);
  world.start();
  expect(await peakInFlight(world, 10_000)).toBeLessThanOrEqual(10);
  await world.drains();
});

test('rows that were claimed with another destination in mind are bounded too', async () => {
  const world = createWorld({ spec: small });
  Object.assign(world.brokers.other, webhook(3000, Infinity));
  // Each aggregate's first event is small and goes at once. Its second is half a batch.
  const second = { eventType: 'other', bytes: 1024 * 1024 };
  world.backlog(400, 1000, (n) => [`a-${n >> 1}`, n % 2 === 0 ? {} : second]);
  world.start();
  let peak = 0;
  for (let step = 0; step < 20; step++) {
    await world.clock.run(500);
    peak = Math.max(peak, world.inFlight().filter(({ eventType }) => eventType === 'other').length);
  }
  expect(peak).toBeLessThanOrEqual(2 * (tuning.room.perSink / 2 + tuning.room.detour));
  await world.drains();
});

test('nothing more is claimed while outcomes cannot be recorded', async () => {
  const world = createWorld({ spec: small });
  world.trouble = (kind) => (kind === 'settle' ? 'refused' : undefined);
  world.backlog(3000, 1000, (n) => [`a-${n}`]);
  world.start();
  const { maxUnrecorded, maxOpen } = tuning.claims;
  expect(await peakInFlight(world, 10_000)).toBeLessThanOrEqual((maxUnrecorded + maxOpen + 4) * batchSize);
  world.trouble = () => undefined;
  await world.drains();
  expect(world.witness.duplicates).toBe(0);
});

const neighbours = {
  'a slow topic of the same sink': () => 'slow',
  'ten slow topics of the same sink': (n) => `slow-${n % 10}`,
  'a slow sink with a topic for each aggregate': (n) => `other-${n}`,
};

test.each(Object.keys(neighbours))('a backlog for %s holds up no other event', async (neighbour) => {
  const world = createWorld();
  world.brokers.main.latencyMs = ({ topic }) => (topic === 'orders' ? 5 : 15_000);
  world.brokers.other.latencyMs = () => 15_000;
  const rows = world.backlog(15_000, 60_000, (n) => [
    `a-${n}`,
    n % 30 === 7 ? {} : { eventType: neighbours[neighbour](n) },
  ]);
  world.start();
  await world.clock.run(5000);
  expect(rows.filter(({ eventType, status }) => eventType === 'orders' && status !== 'PUBLISHED')).toEqual([]);
  const fresh = world.table.insert('fresh');
  await world.clock.run(500);
  expect(fresh.status).toBe('PUBLISHED');
  await world.drains();
});

test('events that came due at one moment are all found, also past a slow destination and blocked rows', async () => {
  const world = createWorld();
  Object.assign(world.brokers.other, webhook(15_000, Infinity));
  const sameMoment = { agoMs: 1000 };
  world.table.insert('blocked', { status: 'DEAD', ...sameMoment });
  world.backlog(5000, 0, () => ['blocked', sameMoment]);
  world.backlog(5000, 0, (n) => [`slow-${n}`, { eventType: 'other', ...sameMoment }]);
  const rows = world.backlog(5000, 0, (n) => [`a-${n}`, sameMoment]);
  world.start();
  await world.clock.run(3000);
  expect(rows.filter(({ status }) => status !== 'PUBLISHED').length).toBe(0);
  await world.drains();
});

test('a few busy aggregates leave room for a new one at a slow sink', async () => {
  const world = createWorld({ broker: webhook(250, 48) });
  world.backlog(6000, 1000, (n) => [`busy-${n % 3}`]);
  world.start();
  for (let round = 0; round < 10; round++) {
    await world.clock.run(3000);
    const fresh = world.table.insert(`fresh-${round}`);
    await world.clock.run(1000);
    expect(fresh.status).toBe('PUBLISHED');
    // About a second's work each, so that no claim runs out before its rows are sent.
    expect(world.inFlight().length).toBeLessThanOrEqual(round < 5 ? 6 * tuning.runs.firstLength : 30);
  }
  await world.drains();
});

test.each([1, 10, 10_000])('a backlog over %i aggregates is claimed in large batches', async (aggregates) => {
  const world = createWorld();
  world.backlog(10_000, 3_600_000, (n) => [`a-${n % aggregates}`]);
  const relay = world.start();
  await world.clock.run(60_000, () => world.table.queues.size === 0);
  expect(world.table.queues.size).toBe(0);
  expect(relay.calls.claim).toBeLessThan(50);
});

test('rows for an unavailable destination are marked FAILED at a bounded rate', async () => {
  const world = createWorld();
  world.brokers.main.answer = () => ({ kind: 'UNAVAILABLE', cause: 'away' });
  world.brokers.main.latencyMs = () => 0.1;
  world.backlog(20_000, 1000, (n) => [`a-${n}`]);
  const relay = world.start();
  await world.clock.run(5000);
  expect(relay.requests).toBeLessThan(8 * tuning.failures.perSecond);
  world.brokers.main.answer = () => undefined;
  await world.drains();
  expect([...world.table.rows.values()].filter(({ attempts }) => attempts !== 1)).toEqual([]);
});

test('an idle relay asks little more than once a poll interval', async () => {
  const world = createWorld();
  const relay = world.start();
  await world.clock.run(60_000);
  expect(relay.calls.find + relay.calls.unlisted).toBeLessThan(60 * 4.5);
  expect(relay.calls.claim).toBeUndefined();
});

test('the line is bounded: what a full destination cannot take is left in the table', async () => {
  const world = createWorld({ broker: webhook(15_000, Infinity) });
  const rows = world.backlog(10_000, 10_000, (n) => [`a-${n}`]);
  const relay = world.start();
  await world.clock.run(5000);
  // Once these are gone from the table, the relay can ask only for those that it had in its line or has to hand back.
  for (const row of rows) if (row.status === 'PENDING') world.skip(row, { byHand: true });
  const claimed = world.inFlight().length;
  relay.requests = 0;
  await world.clock.run(60_000);
  expect(relay.requests).toBeGreaterThan(0);
  expect(relay.requests - claimed).toBeLessThanOrEqual(tuning.line.perDestination * tuning.line.minBatch);
});

test('an aggregate that cannot be claimed does not keep an idle relay polling', async () => {
  const world = createWorld();
  world.table.refuses.add(world.table.insert('a'));
  const relay = world.start();
  await world.clock.run(60_000);
  expect(relay.calls.find).toBeLessThan(60 * 4.5);
});

test('rows that are each larger than a batch are read one at a time', async () => {
  const world = createWorld({ broker: webhook(1000, 48) });
  world.backlog(6, 1000, (n) => [`a-${n}`, { bytes: 8_000_000 }]);
  world.start();
  await world.drains(10_000);
  expect(world.brokers.main.peakOpen).toBe(1);
});
