import type { Driver, DriverOptions } from '../../outbox/driver.ts';
import { settingsOf } from '../../spec/settings.ts';
import { watchForMove } from '../common/moves.ts';
import type { ConnectorOptions } from '../common/url-secrets.ts';
import { type Connect, connector, resolveUrl } from './connect.ts';
import { HostChoice } from './connection/choice.ts';
import type { DatabaseUrl } from './connection/url.ts';
import { driverOn, type Server } from './driver.ts';
import { OneServer } from './one-server.ts';
import { createPool } from './pool.ts';

/** The driver for a PostgreSQL across the network. */
export function createDriver({ resource, credentials, databaseUrl, installation }: DriverOptions): Driver {
  const options = { database: resource.spec.database, credentials, databaseUrl };
  const choice = new HostChoice();
  const connectFor = (purpose: ConnectorOptions['purpose']): Connect => connector({ ...options, purpose }, choice);
  const readUrl = (): Promise<DatabaseUrl> => resolveUrl({ ...options, purpose: 'relay' });
  const probeMs = settingsOf(resource.spec).lease;
  const server: Server = {
    urlParameters: async () => (await readUrl()).parameters,
    createPool(defaultTimeoutMs, onMoved) {
      const [connect, server, closed] = [connectFor('relay'), new OneServer(onMoved), new AbortController()];
      const pool = createPool(connect, defaultTimeoutMs, server);
      const probe = async (): Promise<void> => server.probe(await connect({ pipeline: true }));
      if (onMoved)
        void watchForMove({ readUrl: () => readUrl().then(placed), probe, server, probeMs, stop: closed.signal });
      const { close } = pool;
      return Object.assign(pool, { close: () => close().finally(() => closed.abort()) });
    },
    openSession: async (signal) => (await import('./admin/session.ts')).openSession(connectFor('command'), signal),
    async openConnection(purpose) {
      const { isPooledByTransaction } = await import('./migrate/pooler.ts');
      const connect = connectFor(purpose);
      const client = await connect();
      return {
        query: (text, values) => client.query(text, values),
        isPooledByTransaction: () => isPooledByTransaction(client, connect),
        onInfo: (listener) =>
          client.on('notice', ({ severity, message }) => severity === 'INFO' && listener(message ?? '')),
        close: () => client.end(),
      };
    },
  };
  return driverOn(server, resource, installation);
}

function placed({ hosts, parameters, user }: DatabaseUrl): { place: string; user: string | undefined } {
  return { place: JSON.stringify([hosts, parameters.dbname]), user };
}
