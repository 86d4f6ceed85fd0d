import pg from 'pg';
import { DatabaseFault } from '../../outbox/driver.ts';
import type { Credentials } from '../../outbox/sink.ts';
import type { RelaySpec } from '../../spec/schema.ts';
import { describeDatabaseError, sqlState } from './errors.ts';
import { tlsAttempts } from './tls.ts';
import { type DatabaseUrl, parseDatabaseUrl } from './url.ts';

export interface ConnectorOptions {
  readonly database: RelaySpec['database'];
  readonly credentials: Credentials;
  /** `DATABASE_URL`, which stands in for both of the manifest's URL references. */
  readonly databaseUrl: string | undefined;
  readonly purpose: 'relay' | 'migration' | 'command';
}

export type Connect = (extra?: pg.ClientConfig) => Promise<pg.Client>;

/** Each call reads the Secrets afresh, which is how a rotation takes effect. Its errors are fit to show. */
export function connector(options: ConnectorOptions): Connect {
  return async (extra) => {
    const url = await resolveUrl(options);
    const { tls } = options.database;
    const failures: unknown[] = [];
    for (const ssl of await tlsAttempts(url, tls && (await options.credentials.tls(tls)))) {
      const client = new pg.Client({
        host: url.host,
        port: url.port,
        database: url.database,
        user: url.user,
        password: () => url.password ?? process.env.PGPASSWORD ?? Promise.reject(new Error(noPassword)),
        options: url.options,
        ssl,
        enableChannelBinding: url.channelBinding !== 'disable',
        application_name: 'outbox-relay',
        connectionTimeoutMillis: url.connectTimeoutMs,
        keepAlive: true,
        keepAliveInitialDelayMillis: 10_000,
        ...extra,
      });
      // An idle connection's error would otherwise end the process. The next query reports the loss.
      client.on('error', () => {});
      if (url.channelBinding === 'require') requireChannelBinding(client);
      try {
        await client.connect();
        return client;
      } catch (error) {
        client.connection.stream.destroy();
        failures.push(error);
        if (!otherTransportMayWork(error)) break;
      }
    }
    throw connectionError(url, failures);
  };
}

/**
 * Whether no pooler stands between the client and the server process whose `pg_backend_pid()` this is. A server
 * greets its client with its own process id, and a pooler makes one up.
 */
export function isDirect(client: pg.Client, backendPid: number): boolean {
  return backendPid === (client as pg.Client & { processID: number }).processID;
}

/** pg only prefers it. This ends any other login before the password is sent, and one that asks for no password. */
function requireChannelBinding({ connection }: pg.Client): void {
  let proven = false;
  const refuse = (): void => {
    connection.emit('error', new Error(noBinding));
    connection.stream.destroy();
  };
  connection.on('authenticationCleartextPassword', refuse);
  connection.on('authenticationMD5Password', refuse);
  connection.on('authenticationSASL', ({ mechanisms }) => mechanisms.includes('SCRAM-SHA-256-PLUS') || refuse());
  // pg fails the connection if the server's proof is wrong.
  connection.on('authenticationSASLFinal', () => {
    proven = true;
  });
  connection.once('readyForQuery', () => proven || refuse());
}

const noBinding = 'channel_binding=require needs a SCRAM login over TLS, which the server did not offer';
const noPassword = 'the server asks for a password: put one in the URL, or set database.passwordSecretRef';
const noTls = 'The server does not support SSL connections';

const plainWords: [RegExp, string][] = [
  [new RegExp(noTls), 'the server does not offer TLS, which sslmode or database.tls asks for'],
  [/^timeout expired/, 'no answer in time'],
  [
    /alert (unknown ca|bad certificate|certificate)/,
    'the server refused the client certificate: it has expired, or its CA is not trusted there',
  ],
  [
    /^(unable to verify the first|unable to get local issuer|self.signed) certificate/,
    "the server's certificate is not signed by a trusted CA: check database.tls.caSecretRef",
  ],
];

async function resolveUrl({ database, credentials, databaseUrl, purpose }: ConnectorOptions): Promise<DatabaseUrl> {
  const ref = (purpose === 'migration' && database.migrationUrlSecretRef) || database.urlSecretRef;
  const url =
    databaseUrl === undefined
      ? parseDatabaseUrl(await credentials.secret(ref), `key "${ref.key}" of Secret "${ref.name}"`)
      : parseDatabaseUrl(databaseUrl, 'DATABASE_URL');

  // The user and password references belong to `urlSecretRef`. Another URL that brings its own login keeps it.
  const standsIn = databaseUrl !== undefined || ref !== database.urlSecretRef;
  if (standsIn && (url.password !== undefined || (url.user !== undefined && database.userSecretRef))) return url;
  return {
    ...url,
    ...(database.userSecretRef && { user: await credentials.secret(database.userSecretRef) }),
    ...(database.passwordSecretRef && { password: await credentials.secret(database.passwordSecretRef) }),
  };
}

/** A server without TLS, or a pg_hba.conf that admits only one transport. A wrong password is never sent twice. */
function otherTransportMayWork(error: unknown): boolean {
  return sqlState(error) === '28000' || describeDatabaseError(error) === noTls;
}

function connectionError(url: DatabaseUrl, failures: unknown[]): Error {
  // Of two refusals, the one that is not merely about the transport says more.
  const aboutTransport = (error: unknown) =>
    /^no pg_hba|^pg_hba|^The server does not/.test(describeDatabaseError(error));
  const error = failures.find((failure) => !aboutTransport(failure)) ?? failures.find(sqlState) ?? failures[0];
  const cause = describeDatabaseError(error);
  if (sqlState(error) !== undefined) return new DatabaseFault('CannotConnect', cause, { cause: error });
  const plain = plainWords.find(([pattern]) => pattern.test(cause))?.[1] ?? cause;
  const message = `cannot connect to the database at ${url.host}:${url.port}: ${plain}`;
  return new DatabaseFault('CannotConnect', message, { cause: error });
}
