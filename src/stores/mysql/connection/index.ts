import type { DriverOptions } from '../../../outbox/driver.ts';
import { settingsOf } from '../../../spec/settings.ts';
import { watchForMove } from '../../common/moves.ts';
import type { Server } from '../server.ts';
import type { Link } from './link.ts';
import { logIn } from './login.ts';
import { OneServer } from './one-server.ts';
import { createPool } from './pool.ts';
import { openSession } from './session.ts';
import { resolveUrl } from './url.ts';

/** Opens no connection, and reads no Secret, until one is needed. */
export function serverOf({ resource, credentials, databaseUrl }: DriverOptions): Server {
  const options = { database: resource.spec.database, credentials, databaseUrl, purpose: 'relay' } as const;

  async function readUrl(): Promise<{ place: string; user: string | undefined }> {
    const { address, database, user } = await resolveUrl(options);
    return { place: JSON.stringify([address, database]), user };
  }

  return {
    createPool(defaultTimeoutMs, onMoved) {
      const [server, closed] = [new OneServer(onMoved), new AbortController()];
      const connect = (): Promise<Link> => logIn(options, closed.signal, (link) => server.admit(link));
      async function probe(): Promise<void> {
        const link = await connect();
        server.forget(link, true);
        link.end();
      }
      const pool = createPool(connect, defaultTimeoutMs, server);
      const probeMs = settingsOf(resource.spec).lease;
      if (onMoved) void watchForMove({ readUrl, probe, server, probeMs, stop: closed.signal });
      const { close } = pool;
      return Object.assign(pool, {
        close: () => close().finally(() => closed.abort(new Error('the relay is stopping'))),
      });
    },
    openSession: (purpose, signal) => openSession({ ...options, purpose }, signal),
  };
}
