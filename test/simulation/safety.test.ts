// The witness judges order, loss and the claim's deadline in every case here.
import { expect, test } from 'vitest';
import { createWorld, origins, webhook } from './world.ts';

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** Stretches of events of a few aggregates, for topics of both sinks, some at once and some as time goes by. */
function write({ random, table, clock }) {
  for (let stretch = random.between(1, 12); stretch > 0; stretch--) {
    const [aggregateId, eventType] = [random.pick(['a', 'b', 'c']), random.pick(['x', 'y', 'other'])];
    const length = random.pick([1, 2, 30, 70]);
    clock.after(random.pick([0, 0, 50, 2000]), () => {
      for (let n = 0; n < length; n++) table.insert(aggregateId, { eventType });
    });
  }
}

function randomWorld(seed) {
  const mode = seed % 3 === 0 ? 'SingleInstance' : 'MultiReplica';
  const spec = { mode, delivery: { batchSize: 40 }, retry: { maxAttempts: 100, baseDelay: '100ms', maxDelay: '1s' } };
  const world = createWorld({ seed, origin: origins[seed % 2], spec });
  const { random } = world;
  world.latency = () => random.pick([0.1, 1, 10]) * random.next();
  for (const broker of Object.values(world.brokers)) {
    Object.assign(broker, { wholeRuns: random.next() < 0.7, latencyMs: () => 20 * random.next() });
  }
  write(world);
  return world;
}

test.each(seeds(30))('without faults, three relays send each event once, in order (seed %i)', async (seed) => {
  const world = randomWorld(seed);
  for (let count = 0; count < 3; count++) world.start();
  await world.clock.run(3000);
  await world.drains(10_000);
  expect(world.witness.duplicates).toBe(0);
});

test.each(seeds(80))(
  'whatever fails and however calls interleave, no event is lost or reordered (seed %i)',
  async (seed) => {
    const world = randomWorld(seed);
    const { random, clock, table } = world;
    const refusedId = `e${random.between(1, 400)}`;
    let faulty = true;
    for (const broker of Object.values(world.brokers)) {
      broker.answer = (run) => {
        const fit = [...run, { eventId: refusedId }].findIndex(({ eventId }) => eventId === refusedId);
        if (fit === 0) return { kind: 'REJECTED_AFTER_BROKER', cause: 'refused' };
        const kind = faulty && random.next() < 0.2 ? random.pick(['AMBIGUOUS', 'UNAVAILABLE', 'CONFIRMED']) : undefined;
        return { kind: kind ?? 'CONFIRMED', cause: 'trouble', count: kind ? random.between(1, fit) : fit };
      };
    }
    world.trouble = () => (faulty && random.next() < 0.05 ? random.pick(['refused', 'replyLost']) : undefined);
    const relays = [world.start(), world.start()];
    for (let step = 0; step < 8; step++) {
      await clock.run(random.pick([5, 50, 1000]));
      const slot = random.between(0, 1);
      const fault = random.pick(['none', 'none', 'kill', 'stop', 'freeze']);
      if (fault === 'none') continue;
      relays[slot][fault](random.pick([100, 45_000, 70_000]));
      if (fault !== 'freeze') relays[slot] = world.start();
    }
    faulty = false;
    await clock.run(3000);
    await world.drains(400_000);
    const unpublished = [...table.rows.values()].filter(({ status }) => status !== 'PUBLISHED');
    expect(unpublished.filter(({ status }) => status === 'DEAD').map(({ eventId }) => eventId)).toEqual(
      table.rows.has(refusedId) ? [refusedId] : [],
    );
  },
);

test.each([
  ['in the queue of the sink', (n) => `a-${n}`],
  ['behind the earlier events of its run', () => 'a'],
])('no send starts late in its claim, after waiting %s', async (_, aggregateOf) => {
  const world = createWorld({ broker: webhook(5000, 1) });
  world.backlog(30, 1000, (n) => [aggregateOf(n)]);
  world.start();
  await world.drains();
  expect([...world.table.rows.values()].map(({ attempts }) => attempts)).toEqual(Array(30).fill(1));
  expect(world.witness.duplicates).toBe(0);
});

test('a claim counts from when it was asked for, not from its reply', async () => {
  const world = createWorld({ spec: { mode: 'MultiReplica' } });
  const row = world.table.insert('a');
  const relay = world.start();
  await world.clock.run(1000, () => row.status === 'IN_FLIGHT');
  relay.freeze(45_000);
  await world.drains();
  expect(row.attempts).toBe(1);
});

