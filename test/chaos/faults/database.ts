import { setTimeout as sleep } from 'node:timers/promises';
import type { Span } from '../checker/records.ts';
import type { Connection } from '../rig/database.ts';
import { eventually, within } from '../rig/processes.ts';
import { timings } from '../settings.ts';
import { ambush, countReplies, type Fault, following, patienceMs, rowsReturned, silence, type World } from './fault.ts';

/** Starts `action` at a moment when a relay has just been handed rows. */
export async function underLoad<T>(world: World, span: Span, action: () => Promise<T>): Promise<T | undefined> {
  if (!(await ambush(world.database.network, rowsReturned, () => {}))) return undefined;
  span.start = Date.now();
  return action();
}

/** Keeps the relays off the database, with none of their sessions left, while `action` runs. */
export async function withoutRelays<T>({ database }: World, action: () => Promise<T>): Promise<T> {
  database.network.close();
  await eventually('the relays to be gone', async () => !(await database.count(database.sql.relaySessions)));
  return action().finally(() => database.network.plug());
}

/** Faults that any database can have. */
export const databaseFaults: Fault[] = [
  {
    name: 'database-restarted',
    layer: 'database',
    weight: 3,
    tries: 1,
    inject: (world, _random, span) => underLoad(world, span, () => world.database.restart()),
  },
  {
    name: 'database-crashed',
    layer: 'database',
    weight: 2,
    tries: 1,
    inject: (world, _random, span) => underLoad(world, span, () => world.database.crash()),
  },
  {
    name: 'database-failover',
    layer: 'database',
    weight: 1.5,
    tries: 1,
    inject: (world, _random, span) => underLoad(world, span, () => world.database.failOver()),
  },
  {
    name: 'database-silent',
    layer: 'database',
    weight: 3,
    tries: 1,
    lingers: true,
    inject: (world, random, span) =>
      silence(world.database.network, random.pick([rowsReturned, world.database.moments.outcomesSent]), random, span),
  },
  {
    name: 'commit-reply-lost',
    layer: 'database',
    weight: 5,
    tries: 0,
    async inject(world, random, span) {
      const [what, moment] = random.pick([
        ['a claim', rowsReturned],
        ['outcomes', world.database.moments.outcomesSent],
      ] as const);
      const struck = await ambush(
        world.database.network,
        following(moment, world.database.moments.committed),
        (link) => {
          span.start = Date.now();
          link.cut();
        },
      );
      return struck && `the answer to the commit of ${what} was dropped`;
    },
  },
  {
    name: 'connections-exhausted',
    layer: 'database',
    weight: 2,
    tries: 1,
    async inject(world, random) {
      const hogs: Connection[] = [];
      const refusals = countReplies(world.database.network, world.database.tooManyConnections);
      await withoutRelays(world, async () => {
        for (;;) {
          const hog = await world.database.connectWriter().catch(() => undefined);
          if (hog === undefined) return;
          hogs.push(hog);
        }
      });
      await sleep(random.between(1000, 4000));
      await within(patienceMs, () => refusals.count);
      refusals.stop();
      await Promise.all(hogs.map((hog) => hog.end()));
      return refusals.count > 0 && `relays were refused ${refusals.count} times for too many connections`;
    },
  },
  {
    name: 'table-locked',
    layer: 'database',
    weight: 3,
    tries: 1,
    async inject({ database }, random) {
      const [mode, lock] = random.pick(Object.entries(database.sql.tableLocks));
      const heldMs = random.between(1000, timings.inFlightMs + 2000);
      const client = await database.connectAdministrator();
      await client.query(lock);
      const waiters = database.sql.relaysLockedOut;
      const [waited] = await Promise.all([within(heldMs, () => database.count(waiters)), sleep(heldMs)]);
      await client.end();
      return waited !== undefined && `relays waited behind ${mode}, held for ${heldMs} ms`;
    },
  },
];
