// The witness judges the order of service in every case here. Each case makes sure that its kind of event arose.
import { describe, expect, test } from 'vitest';
import { createWorld, fastBroker, origins, webhook } from './world.ts';

const multi = { mode: 'MultiReplica', replicas: 2 };
const ownAggregate = (prefix) => (n) => [`${prefix}-${n}`];

/** The aggregates of a backlog and of the traffic behind it. */
const shapes = {
  wide: (n) => `a-${n}`,
  busy: (n) => `a-${n % 30}`,
  mixed: (n) => (n % 2 === 0 ? `a-${n % 6}` : `b-${n}`),
};

describe.each(origins)('on a table that was %s', (origin) => {
  const cases = Object.keys(shapes).flatMap((shape) => ['SingleInstance', 'MultiReplica'].map((mode) => [shape, mode]));

  test.each(cases)('nothing starves behind a steady %s backlog to a slow sink (%s)', async (shape, mode) => {
    const world = createWorld({ origin, spec: { mode }, broker: webhook(250, 10) });
    const { table, clock } = world;
    const dead = table.insert('skipped', { status: 'DEAD', agoMs: 200_000 });
    const deadToo = table.insert('by-hand', { status: 'DEAD', agoMs: 200_000 });
    const followers = ['skipped', 'skipped', 'by-hand'].map((id) => table.insert(id, { agoMs: 190_000 }));
    const retried = table.insert('retried', { agoMs: 150_000 });
    world.brokers.main.answer = ([{ eventId }]) =>
      eventId === retried.eventId && retried.attempts === 0 ? { kind: 'AMBIGUOUS', cause: '500' } : undefined;
    world.backlog(3000, 75_000, (n) => [shapes[shape](n)]);
    world.traffic(40, 240_000, (n) => [shapes[shape](3000 + n)]);
    const transaction = table.begin();
    const late = transaction.insert('late');

    const first = world.start();
    await clock.run(1000);
    world.start();
    await clock.run(19_000);
    first.kill();
    const orphans = world.inFlight().filter(({ token }) => token.startsWith(first.name));
    await clock.run(90_000);
    transaction.commit();
    world.skip(dead);
    world.skip(deadToo, { byHand: true });
    await clock.run(130_000);

    await world.drains();
    expect(orphans.length).toBeGreaterThan(0);
    expect(retried.attempts).toBe(2);
    expect([late, ...followers].map(({ status }) => status)).toEqual(Array(4).fill('PUBLISHED'));
  });

  // A lap over these takes six seconds of the database's time, as one over two million would.
  const besideVeryMany = (spec = {}) => {
    const world = createWorld({ origin, spec, costs: { probeMs: 0.3, rowMs: 0.02 } });
    return { ...world, heads: world.blocked(20_000) };
  };

  test('beside very many blocked aggregates, late commits, followers and retries wait for no lap', async () => {
    const world = besideVeryMany();
    const { table, clock } = world;
    world.start();
    world.traffic(20, 200_000, ownAggregate('new'));
    await clock.run(20_000);
    for (let round = 0; round < 5; round++) {
      const transaction = table.begin();
      const late = transaction.insert(`late-${round}`);
      const scheduled = table.insert(`scheduled-${round}`, { dueInMs: 30_000 });
      await clock.run(30_000);
      transaction.commit();
      const dead = world.heads[round * 4000];
      const [, follower] = table.queues.get(dead.aggregateId);
      world.skip(dead);
      await clock.run(3000);
      expect([late, scheduled, follower].map(({ status }) => status)).toEqual(Array(3).fill('PUBLISHED'));
    }
    await world.drains();
  });

  test.each([0, 7000, 14_000])(
    "beside very many blocked aggregates, another relay's orphans wait for no lap (%i)",
    async (extraMs) => {
      const world = besideVeryMany(multi);
      world.brokers.main.latencyMs = () => 900;
      const [first] = [world.start(), world.start()];
      world.traffic(20, 150_000, ownAggregate('new'));
      const itsRows = () => world.inFlight().filter(({ token }) => token.startsWith(first.name));
      await world.clock.run(30_000 + extraMs);
      while (itsRows().length === 0) await world.clock.run(500);
      first.kill();
      await world.clock.run(120_000);
      await world.drains();
    },
  );

  test('beside very many blocked aggregates, what a stopping relay had in hand waits for no lap', async () => {
    const world = besideVeryMany(multi);
    Object.assign(world.brokers.main, webhook(250, 48));
    const relays = [world.start(), world.start()];
    world.traffic(20, 100_000, ownAggregate('new'));
    await world.clock.run(30_000);
    const busy = world.backlog(100, 0, () => ['busy']);
    // By then its rows are too old for a poll's look back.
    await world.clock.run(8000);
    await world.clock.run(1000, () => busy.some(({ status }) => status === 'IN_FLIGHT'));
    const { token } = busy.find(({ status }) => status === 'IN_FLIGHT');
    const holder = relays.find(({ name }) => token.startsWith(name));
    holder.stop();
    await world.clock.run(2000, () => holder.stopped);
    const head = world.table.queues.get('busy')[0];
    await world.clock.run(2000);
    expect(head.confirmed).toBe(true);
    await world.drains();
  });

  test.each([0, 20_000])(
    'beside very many blocked aggregates, what a killed relay had just set free waits for no lap (%i)',
    async (extraMs) => {
      const world = besideVeryMany(multi);
      const { table, clock } = world;
      const relays = [world.start(), world.start()];
      world.traffic(20, 120_000, ownAggregate('new'));
      await clock.run(30_000 + extraMs);
      const head = table.insert('pair');
      // By the end of that write, the follower is too old for a poll's look back.
      world.brokers.main.latencyMs = ({ eventId }) => (eventId === head.eventId ? 8000 : 5);
      await clock.run(1000, () => head.triedAt);
      const follower = table.insert('pair');
      const holder = relays.find(({ name }) => head.token.startsWith(name));
      holder.onSettle = (row) => row === head && holder.kill();
      await clock.run(10_000, () => head.status === 'PUBLISHED');
      expect([head.status, follower.status]).toEqual(['PUBLISHED', 'PENDING']);
      await clock.run(100_000);
      await world.drains();
    },
  );

  test('beside very many blocked aggregates, replicas that keep dying do not hold up all new events', async () => {
    const world = besideVeryMany(multi);
    world.start();
    await world.clock.run(10_000);
    const events = [];
    for (let round = 0; round < 20; round++) {
      const dying = world.start();
      await world.clock.run(3000);
      dying.kill();
      events.push(world.table.insert(`new-${round}`));
    }
    expect(events.slice(0, 15).filter(({ status }) => status !== 'PUBLISHED')).toEqual([]);
    await world.drains();
  });

  test('beside very many blocked aggregates, a new event does not wait for replicas that run or have stopped', async () => {
    const world = besideVeryMany(multi);
    const [, stopping] = [world.start(), world.start(), world.start()];
    await world.clock.run(10_000);
    stopping.stop();
    for (let round = 0; round < 30; round++) {
      const event = world.table.insert(`new-${round}`);
      await world.clock.run(1000);
      expect(event.status).toBe('PUBLISHED');
    }
  });

  test('beside very many blocked aggregates, a replica that is slow to stop is not taken for dead', async () => {
    const world = besideVeryMany(multi);
    const { table, clock } = world;
    const relays = [world.start(), world.start()];
    await clock.run(30_000);
    const slow = table.insert('slow');
    world.brokers.main.latencyMs = ({ eventId }) => (eventId === slow.eventId ? 15_000 : 5);
    await clock.run(1000, () => slow.triedAt);
    relays.find(({ name }) => slow.token.startsWith(name)).stop();
    for (let round = 0; round < 30; round++) {
      const event = table.insert(`new-${round}`);
      await clock.run(1000);
      expect(event.status).toBe('PUBLISHED');
    }
    expect([slow.status, table.relays.size]).toEqual(['PUBLISHED', 1]);
  });

  test('beside 200,000 blocked aggregates, even a change made by hand is seen in time, at a bounded cost', async () => {
    const world = createWorld({ origin, costs: { probeMs: 0.03, rowMs: 0.005 } });
    const heads = world.blocked(20_000);
    const relay = world.start();
    world.traffic(20, 100_000, ownAggregate('new'));
    for (let round = 0; round < 10; round++) {
      await world.clock.run(7000);
      world.skip(heads[world.random.between(0, 1999) * 10 + round], { byHand: true });
    }
    await world.clock.run(30_000);
    await world.drains();
    expect(relay.busyMs / world.clock.now()).toBeLessThan(0.12);
  });
});

