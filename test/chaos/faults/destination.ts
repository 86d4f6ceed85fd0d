// Destinations that can be reached, and still fail good events. None of those may go DEAD.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../random.ts';
import { retryBudgetMs, timings } from '../settings.ts';
import { ambush, type Fault, type World } from './fault.ts';
import { writeSent } from './sink.ts';

/** A way to fail every write, which counts them. Any broker can hang up, and the HTTP receiver can also answer. */
function failure(world: World, random: Random) {
  const { network, answerAllWith } = world.broker;
  const status = answerAllWith && random.pick([400, 500, undefined]);
  const isWrite = writeSent(world);
  const way = {
    name: status ? `answered with ${status}` : 'hung up on',
    writes: 0,
    async during(ms: number) {
      const untap = network.tap((link, direction, chunk) => {
        if (!isWrite(link, direction, chunk)) return;
        way.writes++;
        if (!status) link.cut();
      });
      if (status) answerAllWith(status);
      await sleep(ms);
      answerAllWith?.(undefined);
      untap();
    },
  };
  return way;
}

const trafficFlows = (world: World) => ambush(world.broker.network, writeSent(world), () => {});

export const destinationFaults: Fault[] = [
  {
    name: 'sink-fails-everything',
    layer: 'sink',
    weight: 1,
    tries: 1,
    async inject(world, random, span) {
      if (!(await trafficFlows(world))) return false;
      span.start = Date.now();
      const way = failure(world, random);
      await way.during(retryBudgetMs);
      return way.writes > 0 && `${way.writes} writes were ${way.name} in ${retryBudgetMs / 1000} s`;
    },
  },
  {
    name: 'sink-flaps',
    layer: 'sink',
    weight: 1,
    // A sink tries a write up to three times, and each try can meet the start of another spell.
    tries: 3,
    async inject(world, random, span) {
      if (!(await trafficFlows(world))) return false;
      span.start = Date.now();
      const way = failure(world, random);
      const longestMs = random.pick([300, 1000, 3000]);
      let spells = 0;
      for (; Date.now() < span.start + retryBudgetMs; spells++) {
        await way.during(random.between(longestMs / 4, longestMs));
        await sleep(random.between(longestMs / 8, longestMs / 2));
      }
      return way.writes > 0 && `${way.writes} writes were ${way.name} in ${spells} spells`;
    },
  },
  {
    name: 'sink-overloaded',
    layer: 'sink',
    weight: 1,
    // Each of a write's tries may be stored just as it is given up.
    tries: 3,
    lingers: true,
    async inject(world, random, span) {
      if (!(await trafficFlows(world))) return false;
      span.start = Date.now();
      const bytesPerSecond = random.between(10_000, 30_000);
      const waitedMs = await world.broker.network.throttled(bytesPerSecond, () => sleep(retryBudgetMs));
      return (
        waitedMs > timings.publishMs / 4 &&
        `it took ${bytesPerSecond} bytes a second; a write queued for ${waitedMs} ms`
      );
    },
  },
];
