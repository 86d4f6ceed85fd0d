// Decides what a migration has to do. It changes nothing, so every refusal comes before the first step.
import type { SchemaFault } from '../../../outbox/driver.ts';
import { MigrationRefused } from '../../../outbox/migrator.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import {
  expectedTables,
  findPart,
  isAbsent,
  isDenied,
  isOurs,
  readAccount,
  readTable,
  readTriggers,
  type Table,
  unless,
} from '../assumptions/catalog.ts';
import { guardNames, guardSteps, missingGuards, needsGuards } from '../assumptions/guards.ts';
import { engineFault } from '../assumptions/settings.ts';
import { columnFault, indexFaults, kindFault, mismatch } from '../assumptions/shape.ts';
import { errorNumber } from '../errors.ts';
import { findStrays, homeComment } from '../former-table.ts';
import { type Names, namesOf } from '../names.ts';
import { notOurs, otherOrdering, readState, requiredVersion } from '../schema.ts';
import type { Session } from '../server.ts';
import { literal, quote } from '../sql.ts';
import { readMigrations, type Step, type Target } from './files.ts';

export function refuse(fault: SchemaFault | undefined | false): void {
  if (fault) throw new MigrationRefused('Unsuitable', fault.message, { cause: fault });
}

/** The steps of the migrations after this version. `guards` come straight after the table is made. */
export function stepsAfter(target: Target, version: number, guards: readonly Step[]): Step[] {
  const pending = readMigrations(target).filter((migration) => migration.version > version);
  const steps = pending.flatMap(({ steps, version }) => [
    ...steps,
    {
      title: `raise the version to ${version}`,
      sql: `UPDATE ${target.names.state} SET schema_version = ${version} WHERE schema_version < ${version}`,
    },
  ]);
  return steps.toSpliced(version === 0 ? 1 : 0, 0, ...guards);
}

/** The steps that are still to do, or undefined for a table that a later release has migrated. */
export async function planMigration(
  session: Session,
  resource: OutboxRelay,
  urlDatabase: string | null,
): Promise<Step[] | undefined> {
  const { database, ordering } = resource.spec;
  const names = namesOf(database);
  const target = { names, ordering };
  const table = await readTable(session, names.table).catch((error) => lacksRights(session, names, error));
  refuse(table && !isOurs(table) && notOurs(names));
  const stateTable = await readTable(session, names.state).catch((error) => lacksRights(session, names, error));
  const state = stateTable && (await readState(session, names));
  refuse(state && state.ordering !== ordering && otherOrdering(names, state.ordering, ordering));
  if (state && state.version > requiredVersion) return undefined;

  if (!table) refuse(await engineFault(session));
  if (!table && state) refuse(strayFault(names, await findStrays(session, database.schema)));
  const repairs = table ? planRepairs(session, target, table, state === undefined) : [];
  const guards = needsGuards(session.flavour) ? await planGuards(session, target, table) : [];
  const steps = stepsAfter(target, table ? (state?.version ?? 0) : 0, guards);
  if (database.schema === 'public') return [...steps, ...repairs];

  const comment = literal(homeComment(urlDatabase ?? ''));
  const note = { title: "note the URL's database", sql: `ALTER TABLE ${names.state} COMMENT = ${comment}` };
  // It is noted before any relay can run on the table, and an interruption before it leaves the steps to do again.
  const made =
    steps.length > 0
      ? steps.toSpliced(
          steps.findIndex(({ sql }) => sql.startsWith('INSERT')),
          0,
          note,
        )
      : [];
  const isMissing = !table && !(await hasDatabase(session, database.schema));
  return [...(isMissing ? [createDatabase(database.schema)] : []), ...(state ? steps : made), ...repairs];
}

export const createDatabase = (schema: string): Step => ({
  title: 'create the database',
  sql: `CREATE DATABASE IF NOT EXISTS ${quote(schema)} CHARACTER SET utf8mb4`,
});

const hasDatabase = (session: Session, schema: string): Promise<boolean> =>
  session.query(`SHOW TABLES FROM ${quote(schema)} LIKE ''`).then(
    () => true,
    (error) => !isAbsent(error),
  );

async function grantOnDatabase(session: Session, names: Names, rights: string): Promise<string> {
  const [row] = await session.query<{ name: string }>(`SELECT ${names.schemaValue} AS name`);
  return `GRANT ${rights} ON ${quote(row?.name ?? '')}.* TO ${await readAccount(session)};`;
}

async function lacksRights(session: Session, names: Names, error: unknown): Promise<never> {
  if (isDenied(error)) {
    const grant = await grantOnDatabase(
      session,
      names,
      'CREATE, ALTER, INDEX, TRIGGER, SELECT, INSERT, UPDATE, DELETE',
    );
    refuse(mismatch(`the user that migrates has no right on ${names.table} or its state table`, grant));
  }
  throw error;
}

const strayFault = ({ table }: Names, [stray]: readonly string[]): SchemaFault | undefined =>
  stray === undefined
    ? undefined
    : mismatch(
        `${table} is gone, and seems to be ${stray} now, where events wait`,
        `RENAME TABLE ${stray} TO ${table}; -- or drop it, if they are not to be sent`,
      );

/** A migration mends indexes, which it can do while writers carry on. Any other damage is for a person. */
function planRepairs({ flavour }: Session, target: Target, actual: Table, isStateless: boolean): Step[] {
  const { names, ordering } = target;
  const table = { name: names.table, actual, expected: expectedTables(target, flavour).table, guarded: true };
  refuse(kindFault(table) ?? columnFault(table));
  // Until the state is written, only the index says which ordering the table was made for.
  const head = findPart(actual, { kind: 'index', name: 'relay_head' });
  const indexed = head?.form.includes('occurred_at') ? 'OccurredAt' : 'Insertion';
  refuse(isStateless && !!head && indexed !== ordering && otherOrdering(names, indexed, ordering));
  return indexFaults(table).map(({ index, sql }) => ({ title: `build the index ${index}`, sql }));
}

async function planGuards(session: Session, target: Target, table: Table | undefined): Promise<Step[]> {
  const { names } = target;
  const all = guardNames(names);
  const missing = table ? await missingGuards(session, names, await readTriggers(session, names)) : all;
  if (missing.length > 0) refuse(await triggerRightFault(session, names, table !== undefined));
  return guardSteps(target).filter((_, index) => missing.includes(all[index] ?? ''));
}

/** The server checks the rights before it looks for the table, so they can be tried on one that is not there. */
async function triggerRightFault(session: Session, names: Names, exists: boolean): Promise<SchemaFault | undefined> {
  const absent = exists ? names.qualify(names.derive('relay_absent')) : names.table;
  const probe = `CREATE TRIGGER ${absent} BEFORE INSERT ON ${absent} FOR EACH ROW SET NEW.relay_absent = 0`;
  const error = await session.query(probe).then(
    () => undefined,
    (error: unknown) => error,
  );
  const needs =
    'this server has no CHECK constraints, so the table needs triggers, and the user that migrates may not create one';
  if (errorNumber(error) === 1419) {
    const fix =
      'SET GLOBAL log_bin_trust_function_creators = 1; -- or migrate as a user with SUPER, by database.migrationUrlSecretRef';
    return mismatch(`${needs} while the binary log is on`, fix);
  }
  // A right on the table alone does not reach the absent one. If it is missing too, the first step says so.
  if (isDenied(error)) return exists ? undefined : mismatch(needs, await grantOnDatabase(session, names, 'TRIGGER'));
  return unless(isAbsent)(error);
}
