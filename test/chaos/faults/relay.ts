import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../random.ts';
import type { Moment } from '../rig/network.ts';
import { within } from '../rig/processes.ts';
import type { Relay } from '../rig/relays.ts';
import { timings } from '../settings.ts';
import { ambush, type Fault, following, patienceMs, rowsReturned, type World } from './fault.ts';

/** With several claimants, relay 0 is never ended, so that one process shows what a whole run does to its memory. */
export async function victim({ relays }: World, random: Random): Promise<Relay> {
  const chosen = random.pick(relays.current.slice(1));
  return relays.mode === 'SingleInstance' ? ((await relays.leader()) ?? chosen) : chosen;
}

const ambushRelay = ({ database }: World, relay: Relay, moment: Moment, strike: Parameters<typeof ambush>[2]) =>
  ambush(database.network, (link, ...rest) => database.slotOf(link) === relay.slot && moment(link, ...rest), strike);

const claimed = ({ database }: World) => following(rowsReturned, database.moments.committed);

function steps(world: World) {
  const { outcomesSent, committed } = world.database.moments;
  return [
    { step: 'as its claim returned', moment: rowsReturned, passes: false },
    { step: 'while it published', moment: claimed(world), passes: true },
    { step: 'between the confirmation and its record', moment: outcomesSent, passes: false },
    { step: 'as its outcomes were committed', moment: following(outcomesSent, committed), passes: false },
  ];
}

export const relayKilled: Fault = {
  name: 'relay-killed',
  layer: 'relay',
  weight: 5,
  tries: 1,
  async inject(world, random, span) {
    const { step, moment, passes } = random.pick(steps(world));
    const delayMs = random.between(0, 5);
    const relay = await victim(world, random);
    const struck = await ambushRelay(world, relay, moment, (link) => {
      span.start = Date.now();
      relay.doomed = true;
      if (passes) return void setTimeout(relay.daemon.signal, delayMs, 'SIGKILL');
      relay.daemon.signal('SIGKILL');
      link.cut();
    });
    if (!struck) return false;
    const status = await relay.daemon.exited;
    span.mended = Date.now();
    await world.relays.start(relay.slot);
    return `ended by ${status} ${step}`;
  },
};

export const relayFaults: Fault[] = [
  relayKilled,
  {
    name: 'relay-terminated',
    layer: 'relay',
    weight: 4,
    tries: 0,
    async inject(world, random, span) {
      const relay = await victim(world, random);
      const struck = await ambushRelay(world, relay, rowsReturned, () => {
        span.start = span.mended = Date.now();
        relay.doomed = true;
        relay.daemon.signal('SIGTERM');
      });
      if (!struck) return false;
      // The grace period that Kubernetes gives by default.
      const overdue = setTimeout(relay.daemon.signal, 30_000, 'SIGKILL');
      const status = await relay.daemon.exited;
      clearTimeout(overdue);
      if (status !== 0) world.complaints.push(`round ${span.round}: SIGTERM ended a relay with ${status}, not 0`);
      await world.relays.start(relay.slot);
      return `signalled while it held rows; exit ${status} after ${Date.now() - span.start} ms`;
    },
  },
  {
    name: 'relay-frozen',
    layer: 'relay',
    weight: 2,
    tries: 1,
    lingers: true,
    async inject(world, random, span) {
      const moment = random.pick([rowsReturned, claimed(world), world.database.moments.outcomesSent]);
      const relay = await within(patienceMs, () => world.relays.leader());
      if (!relay) return false;
      const struck = await ambushRelay(world, relay, moment, () => {
        span.start = Date.now();
        // The others must take over in time though it stays frozen. But if there are other faults, it has yet to
        // meet them when it wakes, so only then is the cause mended.
        if (span.alone) span.mended = span.start;
        relay.daemon.signal('SIGSTOP');
      });
      if (!struck) return false;
      await sleep(timings.inFlightMs + 1000);
      const others = world.relays.current.filter((other) => other !== relay);
      const heir = await within(patienceMs, () => world.relays.leader(others));
      relay.daemon.signal('SIGCONT');
      return (
        heir && `the leader froze for ${Date.now() - span.start} ms with rows, and relay ${heir.slot} took its lease`
      );
    },
  },
  {
    name: 'relay-clock-wrong',
    layer: 'relay',
    weight: 2,
    tries: 0,
    // The relay keeps its wrong clock, through the faults that follow, until it is next replaced.
    async inject(world, random, span) {
      const hour = random.pick([-3_600_000, 3_600_000]);
      const old = await victim(world, random);
      await world.relays.ready();
      old.doomed = true;
      await old.daemon.stop('SIGTERM');
      span.mended = Date.now();
      const relay = await world.relays.start(old.slot, hour);
      const at = await within(patienceMs, () => /"time":("[^"]+"|\d+)/.exec(relay.daemon.output())?.[1]);
      const minutes = Math.round((new Date(JSON.parse(at ?? 'null')).getTime() - Date.now()) / 60_000);
      const working = await (world.relays.mode === 'SingleInstance'
        ? within(patienceMs, async () => (await world.relays.status(relay))?.ready)
        : ambushRelay(world, relay, world.database.moments.outcomesSent, () => {}));
      return Math.abs(minutes) === 60 && working && `a relay whose log is ${minutes} minutes off is at work`;
    },
  },
];
