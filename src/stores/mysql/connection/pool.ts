import { Connections } from '../../common/connections.ts';
import { type Database, type Flavour, type Queryable, TimedOut } from '../server.ts';
import { classify, foundReadOnly, lockWaitSeconds, serverLimits, whileWritable } from './guards.ts';
import { type Link, queryableOf } from './link.ts';
import type { OneServer } from './one-server.ts';
import { type Send, transact } from './transaction.ts';

/** The server stops a slow statement first, where it can. */
const silenceMs = 1000;

/** `connect` gives a connection that the server has admitted. */
export function createPool(connect: () => Promise<Link>, defaultTimeoutMs: number, server: OneServer): Database {
  const frozenSeconds = Math.min(5, Math.max(2, Math.ceil(defaultTimeoutMs / 1000)));
  const inForce = new WeakMap<Link, string>();
  let flavour: Flavour | undefined;
  const connections = new Connections<Link>({
    async open(onLost) {
      const link = await connect();
      link.onLost = () => onLost(link);
      flavour = link.flavour;
      return link;
    },
    end(link) {
      server.forget(link, false);
      link.end();
    },
  });

  function silence(link: Link, waitedMs: number): void {
    link.destroy(new TimedOut(`the database gave no answer for ${Math.round(waitedMs / 1000)} s`));
    connections.discardWithIdle(link);
    // A new connection stops the statement on the server.
    using(async () => {}).catch(() => {});
  }

  function senderOn(link: Link, timeoutMs: number): Send {
    const wanted = serverLimits(link.flavour, timeoutMs, frozenSeconds);
    const waitMs = timeoutMs + silenceMs;
    return async (statements, assignments) => {
      let timer: NodeJS.Timeout | undefined = setTimeout(() => {
        // If it was this process that stood still, the answer is there to be read.
        setImmediate(() => timer && silence(link, waitMs));
      }, waitMs);
      try {
        if (assignments === undefined) return await link.run(statements);
        const sql = `SET ${[whileWritable, inForce.get(link) === wanted ? '' : wanted, assignments].filter(Boolean)}`;
        // After an error it is not known whether the SET was made.
        inForce.delete(link);
        const results = await link.run([{ sql }, ...statements]);
        inForce.set(link, wanted);
        return results.slice(1);
      } catch (error) {
        // A new connection finds out whether the URL now leads to another server.
        if (foundReadOnly(error)) connections.discardWithIdle(link);
        throw classify(error);
      } finally {
        clearTimeout(timer);
        timer = undefined;
      }
    };
  }

  async function using<T>(work: (link: Link) => Promise<T>): Promise<T> {
    const link = await connections.acquire();
    try {
      return await work(link);
    } finally {
      if (link.lost) connections.discard(link);
      connections.release(link);
    }
  }

  const within = (timeoutMs: number): Queryable =>
    queryableOf((statements) => using((link) => senderOn(link, timeoutMs)(statements, '')));

  return {
    ...within(defaultTimeoutMs),
    within,
    flavour: async () => flavour ?? using(async (link) => link.flavour),
    transaction(work, { timeoutMs = defaultTimeoutMs, lock } = {}) {
      const terms = { lock, lockWaitSeconds: lockWaitSeconds(timeoutMs), frozenSeconds };
      return using((link) => transact(link, senderOn(link, timeoutMs), terms, work));
    },
    get losses() {
      return connections.losses;
    },
    close: async () => connections.close(),
  };
}
