// Whose fault a failure is, under default settings unless a case says otherwise.
import { describe, expect, test } from 'vitest';
import { tuning } from '../../src/relay/tuning.ts';
import { createWorld, fastBroker, webhook } from './world.ts';

const baseDelay = 30_000;
const answers = {
  400: { kind: 'REJECTED_AFTER_BROKER', cause: '400', unexplained: true },
  500: { kind: 'AMBIGUOUS', cause: '500', outage: false },
  drop: { kind: 'AMBIGUOUS', cause: 'connection lost', outage: true },
  404: { kind: 'UNAVAILABLE', cause: '404' },
};
const doubtful = ['400', '500', 'drop', 'hang'];
const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);
const states = (rows) => [...new Set(rows.map(({ status, attempts }) => `${status} ${attempts}`))].sort();
const all = (world) => [...world.table.rows.values()];

/** A webhook that fails, in the named way, the messages for which `fails` is true. */
function failing(how, fails, { seed = 1, spec = {} } = {}) {
  const latencyMs = 20;
  const world = createWorld({ seed, spec, broker: webhook(latencyMs, 48) });
  if (how === 'hang') world.brokers.main.latencyMs = (message) => (fails(message, world) ? Infinity : latencyMs);
  else world.brokers.main.answer = ([message]) => (fails(message, world) ? answers[how] : undefined);
  return world;
}
const until = (ms) => (_, world) => world.clock.now() < ms;
const isBad = ({ key }) => key.startsWith('bad');

describe.each([...doubtful, '404'])('a destination that fails everything (%s)', (how) => {
  test.each([
    [3000, 100],
    [200_000, 50],
    [600_000, 2],
  ])('for %i ms costs %i events nothing, and they go within baseDelay of its mending', async (forMs, count) => {
    const world = failing(how, until(forMs));
    const rows = world.backlog(2 * count, 1000, (n) => [`a-${n % count}`]);
    const relay = world.start();
    await world.clock.run(forMs - 1);
    if (how !== 'hang' || forMs > 20_000)
      expect(relay.report().problems).toMatchObject([{ reason: 'SinkUnavailable' }]);
    await world.drains(baseDelay + (how === 'hang' ? 5000 : 0));
    expect(states(rows)).toEqual(['PUBLISHED 1']);
    expect(relay.report().problems).toEqual([]);
  });

  test('gets a few events at a time, and few retries however many wait', async () => {
    const world = failing(how, until(150_000));
    const broker = world.brokers.main;
    const rows = world.backlog(1500, 1000, (n) => [`a-${n}`]);
    world.start();
    await world.clock.run(60_000);
    Object.assign(broker, { peakOpen: 0, requests: 0 });
    await world.clock.run(60_000);
    expect(broker.peakOpen).toBeLessThanOrEqual(tuning.trials.atOnce);
    expect(broker.requests).toBeLessThanOrEqual(61 * tuning.trials.retries.perSecond);
    expect(rows.filter(({ spared }) => !spared).length).toBe(0);
    await world.drains(30_000 + baseDelay + 10_000);
    expect(states(rows)).toEqual(['PUBLISHED 1']);
  });

  test.each([
    ['one topic', () => 'orders'],
    ['a topic each', (n) => `type-${n}`],
  ])('takes back what the first event paid, when the next comes seconds later: %s', async (_, typeOf) => {
    const world = failing(how, until(200_000));
    world.traffic(0.2, 100_000, (n) => [`a-${n}`, { eventType: typeOf(n) }]);
    world.start();
    await world.clock.run(200_000);
    await world.drains(baseDelay + 5000);
    expect(states(all(world))).toEqual(['PUBLISHED 1']);
  });

  test('kills nothing where one attempt is all that an event has, nor across restarts', async () => {
    const world = failing(how, until(100_000), { spec: { retry: { maxAttempts: 1 } } });
    const rows = world.backlog(3, 1000, (n) => [`a-${n}`]);
    for (let round = 0; round < 4; round++) {
      const relay = world.start();
      await world.clock.run(25_000);
      relay.stop();
    }
    world.start();
    await world.drains();
    expect(states(rows)).toEqual(['PUBLISHED 1']);
  });
});

