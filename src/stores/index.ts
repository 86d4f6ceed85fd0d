import type { Driver, DriverOptions } from '../outbox/driver.ts';
import type { KeyRef } from '../outbox/sink.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import type { Embedded } from './postgres/embedded.ts';

export type { Embedded };

const drivers = {
  postgres: () => import('./postgres/index.ts'),
  mysql: () => import('./mysql/index.ts'),
};

export type Dialect = keyof typeof drivers;

/** Also in quotes, behind a variable's name or in Go's form, so that the refusal speaks of the right database. */
const mysqlUrl = /^(\w+=)?["']?(jdbc:|r2dbc:(pool:)?)?(mysql|mariadb)[+\w]*:|^[^/\s]*@(tcp|unix)\(/i;

/** By the database's URL, if there is one. Any other than MySQL's is left to PostgreSQL's driver, which reads many forms. */
export async function dialectOf({ resource, credentials, databaseUrl }: DriverOptions): Promise<Dialect | undefined> {
  const { urlSecretRef, migrationUrlSecretRef = urlSecretRef } = resource.spec.database;
  const read = (ref: KeyRef): Promise<string> => credentials.secret(ref).catch(() => '');
  const url = databaseUrl ?? ((await read(urlSecretRef)) || (await read(migrationUrlSecretRef)));
  if (url === '') return undefined;
  return mysqlUrl.test(url.trim()) ? 'mysql' : 'postgres';
}

/**
 * Loads only the driver that is asked for, or else the URL's. Without a URL that is PostgreSQL's, which says so when it
 * connects: `migrate --print` needs none, and `doctor` goes on without one.
 */
export async function loadDriver(options: DriverOptions, dialect?: Dialect): Promise<Driver> {
  return (await drivers[dialect ?? (await dialectOf(options)) ?? 'postgres']()).createDriver(options);
}

/** Starts an empty database in this process's memory. It ends when its driver's store is closed. */
export async function startEmbedded(resource: OutboxRelay): Promise<Embedded> {
  return (await import('./postgres/embedded.ts')).createEmbedded(resource);
}
