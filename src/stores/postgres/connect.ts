import type pg from 'pg';
import type { Credentials } from '../../outbox/sink.ts';
import type { RelaySpec } from '../../spec/schema.ts';
import { HostChoice } from './connection/choice.ts';
import { logIn } from './connection/login.ts';
import { transportsOf } from './connection/tls.ts';
import { type DatabaseUrl, readDatabaseUrl } from './connection/url.ts';

export interface ConnectorOptions {
  readonly database: RelaySpec['database'];
  readonly credentials: Credentials;
  /** `DATABASE_URL`, which stands in for both of the manifest's URL references. */
  readonly databaseUrl: string | undefined;
  readonly purpose: 'relay' | 'migration' | 'command';
}

export type Connect = (extra?: pg.ClientConfig) => Promise<pg.Client>;

/**
 * Each call reads the Secrets afresh, which is how a rotation takes effect. Its errors are fit to show. Connectors
 * that share a `choice` keep to the same host.
 */
export function connector(options: ConnectorOptions, choice = new HostChoice()): Connect {
  return async (extra) => {
    const url = await resolveUrl(options);
    const { tls } = options.database;
    const declared = tls && (await options.credentials.tls(tls));
    // A Unix socket is never encrypted.
    const overTcp = url.hosts.some(({ socket }) => !socket) ? await transportsOf(url.parameters, declared) : [];
    return choice.connect(url, (host) => logIn(url, host, host.socket ? [false] : overTcp, extra));
  };
}

/**
 * Whether no pooler stands between the client and the server process whose `pg_backend_pid()` this is. A server
 * greets its client with its own process id, and a pooler makes one up.
 */
export function isDirect(client: pg.Client, backendPid: number): boolean {
  return backendPid === (client as pg.Client & { processID: number }).processID;
}

export async function resolveUrl({
  database,
  credentials,
  databaseUrl,
  purpose,
}: ConnectorOptions): Promise<DatabaseUrl> {
  const ref = (purpose === 'migration' && database.migrationUrlSecretRef) || database.urlSecretRef;
  const url =
    databaseUrl === undefined
      ? await readDatabaseUrl(await credentials.secret(ref), `key "${ref.key}" of Secret "${ref.name}"`)
      : await readDatabaseUrl(databaseUrl, 'DATABASE_URL');

  // The user and password references belong to `urlSecretRef`. Another URL that brings its own login keeps it.
  const standsIn = databaseUrl !== undefined || ref !== database.urlSecretRef;
  if (standsIn && (url.password !== undefined || (url.user !== undefined && database.userSecretRef))) return url;
  return {
    ...url,
    ...(database.userSecretRef && { user: await credentials.secret(database.userSecretRef) }),
    ...(database.passwordSecretRef && { password: await credentials.secret(database.passwordSecretRef) }),
  };
}