describe.each(doubtful)('a destination that comes and goes (%s)', (how) => {
  test.each(seeds(12))('kills nothing (seed %i)', async (seed) => {
    let [down, flipAt] = [false, 0];
    const spec = { mode: seed % 4 === 0 ? 'MultiReplica' : 'SingleInstance' };
    const flaps = (_, { clock, random }) => {
      while (clock.now() >= flipAt) {
        down = !down;
        flipAt += [100, 1000, 7000, 40_000][seed % 4] * (down ? 2 : 1) * (0.5 + random.next());
      }
      return down && clock.now() < 400_000;
    };
    const world = failing(how, flaps, { seed, spec });
    world.backlog(100, 1000, (n) => [`a-${n}`]);
    world.traffic([0, 0.3, 3][seed % 3], 300_000, (n) => [`a-${n % 200}`]);
    for (let count = 0; count < 2; count++) world.start();
    await world.clock.run(400_000);
    // Turns are promised while a destination confirms. One replica's writes may hang while the other's go through.
    if (how === 'hang' && seed % 4 === 0)
      world.witness.faults = world.witness.faults.filter(({ kind }) => kind !== 'starved');
    await world.drains(200_000);
    expect(all(world).filter(({ status }) => status !== 'PUBLISHED')).toEqual([]);
  });

  test.each([0.1, 0.5, 0.9])('kills nothing by failing a share of %d at random', async (share) => {
    const world = failing(how, (_, { random, clock }) => clock.now() < 600_000 && random.next() < share);
    world.traffic(3, 400_000, (n) => [`a-${n}`]);
    world.start();
    await world.clock.run(600_000);
    await world.drains(200_000);
    expect(all(world).filter(({ status }) => status !== 'PUBLISHED')).toEqual([]);
  });
});

describe.each(['400', '500', 'drop'])('a destination that takes a few events as it breaks (%s)', (how) => {
  test.each([
    ['the last of a batch', (n) => n === 49],
    ['every other one', (n) => n % 2 === 1],
  ])('kills none of the rest, and reads as unavailable: %s', async (_, isTaken) => {
    let requests = 0;
    const world = failing(how, (_, { clock }) => clock.now() < 200_000 && !(requests < 50 && isTaken(requests++)));
    const rows = world.backlog(50, 1000, (n) => [`a-${n}`]);
    const relay = world.start();
    await world.clock.run(199_000);
    expect(rows.filter(({ status }) => status === 'DEAD').length).toBe(0);
    expect(relay.report().problems).toMatchObject([{ reason: 'SinkUnavailable' }]);
    await world.drains(2 * baseDelay);
    expect(states(rows)).toEqual(['PUBLISHED 1']);
  });
});

test('events that have paid attempts to earlier processes are not killed by the next', async () => {
  const world = failing('500', until(200_000));
  const rows = world.backlog(2, 1000, (n) => [`a-${n}`]);
  for (const [n, row] of rows.entries()) {
    world.table.update(row, { status: 'FAILED', attempts: 2, nextAttemptAt: world.table.now + n * 80_000 });
  }
  world.start();
  await world.clock.run(200_000);
  await world.drains(baseDelay);
  expect(states(rows)).toEqual(['PUBLISHED 3']);
});

test('replicas that each see one event fail kill neither', async () => {
  const world = failing('500', until(300_000), { spec: { mode: 'MultiReplica', retry: { maxAttempts: 1 } } });
  for (const [index, away] of [world.start(), world.start()].entries()) {
    away.freeze(400);
    world.table.insert(`a-${index}`);
    await world.clock.run(400);
  }
  await world.clock.run(300_000);
  await world.drains();
  expect(states(all(world))).toEqual(['PUBLISHED 1']);
});

test('one partition that fails while the others confirm kills nothing, and holds up no other', async () => {
  for (const answer of [answers[500], answers.drop]) {
    const world = createWorld({ broker: fastBroker });
    world.brokers.main.answer = (run) => {
      const scope = `partition ${run[0].key.at(-1) % 2}`;
      if (scope === 'partition 0' && world.clock.now() < 300_000) return { ...answer, scope };
      return { kind: 'CONFIRMED', count: run.length, scope };
    };
    world.traffic(5, 280_000, (n) => [`a-${n}`]);
    world.start();
    await world.clock.run(290_000);
    expect(states(all(world).filter(({ aggregateId }) => aggregateId.at(-1) % 2))).toEqual(['PUBLISHED 1']);
    await world.drains();
    expect(states(all(world))).toEqual(['PUBLISHED 1']);
  }
});

