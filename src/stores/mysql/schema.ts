import { SchemaFault, type TableInfo } from '../../outbox/driver.ts';
import type { OutboxRelay } from '../../spec/schema.ts';
import { migrationMend } from '../common/migration-mend.ts';
import {
  expectedTables,
  isDenied,
  isOurs,
  partsOf,
  readTable,
  readTriggers,
  type Trigger,
} from './assumptions/catalog.ts';
import { guardNames, isNamed, missingGuards, needsGuards } from './assumptions/guards.ts';
import { versionFault } from './assumptions/settings.ts';
import {
  type Comparison,
  checkFaults,
  columnFault,
  foreignKeyFaults,
  indexFaults,
  kindFault,
  mismatch,
  triggerFaults,
} from './assumptions/shape.ts';
import { type Names, namesOf } from './names.ts';
import { checkRights } from './rights.ts';
import type { Flavour, Queryable } from './server.ts';
import { now } from './sql.ts';

/** The number of the last migration that this relay needs. Later ones only add, so it runs on those too. */
export const requiredVersion = 1;

export interface Schema extends TableInfo {
  readonly definition: string;
  readonly triggers: readonly Trigger[];
}

/** A table that can be read rightly. */
export interface Inspected extends Comparison {
  readonly names: Names;
  readonly version: number;
  readonly triggers: readonly Trigger[];
  /** The triggers that this server needs, and that the table lacks. */
  readonly missingGuards: readonly string[];
}

/** Throws a SchemaFault unless a relay with the rights could work on the table. It needs only SELECT. */
export async function checkSchema(client: Queryable, flavour: Flavour, resource: OutboxRelay): Promise<Schema> {
  const table = await inspectTable(client, flavour, resource);
  const [index] = indexFaults(table);
  if (index) throw new SchemaFault('IndexUnusable', index.problem, `${index.sql};`);
  const fault = writeFaults(table, resource)[0] ?? (await undatedFault(client, table.names));
  if (fault) throw fault;
  const { name, version, actual, triggers } = table;
  return { name, schemaVersion: version, adopted: false, definition: actual.text, triggers };
}

export const notOurs = ({ table }: Names): SchemaFault =>
  mismatch(
    `${table} exists, and the relay did not create it. On MySQL an application's table is captured, and never adopted`,
    'name it in spec.capture.table, and give database.table or database.schema another name. ' +
      'outbox-relay init prints such a manifest',
  );

export const otherOrdering = ({ table }: Names, was: string, is: string): SchemaFault =>
  mismatch(`${table} was migrated for ordering ${was}, but spec.ordering is ${is}`, `set spec.ordering to ${was}`);

export interface State {
  readonly version: number;
  readonly ordering: string;
}

export async function readState(client: Queryable, names: Names): Promise<State | undefined> {
  return (await client.query<State>(`SELECT schema_version AS version, ordering FROM ${names.state}`))[0];
}

/** The part of `checkSchema` without which the table cannot even be read rightly. */
export async function inspectTable(client: Queryable, flavour: Flavour, resource: OutboxRelay): Promise<Inspected> {
  const { database, ordering } = resource.spec;
  const names = namesOf(database);
  const runMigrate = migrationMend(resource);
  const nameGrant = async (error: unknown): Promise<never> => {
    if (isDenied(error)) await checkRights(client, names, 'read');
    throw error;
  };
  const tooOld = versionFault(flavour);
  if (tooOld) throw tooOld;

  const actual = await readTable(client, names.table).catch(nameGrant);
  if (!actual) throw mismatch(`table ${names.table} does not exist`, runMigrate);
  if (!actual.isView && !isOurs(actual)) throw notOurs(names);
  const expected = expectedTables({ names, ordering }, flavour);
  const table = { name: names.table, actual, expected: expected.table };
  const wrongKind = kindFault(table);
  if (wrongKind) throw wrongKind;

  const stateTable = await readTable(client, names.state).catch(nameGrant);
  const state = stateTable && (await readState(client, names).catch(nameGrant));
  if (!stateTable || !state) throw mismatch(`table ${names.table} has not been migrated`, runMigrate);
  if (state.version < requiredVersion) {
    const problem = `the schema of ${names.table} is at version ${state.version}, older than the ${requiredVersion} that this relay needs`;
    throw mismatch(problem, runMigrate);
  }
  if (state.ordering !== ordering) throw otherOrdering(names, state.ordering, ordering);

  const triggers = await readTriggers(client, names);
  const mayBeGuarded = needsGuards(flavour) || checkFaults(table).length > 0;
  const missing = mayBeGuarded ? await missingGuards(client, names, triggers) : guardNames(names);
  const guarded = needsGuards(flavour) || missing.length === 0;
  const beside = { name: names.state, actual: stateTable, expected: expected.state };
  const fault = columnFault({ ...table, guarded }) ?? kindFault(beside) ?? columnFault(beside);
  if (fault) throw fault;
  return { ...table, guarded, names, version: state.version, triggers, missingGuards: guarded ? missing : [] };
}

/** What would let a damaged row in, or keep an outcome from lasting. */
export function writeFaults(table: Inspected, resource: OutboxRelay): SchemaFault[] {
  const { names, guarded, triggers, expected } = table;
  const foreign = triggers.filter((trigger) => !guardNames(names).some((name) => isNamed(trigger, name)));
  return [
    ...table.missingGuards.map((name) =>
      mismatch(`trigger ${names.qualify(name)} is missing, so a damaged event can be written`, migrationMend(resource)),
    ),
    ...(guarded ? [] : checkFaults(table)),
    ...foreignKeyFaults(table),
    ...triggerFaults(names, foreign, partsOf(expected, 'column')),
  ];
}

/** Such rows are left by a time without the checks, and by a writer that turns them off. */
export async function undatedFault(client: Queryable, { table }: Names): Promise<SchemaFault | undefined> {
  const undated = 'relay_stage = 0 AND relay_at IS NULL';
  if ((await client.query(`SELECT 1 FROM ${table} WHERE ${undated} LIMIT 1`)).length === 0) return undefined;
  return mismatch(
    `${table} has waiting events with no inserted_at, which no relay would find`,
    `UPDATE ${table} SET inserted_at = ${now}, occurred_at = COALESCE(occurred_at, ${now}) WHERE ${undated};`,
  );
}
