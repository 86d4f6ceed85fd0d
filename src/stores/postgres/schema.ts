import { SchemaFault, type TableInfo } from '../../outbox/driver.ts';
import { api, type OutboxRelay } from '../../spec/schema.ts';
import { type Indexed, readIndexed } from './indexed.ts';
import { indexName, readIndexes } from './indexes.ts';
import type { Names } from './names.ts';
import type { Ordering, Queryable } from './queryable.ts';
import { missingGrants, missingSchemaGrant, type Right, relayRights, rowSecurityFix } from './rights.ts';

/** The number of the last migration that this relay needs. Later ones only add, so it runs on those too. */
export const requiredVersion = 5;

export interface Schema {
  readonly version: number;
  readonly adopted: boolean;
  readonly eventIdType: 'text' | 'uuid';
  readonly indexed: Indexed;
}

export function tableInfo(names: Names, { version, adopted }: Schema): TableInfo {
  return { name: names.table, schemaVersion: version, adopted };
}

/** How to get this resource's table migrated. */
export function migrationMend({ metadata, spec }: OutboxRelay): string {
  const { migrations, migrationUrlSecretRef } = spec.database;
  if (migrations === 'External') return "outbox-relay migrate --print  # and run that SQL as the table's owner";
  if (!migrationUrlSecretRef) return 'outbox-relay migrate';
  // A relay pod is not given that Secret, but the operator's Job is.
  const resource = `${metadata.name}${metadata.namespace ? ` -n ${metadata.namespace}` : ''}`;
  return (
    `kubectl annotate outboxrelay ${resource} ${api.group}/migrate="$(date +%s)" --overwrite` +
    `  # or, where Secret "${migrationUrlSecretRef.name}" can be read: outbox-relay migrate`
  );
}

const anyMigrationMend =
  `outbox-relay migrate; under the operator, give the resource's annotation ${api.group}/migrate a new value; ` +
  'with migrations: External, run the SQL of outbox-relay migrate --print';

export interface CheckOptions {
  readonly rights?: readonly Right[];
  /** From `migrationMend`. Without it, a fault lists every way to migrate. */
  readonly runMigrate?: string;
}

/** Throws a SchemaFault unless a session with these rights can work on the table. It reads no event. */
export async function checkSchema(
  client: Queryable,
  names: Names,
  ordering: Ordering,
  { rights = relayRights, runMigrate = anyMigrationMend }: CheckOptions = {},
): Promise<Schema> {
  const schema = await checkTable(client, names, ordering, { rights, runMigrate });
  const { head } = await readIndexes(client, names, ordering, schema.indexed);
  if (head !== 'valid') {
    throw new SchemaFault('IndexUnusable', `index "${indexName(names, 'head', ordering)}" is ${head}`, runMigrate);
  }
  return schema;
}

/** All of `checkSchema` but the index. */
export async function checkTable(
  client: Queryable,
  names: Names,
  ordering: Ordering,
  { rights, runMigrate }: Required<CheckOptions>,
): Promise<Schema> {
  const schemaGrant = await missingSchemaGrant(client, names);
  if (schemaGrant)
    throw new SchemaFault('RightMissing', `the database role may not use schema ${names.schema}`, schemaGrant);

  const { rows } = await client.query(
    `SELECT current_database() AS database, to_regclass($1) IS NOT NULL AS present,
            to_regclass($2) IS NOT NULL AND to_regclass($3) IS NOT NULL
              AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = 'relay_seq') AS migrated,
            EXISTS (SELECT FROM pg_attribute
                    WHERE attrelid = to_regclass($1) AND attname = 'event_id' AND atttypid = 'uuid'::regtype) AS uuid`,
    [names.table, names.state, names.sequence],
  );
  const table = rows[0];
  if (!table?.present) {
    throw new SchemaFault(
      'SchemaMismatch',
      `table ${names.table} does not exist in database "${table?.database}"`,
      runMigrate,
    );
  }
  const notMigrated = new SchemaFault('SchemaMismatch', `table ${names.table} has not been migrated`, runMigrate);
  if (!table.migrated) throw notMigrated;

  const grants = await missingGrants(client, names, rights);
  if (grants.length > 0)
    throw new SchemaFault('RightMissing', 'the database role lacks a right that it needs', grants.join(' '));
  await checkRowSecurity(client, names);

  const [state] = (await client.query(`SELECT schema_version, adopted, ordering FROM ${names.state}`)).rows;
  if (!state) throw notMigrated;
  if (state.schema_version < requiredVersion) {
    const problem = `the schema of ${names.table} is at version ${state.schema_version}, older than the ${requiredVersion} that this relay needs`;
    throw new SchemaFault('SchemaMismatch', problem, runMigrate);
  }
  if (state.ordering !== ordering) {
    const problem = `${names.table} was migrated for ordering ${state.ordering}, but spec.ordering is ${ordering}`;
    throw new SchemaFault('SchemaMismatch', problem, `set spec.ordering to ${state.ordering}`);
  }
  return {
    version: state.schema_version,
    adopted: state.adopted,
    eventIdType: table.uuid ? 'uuid' : 'text',
    indexed: await readIndexed(client, names),
  };
}

export async function checkRowSecurity(client: Queryable, names: Names): Promise<void> {
  const fix = await rowSecurityFix(client, names);
  if (fix)
    throw new SchemaFault('RightMissing', `row-level security on ${names.table} would hide rows from the relay`, fix);
}