test.each([
  ['a log broker', fastBroker],
  ['a webhook', webhook(10, 48)],
])('a run takes no row that is much newer than the heads which wait for %s', async (_, broker) => {
  const world = createWorld({ broker, spec: { delivery: { batchSize: 20 } } });
  world.backlog(2000, 600_000, (n) => [n % 100 === 0 ? 'now-and-then' : `a-${n}`]);
  world.start();
  await world.drains();
});

test('a run takes no row ahead of the older events of another, slower destination', async () => {
  const world = createWorld();
  Object.assign(world.brokers.other, webhook(100, 10));
  world.backlog(4000, 400_000, (n) => [`slow-${n}`, { eventType: 'other' }]);
  world.backlog(200, 1000, (n) => [`both-${n >> 1}`, { eventType: n % 2 === 0 ? 'orders' : 'other' }]);
  world.start();
  await world.drains();
});

test.each([5000, 5700, 6400, 7100])(
  'rows whose claim runs out in the queue of a sink that slows down after %i ms keep their turn',
  async (steadyMs) => {
    const world = createWorld({ broker: webhook(50, 10) });
    world.backlog(2000, 6_000_000, ownAggregate('a'));
    world.start();
    await world.clock.run(steadyMs);
    world.brokers.main.latencyMs = () => 8000 * world.random.next();
    let handedBack = 0;
    const { settled } = world.witness;
    world.witness.settled = (row, status) => {
      handedBack += Number(status === 'PENDING');
      settled.call(world.witness, row, status);
    };
    await world.drains();
    expect(handedBack).toBeGreaterThan(0);
  },
);

test('the rows of two open claims are sent oldest first, whichever reply comes first', async () => {
  const world = createWorld({ spec: { delivery: { batchSize: 5 } } });
  world.latency = () => 20 * world.random.next();
  world.backlog(300, 3_000_000, ownAggregate('a'));
  world.start();
  await world.drains();
});

test('a relay that could not claim for a while starts again from the oldest event', async () => {
  const world = createWorld({ costs: { probeMs: 0.3 } });
  const heads = world.blocked(20_000);
  world.start();
  world.traffic(20, 100_000, ownAggregate('new'));
  await world.clock.run(20_000);
  world.trouble = (kind) => (kind === 'lease' ? 'refused' : undefined);
  await world.clock.run(20_000);
  for (const index of [0, 10_000, 19_999]) world.skip(heads[index], { byHand: true });
  await world.clock.run(30_000);
  world.trouble = () => undefined;
  await world.clock.run(30_000);
  await world.drains();
});

test('a destination that was passed over gets its older events before any that are written since', async () => {
  const world = createWorld({ broker: webhook(100, 20) });
  world.backlog(8000, 100_000, ownAggregate('old'));
  world.traffic(500, 20_000, ownAggregate('new'));
  world.start();
  await world.drains();
});
