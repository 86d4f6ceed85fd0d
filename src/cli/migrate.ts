import type pg from 'pg';
import { ConfigError, Refusal } from '../spec/errors.ts';
import { type Connect, connector } from '../stores/postgres/connect.ts';
import { describeDatabaseError } from '../stores/postgres/errors.ts';
import { printMigrations } from '../stores/postgres/migrate/files.ts';
import { isPooledByTransaction } from '../stores/postgres/migrate/pooler.ts';
import { migrate as applyMigrations } from '../stores/postgres/migrate.ts';
import { namesOf } from '../stores/postgres/names.ts';
import { missingSchemaGrant } from '../stores/postgres/rights.ts';
import { checkRowSecurity, checkSchema, migrationMend, SchemaFault } from '../stores/postgres/schema.ts';
import { type ConfigOptions, loadConfig } from './config.ts';
import { printable } from './terminal.ts';

export interface MigrateFlags extends ConfigOptions {
  readonly print?: boolean;
  readonly check?: boolean;
}

const needsDirect =
  'migrations need a direct connection, and this one goes through a pooler in transaction mode: ' +
  'set database.migrationUrlSecretRef to the URL of the server itself';

export async function migrate(options: MigrateFlags): Promise<void> {
  const { resource, credentials, databaseUrl } = await loadConfig(options);
  const { database, ordering } = resource.spec;
  const names = namesOf(database);
  if (options.print) return console.log(printMigrations({ names, ordering }));

  const say = (message: string): void => console.log(printable(message));
  const asRelay = connector({ database, credentials, databaseUrl, purpose: 'command' });
  // As a container's first process, Node would ignore the signal. A migration may stop at any point.
  process.once('SIGTERM', () => process.exit(143));
  if (database.migrations === 'Managed' && !options.check) {
    // What the relay's own role could never do is refused before the table is touched.
    const relayRole = await using(asRelay, async (client) => {
      if (!(await missingSchemaGrant(client, names))) await checkRowSecurity(client, names);
      return (await client.query('SELECT current_user AS role')).rows[0].role as string;
    });
    const asMigrator = connector({ database, credentials, databaseUrl, purpose: 'migration' });
    await using(asMigrator, async (client) => {
      if (await isPooledByTransaction(client, asMigrator)) {
        return checkSchema(client, names, ordering).catch((error) => {
          throw error instanceof SchemaFault && error.kind !== 'rights' ? new Refusal(needsDirect) : error;
        });
      }
      client.on('notice', (notice) => notice.severity === 'INFO' && say(notice.message ?? ''));
      return applyMigrations(client, { names, ordering, relayRole, progress: say });
    });
  }
  const runMigrate = migrationMend(resource);
  const schema = await using(asRelay, (client) => checkSchema(client, names, ordering, { runMigrate }));
  say(`${names.table} is at schema version ${schema.version}${schema.adopted ? ' (adopted)' : ''}`);
}

async function using<T>(connect: Connect, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = await connect();
  try {
    return await work(client);
  } catch (error) {
    throw error instanceof ConfigError ? error : new Error(printable(describeDatabaseError(error)));
  } finally {
    await client.end();
  }
}
