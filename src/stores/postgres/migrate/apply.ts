import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { DatabaseFault } from '../../../outbox/driver.ts';
import { MigrationRefused } from '../../../outbox/migrator.ts';
import { readCatalog } from '../assumptions/catalog.ts';
import { columnFault, kindFault } from '../assumptions/shape.ts';
import { describeDatabaseError, sqlState } from '../errors.ts';
import { readIndexed } from '../indexed.ts';
import { indexName, readIndexes } from '../indexes.ts';
import type { Names } from '../names.ts';
import { readOptionalColumns } from '../optional-columns.ts';
import type { Queryable } from '../queryable.ts';
import { checkSchema, requiredVersion, type Schema } from '../schema.ts';
import { readMigrations, type Step, type Target } from './files.ts';

export interface MigrateOptions extends Target {
  readonly progress?: (message: string) => void;
  /** How long to keep asking for the table's lock before naming who holds it. */
  readonly lockPatienceMs?: number;
}

/**
 * Creates or adopts the table, on a session of its own. Every step looks at the database before it acts, so a second
 * run changes nothing, and finishes or mends whatever the first did not.
 */
export async function migrate(client: Queryable, options: MigrateOptions): Promise<Schema> {
  const { names, ordering, progress, capture } = options;
  return exclusively(client, options, async () => {
    // What a later release has migrated is not this one's to mend.
    const version = await versionOf(client, names);
    if (version <= requiredVersion) {
      if (version > 0) await refuseAltered(client, names, version);
      for (const step of capture?.before ?? []) await runStep(client, step, options);
      const indexed = await readIndexed(client, names);
      for (const step of readMigrations(options, indexed).flatMap((migration) => migration.steps)) {
        if (step.index) {
          const state = (await readIndexes(client, names, ordering, await readIndexed(client, names)))[step.index];
          if (state === 'valid') continue;
          progress?.(`${step.title} (this waits for the transactions that are open now)`);
          // The script keeps an index on relay_status, even where that column is no longer generated.
          if (state === 'on other columns') {
            const name = pg.escapeIdentifier(indexName(names, step.index, ordering));
            await client.query(`DROP INDEX CONCURRENTLY ${names.schema}.${name}`);
          }
        }
        await runStep(client, step, options);
      }
      for (const step of capture?.after ?? []) await runStep(client, step, options);
    }
    return checkSchema(client, names, ordering);
  });
}

/** Runs steps that are no migration, under the same lock. */
export function runSteps(client: Queryable, steps: readonly Step[], options: MigrateOptions): Promise<void> {
  return exclusively(client, options, async () => {
    for (const step of steps) await runStep(client, step, options);
  });
}

async function exclusively<T>(
  client: Queryable,
  { names, progress }: MigrateOptions,
  work: () => Promise<T>,
): Promise<T> {
  const restoreSettings = await pinSettings(client);
  const key = [`outbox-relay migrate ${names.table}`];
  // A session that blocked on the lock would hold a snapshot, which the holder's index build would wait for.
  for (let tries = 0; ; tries++) {
    const { rows } = await client.query('SELECT pg_try_advisory_lock(hashtextextended($1, 0)) AS held', key);
    if (rows[0]?.held) break;
    if (tries === 0) progress?.('waiting for another migration of this table');
    await sleep(250);
  }
  try {
    return await work();
  } finally {
    // If these fail, the session has ended and taken its lock with it.
    await client.query('SELECT pg_advisory_unlock(hashtextextended($1, 0))', key).catch(() => {});
    await restoreSettings().catch(() => {});
  }
}

/** A role's or database's defaults would cut an index build short, or fail the numbering on a concurrent update. */
async function pinSettings(client: Queryable): Promise<() => Promise<unknown>> {
  const set = (settings: unknown) =>
    client.query(
      `SELECT name, setting, set_config(name, value, false)
       FROM json_each_text($1::text::json) JOIN pg_settings ON name = key WHERE setting <> value`,
      [JSON.stringify(settings)],
    );
  const { rows } = await set({
    statement_timeout: '0',
    lock_timeout: '0',
    transaction_timeout: '0',
    idle_session_timeout: '0',
    default_transaction_isolation: 'read committed',
  });
  return () => set(Object.fromEntries(rows.map((row) => [row.name, row.setting])));
}

/** The steps take a table with our columns for the one that they left, and would work on whatever it has become. */
async function refuseAltered(client: Queryable, names: Names, version: number): Promise<void> {
  const catalog = await readCatalog(client, names);
  if (!catalog) return;
  const optional = version < 7 ? undefined : await readOptionalColumns(client, names, catalog);
  const fault = kindFault(names, catalog) ?? (catalog.columns.relay_seq && columnFault(names, catalog, optional));
  if (fault) throw fault;
}

async function versionOf(client: Queryable, names: Names): Promise<number> {
  const { rows } = await client.query('SELECT to_regclass($1) IS NOT NULL AS present', [names.state]);
  if (!rows[0]?.present) return 0;
  return (await client.query(`SELECT schema_version FROM ${names.state}`)).rows[0]?.schema_version ?? 0;
}

async function runStep(client: Queryable, step: Step, options: MigrateOptions): Promise<void> {
  const deadline = performance.now() + (options.lockPatienceMs ?? 60_000);
  for (let tries = 0; ; tries++) {
    try {
      await client.query(step.sql);
      return;
    } catch (error) {
      const code = sqlState(error);
      if (code === 'OR001') throw new MigrationRefused('Unsuitable', describeDatabaseError(error), { cause: error });
      // A failed index build leaves an invalid index, which only a run from the start clears away.
      const lockedOut = !step.index && (code === '55P03' || code === '40P01');
      if (!lockedOut) {
        throw new DatabaseFault('StatementFailed', `could not ${step.title}: ${describeDatabaseError(error)}`, {
          cause: error,
        });
      }
    }
    const table = step.locks ?? options.names.table;
    const waiting = `${table} is in use by ${await lockHolder(client, table)}`;
    if (performance.now() > deadline) {
      throw new DatabaseFault('TableInUse', `could not ${step.title}: ${waiting}. End it, and migrate again`);
    }
    if (tries % 10 === 0) options.progress?.(`${waiting}; trying again`);
    // The writers that queued behind this try catch up meanwhile.
    await sleep(500 + Math.random() * 1000);
  }
}

async function lockHolder(client: Queryable, table: string): Promise<string> {
  const { rows } = await client.query(
    `SELECT l.pid, a.usename FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid
     WHERE (l.relation = to_regclass($1) OR pg_partition_root(l.relation) = to_regclass($1)) AND l.granted
       AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
     ORDER BY l.pid IS NOT NULL, a.xact_start NULLS FIRST LIMIT 1`,
    [table],
  );
  const [holder] = rows;
  if (!holder) return 'another transaction';
  return holder.pid === null
    ? 'a prepared transaction'
    : `a transaction of role "${holder.usename}" (pid ${holder.pid})`;
}
