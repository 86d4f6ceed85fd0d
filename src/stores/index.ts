import type { Driver, DriverOptions } from '../outbox/driver.ts';
import type { KeyRef } from '../outbox/sink.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import type { Embedded } from './postgres/embedded.ts';

export type { Embedded };

interface Kind {
  /** Matches the URLs of this kind of database. */
  readonly url: RegExp;
  readonly load: () => Promise<{ createDriver(options: DriverOptions): Driver }>;
}

const postgres: Kind = { url: /^postgres(ql)?:/i, load: () => import('./postgres/index.ts') };
const mysql: Kind = {
  // Also in quotes, behind a variable's name or in Go's form, so that the refusal speaks of the right database.
  url: /^(\w+=)?["']?(jdbc:|r2dbc:(pool:)?)?(mysql|mariadb)[+\w]*:|^[^/\s]*@(tcp|unix)\(/i,
  load: () => import('./mysql/index.ts'),
};
const kinds: readonly Kind[] = [postgres, mysql];

/**
 * Loads only the driver that the database's URL asks for. A URL that is missing or of no known kind is left to
 * PostgreSQL's, which says so when it connects: `migrate --print` needs none, and `doctor` goes on without one.
 */
export async function loadDriver(options: DriverOptions): Promise<Driver> {
  const { resource, credentials, databaseUrl } = options;
  const { urlSecretRef, migrationUrlSecretRef = urlSecretRef } = resource.spec.database;
  const read = (ref: KeyRef): Promise<string> => credentials.secret(ref).catch(() => '');
  const url = databaseUrl ?? ((await read(urlSecretRef)) || (await read(migrationUrlSecretRef)));
  const kind = kinds.find((each) => each.url.test(url.trim())) ?? postgres;
  return (await kind.load()).createDriver(options);
}

/** Starts an empty database in this process's memory. It ends when its driver's store is closed. */
export async function startEmbedded(resource: OutboxRelay): Promise<Embedded> {
  return (await import('./postgres/embedded.ts')).createEmbedded(resource);
}
