import { SchemaFault, type TableInfo } from '../../outbox/driver.ts';
import { api } from '../../spec/schema.ts';
import { type Catalog, readCatalog } from './assumptions/catalog.ts';
import { columnFault, kindFault } from './assumptions/shape.ts';
import { checkReplicaIdentity, orderFaults, updateFaults } from './assumptions/writes.ts';
import { type Indexed, readIndexed } from './indexed.ts';
import { indexName, readIndexes } from './indexes.ts';
import type { Names } from './names.ts';
import { type OptionalColumns, readOptionalColumns } from './optional-columns.ts';
import type { Ordering, Queryable } from './queryable.ts';
import { hiddenRows, missingGrants, missingSchemaGrant, type Right, relayRights } from './rights.ts';

export { migrationMend } from '../common/migration-mend.ts';

/** The number of the last migration that this relay needs. Later ones only add, so it runs on those too. */
export const requiredVersion = 7;

export interface Schema {
  readonly version: number;
  readonly adopted: boolean;
  readonly eventIdType: 'text' | 'uuid';
  readonly indexed: Indexed;
  readonly catalog: Catalog;
  readonly optional: OptionalColumns;
}

export function tableInfo(names: Names, { version, adopted }: Schema): TableInfo {
  return { name: names.table, schemaVersion: version, adopted };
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
): Promise<Schema & { readonly hasDueIndex: boolean }> {
  const schema = await checkTable(client, names, ordering, { rights, runMigrate });
  const { head, due } = await readIndexes(client, names, ordering, schema.indexed);
  if (head !== 'valid') {
    throw new SchemaFault('IndexUnusable', `index "${indexName(names, 'head', ordering)}" is ${head}`, runMigrate);
  }
  const [fault] = [...orderFaults(names, schema.catalog, runMigrate), ...updateFaults(names, schema.catalog)];
  if (fault) throw fault;
  if (rights.some(([privilege]) => privilege === 'UPDATE')) await checkReplicaIdentity(client, names, schema.catalog);
  return { ...schema, hasDueIndex: due === 'valid' };
}

/** The part of `checkSchema` without which the table cannot even be read rightly. */
export async function checkTable(
  client: Queryable,
  names: Names,
  ordering: Ordering,
  { rights, runMigrate }: Required<CheckOptions>,
): Promise<Schema> {
  const schemaGrant = await missingSchemaGrant(client, names);
  if (schemaGrant)
    throw new SchemaFault('RightMissing', `the database role may not use schema ${names.schema}`, schemaGrant);

  const catalog = await readCatalog(client, names);
  if (!catalog) {
    const { rows } = await client.query('SELECT current_database() AS database');
    const problem = `table ${names.table} does not exist in database "${rows[0]?.database}"`;
    throw new SchemaFault('SchemaMismatch', problem, runMigrate);
  }
  const notMigrated = new SchemaFault('SchemaMismatch', `table ${names.table} has not been migrated`, runMigrate);
  const wrongKind = kindFault(names, catalog);
  if (wrongKind) throw wrongKind;
  if (!catalog.hasState || !catalog.sequence || !catalog.columns.relay_seq) throw notMigrated;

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
  const optional = await readOptionalColumns(client, names, catalog);
  const wrongColumns = columnFault(names, catalog, optional);
  if (wrongColumns) throw wrongColumns;
  return {
    version: state.schema_version,
    adopted: state.adopted,
    eventIdType: catalog.columns.event_id?.type === 'uuid' ? 'uuid' : 'text',
    indexed: await readIndexed(client, names),
    catalog,
    optional,
  };
}

export async function checkRowSecurity(client: Queryable, names: Names): Promise<void> {
  const hidden = await hiddenRows(client, names);
  if (!hidden) return;
  const problem = `row-level security on ${hidden.table} would hide rows from the relay`;
  throw new SchemaFault('RightMissing', problem, hidden.fix);
}
