import type { Driver, DriverOptions } from '../../outbox/driver.ts';
import { type Connect, type ConnectorOptions, connector, resolveUrl } from './connect.ts';
import { HostChoice } from './connection/choice.ts';
import { driverOn, type Server } from './driver.ts';
import { createPool } from './pool.ts';

/** The driver for a PostgreSQL across the network. */
export function createDriver({ resource, credentials, databaseUrl, installation }: DriverOptions): Driver {
  const options = { database: resource.spec.database, credentials, databaseUrl };
  const choice = new HostChoice();
  const connectFor = (purpose: ConnectorOptions['purpose']): Connect => connector({ ...options, purpose }, choice);
  const server: Server = {
    urlParameters: async () => (await resolveUrl({ ...options, purpose: 'relay' })).parameters,
    createPool: (defaultTimeoutMs) => createPool(connectFor('relay'), defaultTimeoutMs),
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
