import { SchemaFault } from '../../../outbox/driver.ts';
import { MigrationRefused, type Migrator } from '../../../outbox/migrator.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { readCatalog } from '../assumptions/catalog.ts';
import { captureSteps } from '../capture/install.ts';
import { checkCapture, checkCaptureOwner } from '../capture/record.ts';
import { removalStep } from '../capture/remove.ts';
import { refuseOtherSchema } from '../connection/schema-in-url.ts';
import type { Connection, Server } from '../driver.ts';
import { typedError } from '../errors.ts';
import { checkFormerTable } from '../former-table.ts';
import { type Names, namesOf } from '../names.ts';
import { missingGrants, missingSchemaGrant } from '../rights.ts';
import { checkRowSecurity, checkSchema, migrationMend, type Schema, tableInfo } from '../schema.ts';
import { adoptionWarnings, refuseDeletingWriters } from './adoption.ts';
import { migrate, runSteps } from './apply.ts';
import { printMigrations } from './files.ts';

const needsDirect =
  'migrations need a direct connection, and this one goes through a pooler in transaction mode: ' +
  'set database.migrationUrlSecretRef to the URL of the server itself';

const onStandby = 'and the database is a read-only standby: migrate its primary, or promote it';

async function checkRelayRole(connection: Connection, names: Names): Promise<void> {
  await checkRowSecurity(connection, names);
  // The migrations grant nothing on a table that they adopt.
  const catalog = await readCatalog(connection, names);
  if (!catalog || catalog.columns.relay_seq) return;
  const [grant] = await missingGrants(connection, names, [
    ['SELECT', 'table'],
    ['UPDATE', 'table'],
  ]);
  if (grant) throw new SchemaFault('RightMissing', 'the database role lacks a right that it needs', grant);
}

export function createMigrator(server: Server, resource: OutboxRelay, installation?: string): Migrator {
  const { database, ordering } = resource.spec;
  const names = namesOf(database);
  const runMigrate = migrationMend(resource);

  async function using<T>(purpose: 'command' | 'migration', work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await server.openConnection(purpose);
    try {
      if (purpose === 'command') await refuseOtherSchema(server, connection, database);
      return await work(connection);
    } catch (error) {
      throw typedError(error);
    } finally {
      await connection.close();
    }
  }

  async function checkAll(connection: Connection): Promise<Schema> {
    const schema = await checkSchema(connection, names, ordering, { runMigrate });
    await checkCapture(connection, resource);
    return schema;
  }

  return {
    script: () => printMigrations({ names, ordering, capture: captureSteps(resource) }),
    removalScript: () => removalStep(resource).sql,
    async migrate({ onProgress, suspended = resource.spec.suspend } = {}) {
      // What the relay's own role could never do is refused before the table is touched.
      const relayRole = await using('command', async (connection) => {
        await checkFormerTable(connection, resource, installation);
        // A capture adopts nothing, and has its own words for a table that is there already.
        if (!resource.spec.capture && !(await missingSchemaGrant(connection, names))) {
          await checkRelayRole(connection, names);
          if (!suspended) await refuseDeletingWriters(connection, names);
        }
        return (await connection.query('SELECT current_user AS role')).rows[0]?.role as string;
      });
      await using('migration', async (connection) => {
        // Neither a standby nor such a pooler is a fault where there is nothing to migrate.
        const standby = (await connection.query('SELECT pg_is_in_recovery() AS standby')).rows[0]?.standby;
        if (standby || (await connection.isPooledByTransaction())) {
          return checkAll(connection).catch((error) => {
            if (!(error instanceof SchemaFault) || error.fix !== runMigrate) throw error;
            if (standby) throw new MigrationRefused('Unsuitable', `${error.problem}, ${onStandby}`, { cause: error });
            throw new MigrationRefused('NeedsDirectConnection', needsDirect, { cause: error });
          });
        }
        if (onProgress) connection.onInfo(onProgress);
        if (resource.spec.capture) await checkCaptureOwner(connection, resource, installation, 'install');
        return migrate(connection, {
          names,
          ordering,
          relayRole,
          capture: captureSteps(resource),
          progress: onProgress,
        });
      });
    },
    removeCapture: ({ onProgress } = {}) =>
      using('migration', async (connection) => {
        if (await connection.isPooledByTransaction()) throw new MigrationRefused('NeedsDirectConnection', needsDirect);
        if (onProgress) connection.onInfo(onProgress);
        await checkCaptureOwner(connection, resource, installation, 'remove');
        await runSteps(connection, [removalStep(resource)], { names, ordering, progress: onProgress });
      }),
    warnings: () => using('command', (connection) => adoptionWarnings(connection, names)),
    check: () =>
      using('command', async (connection) => {
        await checkFormerTable(connection, resource, installation);
        return tableInfo(names, await checkAll(connection));
      }),
  };
}
