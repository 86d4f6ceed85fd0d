import type { Credentials } from '../../outbox/sink.ts';
import type { RelaySpec } from '../../spec/schema.ts';

export interface ConnectorOptions {
  readonly database: RelaySpec['database'];
  readonly credentials: Credentials;
  /** `DATABASE_URL`, which stands in for both of the manifest's URL references. */
  readonly databaseUrl: string | undefined;
  readonly purpose: 'relay' | 'migration' | 'command';
}

/** Reads the purpose's URL and login afresh. `source` says where the text came from, since no error may quote it. */
export async function urlFromSecrets<Url extends { readonly user?: string; readonly password?: string }>(
  { database, credentials, databaseUrl, purpose }: ConnectorOptions,
  read: (text: string, source: string) => Url | Promise<Url>,
): Promise<Url> {
  const ref = (purpose === 'migration' && database.migrationUrlSecretRef) || database.urlSecretRef;
  const url =
    databaseUrl === undefined
      ? await read(await credentials.secret(ref), `key "${ref.key}" of Secret "${ref.name}"`)
      : await read(databaseUrl, 'DATABASE_URL');

  // The user and password references belong to `urlSecretRef`. Another URL that brings its own login keeps it.
  const standsIn = databaseUrl !== undefined || ref !== database.urlSecretRef;
  if (standsIn && (url.password !== undefined || (url.user !== undefined && database.userSecretRef))) return url;
  return {
    ...url,
    ...(database.userSecretRef && { user: await credentials.secret(database.userSecretRef) }),
    ...(database.passwordSecretRef && { password: await credentials.secret(database.passwordSecretRef) }),
  };
}