describe('a bad event', () => {
  test.each([
    ['400', 'DEAD 1', 25_000],
    ['500', 'DEAD 3', 151_000],
  ])('that is alone on a quiet outbox goes DEAD (%s)', async (how, state, withinMs) => {
    const world = failing(how, isBad);
    const row = world.table.insert('bad');
    world.start();
    await world.drains(withinMs);
    expect(states([row])).toEqual([state]);
    if (how === '500') expect(world.brokers.main.requests).toBe(3);
  });

  test('goes DEAD too where there may be other replicas', async () => {
    const world = failing('400', isBad, { spec: { mode: 'MultiReplica' } });
    const row = world.table.insert('bad');
    for (let count = 0; count < 2; count++) world.start();
    await world.drains(200_000);
    expect(states([row])).toEqual(['DEAD 1']);
  });

  test('outlives a short spell of refusals, though it is alone', async () => {
    const world = failing('400', until(5000));
    const row = world.table.insert('a');
    world.start();
    await world.drains(15_000);
    expect(states([row])).toEqual(['PUBLISHED 1']);
  });

  test('that is refused for its size or form goes DEAD at once, with however many others', async () => {
    const world = createWorld();
    world.brokers.main.answer = () => ({ kind: 'REJECTED_AFTER_BROKER', cause: 'too large' });
    const rows = world.backlog(100, 1000, (n) => [`a-${n}`]);
    world.start();
    await world.drains(1000);
    expect([states(rows), world.brokers.main.requests]).toEqual([['DEAD 1'], 100]);
  });

  test.each(['drop', 'hang'])('that gets no answer (%s) goes DEAD only while others go through', async (how) => {
    const world = failing(how, isBad);
    const row = world.table.insert('bad');
    world.start();
    await world.clock.run(1_000_000);
    expect([row.status === 'DEAD', row.attempts]).toEqual([false, 1]);
    world.traffic(2, 400_000, (n) => [`a-${n}`]);
    await world.clock.run(400_000);
    await world.drains(2000);
    expect(states(all(world))).toEqual(['DEAD 3', 'PUBLISHED 1']);
  });

  test.each(['400', '500'])('goes DEAD with its like from a batch, once a few more are taken (%s)', async (how) => {
    const world = failing(how, isBad);
    const rows = world.backlog(30, 1000, (n) => [n % 10 === 3 ? `bad-${n}` : `a-${n}`]);
    world.traffic(1 / 20, 60_000, (n) => [`later-${n}`]);
    world.start();
    await world.drains(250_000);
    expect(rows.filter(({ status }) => status === 'DEAD')).toEqual([rows[3], rows[13], rows[23]]);
  });

  test.each(['400', '500'])('goes DEAD with its like where good ones come only now and then (%s)', async (how) => {
    const world = failing(how, isBad);
    const bad = world.backlog(3, 1000, (n) => [`bad-${n}`]);
    world.traffic(1 / 60, 600_000, (n) => [`a-${n}`]);
    world.start();
    await world.clock.run(600_000);
    expect(bad.map(({ status }) => status)).toEqual(['DEAD', 'DEAD', 'DEAD']);
  });

  test.each(doubtful)('goes DEAD at a destination that also fails a good one now and then (%s)', async (how) => {
    const world = failing(how, (message, { random }) => isBad(message) || random.next() < 0.02);
    world.traffic(3, 1_200_000, (n) => [n === 200 ? 'bad' : `a-${n}`]);
    world.start();
    await world.clock.run(1_200_000);
    await world.drains();
    expect(all(world).filter(({ status }) => status === 'DEAD')).toMatchObject([{ aggregateId: 'bad' }]);
  });

  test('that gets a 404 is reported as blocked until it is skipped, and its sink reads as available', async () => {
    const world = failing('404', isBad);
    const row = world.table.insert('bad');
    world.traffic(0.1, 10_000, (n) => [`a-${n}`]);
    const relay = world.start();
    await world.clock.run(50_000);
    const blocked = { reason: 'EventBlocked', message: expect.stringMatching(`"${row.eventId}".*404`) };
    for (let sample = 0; sample < 100; sample++) {
      await world.clock.run(2000);
      expect(relay.report().problems).toEqual([blocked]);
    }
    await world.clock.run(1000, () => row.status === 'FAILED');
    expect([row.status, row.attempts]).toEqual(['FAILED', 0]);
    world.skip(row);
    await world.clock.run(70_000);
    expect(relay.report().problems).toEqual([]);
  });
});

describe.each([...doubtful, '404'])('a thousand bad events (%s)', (how) => {
  test('do not hold up a good one, and go DEAD once good ones flow', async () => {
    const world = failing(how, isBad);
    const bad = world.backlog(1000, 1000, (n) => [`bad-${n}`]);
    const behind = how === 'hang' ? undefined : world.table.insert('behind');
    world.start();
    await world.clock.run(6000);
    if (behind) expect(behind.status).toBe('PUBLISHED');
    await world.clock.run(120_000);
    for (let round = 0; round < 5; round++) {
      const fresh = world.table.insert(`fresh-${round}`);
      await world.clock.run(how === 'hang' ? 45_000 : 1000);
      expect(fresh.status).toBe('PUBLISHED');
      await world.clock.run(7000);
    }
    if (how === 'hang' || how === '404') return;
    world.traffic(5, 400_000, (n) => [`a-${n}`]);
    await world.clock.run(400_000);
    await world.drains(2000);
    expect(new Set(bad.map(({ status }) => status))).toEqual(new Set(['DEAD']));
    expect(states(all(world).filter((row) => !bad.includes(row)))).toEqual(['PUBLISHED 1']);
  });
});