test('a failed write charges its first row alone', async () => {
  const world = createWorld();
  const rows = world.backlog(100, 1000, () => ['a']);
  world.brokers.main.answer = () => ({ kind: 'AMBIGUOUS', cause: '500', outage: false });
  world.start();
  await world.drains();
  expect(rows.map(({ status, attempts }) => `${status} ${attempts}`)).toEqual([
    'DEAD 3',
    ...Array(99).fill('PENDING 0'),
  ]);
});

test('a stopping relay starts no send, records those under way, and hands back the rest', async () => {
  const world = createWorld({ broker: webhook(1000, 2) });
  const rows = world.backlog(60, 1000, (n) => [`a-${n % 3}`]);
  const relay = world.start();
  await world.clock.run(500);
  relay.stop();
  expect(await world.clock.run(2000, () => relay.stopped)).toBe(true);
  expect(rows.map(({ status }) => status).sort()).toEqual([...Array(58).fill('PENDING'), 'PUBLISHED', 'PUBLISHED']);
  expect(world.table.lease.holder).toBeUndefined();
});

test('a standby asks for nothing, and neither does a relay that can reach no sink', async () => {
  const world = createWorld();
  for (const broker of Object.values(world.brokers)) broker.reachable = false;
  world.table.insert('a');
  const leader = world.start();
  await world.clock.run(5000);
  expect(leader.calls.claim).toBeUndefined();
  const standby = world.start();
  for (const broker of Object.values(world.brokers)) broker.reachable = true;
  world.traffic(10, 5000, (n) => [`a-${n}`]);
  await world.clock.run(5000);
  await world.drains();
  expect([standby.calls.find, standby.calls.claim]).toEqual([undefined, undefined]);
});

test('a row whose claim the database refuses holds up its aggregate alone, until that is mended', async () => {
  const world = createWorld();
  const rows = world.backlog(2000, 1000, (n) => [`a-${n % 1000}`]);
  world.table.refuses.add(rows[13]).add(rows[700]);
  const relay = world.start();
  await world.clock.run(2000);
  expect(rows.filter(({ status }) => status !== 'PUBLISHED')).toEqual([13, 700, 1013, 1700].map((n) => rows[n]));
  expect(relay.report().problems).toMatchObject([{ message: expect.stringContaining('a constraint objects') }]);
  const { claim } = relay.calls;
  world.table.refuses.clear();
  await world.clock.run(20_000);
  expect(relay.calls.claim).toBe(claim);
  await world.drains(15_000);
});

test('the rows before one that the database refuses are sent', async () => {
  const world = createWorld();
  const rows = world.backlog(4, 1000, () => ['a']);
  world.table.refuses.add(rows[2]);
  world.start();
  await world.clock.run(2000);
  expect(rows.map(({ status }) => status)).toEqual(['PUBLISHED', 'PUBLISHED', 'PENDING', 'PENDING']);
});

test.each(['claim', 'find', 'unlisted'])(
  'while every %s call fails the report says so, and afterwards it does not',
  async (failing) => {
    const world = createWorld();
    world.trouble = (kind) => (kind === failing ? 'refused' : undefined);
    world.traffic(10, 30_000, (n) => [`a-${n}`]);
    const relay = world.start();
    await world.clock.run(2000);
    for (let sample = 0; sample < 100; sample++) {
      await world.clock.run(230);
      expect(relay.report().problems).toEqual([{ reason: 'DatabaseUnavailable', message: 'the database is away' }]);
    }
    world.trouble = () => undefined;
    await world.clock.run(2000);
    expect(relay.report().problems).toEqual([]);
  },
);

test.each([
  [2000, 'PUBLISHED'],
  [60_000, 'IN_FLIGHT'],
])('a relay that is stopped while a delivered row is locked for %d ms leaves it %s', async (lockedMs, status) => {
  const world = createWorld();
  const { table, clock, brokers } = world;
  const row = table.insert('a');
  brokers.main.answer = () => void table.locked.add(row);
  const relay = world.start();
  await clock.run(500);
  expect(row.status).toBe('IN_FLIGHT');
  relay.stop();
  clock.after(lockedMs, () => table.locked.clear());
  expect(await clock.run(6000, () => relay.stopped)).toBe(true);
  expect(row.status).toBe(status);
});
