import { SchemaFault } from '../../../outbox/driver.ts';
import { MigrationRefused } from '../../../outbox/migrator.ts';
import { standingOf } from '../../../outbox/ownership.ts';
import type { CaptureSpec } from '../../../spec/capture.ts';
import { identityOf } from '../../../spec/identity.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { mappingHash } from '../../common/capture.ts';
import { type Names, namesOf } from '../names.ts';
import { readOwnerRecord } from '../owner-record.ts';
import type { Queryable } from '../queryable.ts';
import { migrationMend } from '../schema.ts';
import { captureNamesOf, functionsOf, triggersOf } from './names.ts';

/** What the database says of the capture that fills a table. */
export interface Installed {
  readonly schema: string;
  readonly table: string;
  /** The `mappingHash` of the resource that it was made from. */
  readonly mapping: string;
  readonly backfilling: boolean;
  readonly mending: boolean;
  readonly cleanup: CaptureSpec['cleanup'];
  /** Whether the table of that name has the triggers, and every one of them is enabled. */
  readonly firing: boolean;
}

export async function readInstalledCapture(client: Queryable, names: Names): Promise<Installed | undefined> {
  const { record, tag } = captureNamesOf(names);
  const [access] = (
    await client.query(
      "SELECT has_table_privilege(to_regclass($1), 'SELECT') AS may, quote_ident(current_user) AS role",
      [record],
    )
  ).rows;
  if (access?.may === null) return undefined;
  if (!access?.may) {
    const grant = `GRANT SELECT ON ${record} TO ${access?.role};`;
    throw new SchemaFault('RightMissing', 'the database role lacks a right that it needs', grant);
  }
  const { rows } = await client.query(
    `SELECT source_schema AS schema, source_table AS table, mapping, backfilling, mending,
       CASE WHEN cleanup_path IS NULL THEN 'Keep' ELSE 'Delete' END AS cleanup,
       NOT EXISTS (SELECT FROM ${triggersOf(names)} AND tgenabled NOT IN ('O', 'A')) AND EXISTS (
         SELECT FROM ${triggersOf(names)} AND tgname = '${tag}' AND tgrelid = (
           SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           WHERE n.nspname = source_schema AND c.relname = source_table)) AS firing
     FROM ${record}`,
  );
  return rows[0] as Installed | undefined;
}

/** For a relay that starts. Any mapping will do, since a rollout changes the capture before it replaces the relays. */
export async function checkCaptureInstalled(client: Queryable, resource: OutboxRelay): Promise<void> {
  const { capture, database } = resource.spec;
  const installed = await readInstalledCapture(client, namesOf(database));
  if (capture && !installed) throw notInstalled(resource, capture);
}

const notInstalled = (resource: OutboxRelay, capture: CaptureSpec): SchemaFault =>
  new SchemaFault(
    'SchemaMismatch',
    `the capture of ${namesOf(capture).table} is not installed`,
    migrationMend(resource),
  );

/** Throws a SchemaFault unless the database captures just what the resource says, and is ready to send it. */
export async function checkCapture(client: Queryable, resource: OutboxRelay): Promise<void> {
  const { capture, database } = resource.spec;
  const names = namesOf(database);
  const installed = await readInstalledCapture(client, names);
  const mismatch = (problem: string, fix = migrationMend(resource)) => new SchemaFault('SchemaMismatch', problem, fix);
  if (!capture) {
    if (!installed?.firing) return;
    throw mismatch(
      `${names.table} is still filled from ${namesOf(installed).table}, but the resource has no capture`,
      'put spec.capture back, or run outbox-relay migrate --remove-capture',
    );
  }
  const source = namesOf(capture).table;
  if (!installed) throw notInstalled(resource, capture);
  if (installed.mapping !== mappingHash(capture))
    throw mismatch(`the installed capture of ${source} is not the resource's`);
  if (!installed.firing) throw mismatch(`the capture's trigger on ${source} is missing or disabled`);
  await checkMendRight(client, names);
  if (installed.cleanup !== capture.cleanup) throw mismatch(`the installed cleanup of ${source} is not the resource's`);
  if (installed.backfilling) throw mismatch(`the backfill of ${source} has not finished`);
}

/** Without it, kept rows and all that waits behind them would stay until the next migration. */
async function checkMendRight(client: Queryable, names: Names): Promise<void> {
  const { rows } = await client.query(
    `SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I;', $1::text, current_user) AS fix
     FROM ${functionsOf(names, ['mend'])} AND NOT has_function_privilege(p.oid, 'EXECUTE')`,
    [captureNamesOf(names).functions.mend],
  );
  if (rows[0]) throw new SchemaFault('RightMissing', 'the database role lacks a right that it needs', rows[0].fix);
}

/** The script can compare only the resource's name. This also tells one installation from another. */
export async function checkCaptureOwner(
  client: Queryable,
  resource: OutboxRelay,
  installation: string | undefined,
  intent: 'install' | 'remove',
): Promise<void> {
  const { capture, database } = resource.spec;
  const names = namesOf(database);
  const known = "SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = 'installation'";
  if ((await client.query(known, [names.state])).rows.length === 0) return;
  const installed = await readInstalledCapture(client, names);
  const wanted = intent === 'install' ? capture : undefined;
  if (
    installed?.mapping === (wanted && mappingHash(wanted)) &&
    installed?.cleanup === wanted?.cleanup &&
    !installed?.backfilling
  )
    return;
  const record = await readOwnerRecord(client, names);
  const standing = record && standingOf(identityOf(resource, installation), database.takeOverFrom, record);
  if (standing?.is !== 'stranger') return;
  const { problem, fix } = standing.conflict;
  throw new MigrationRefused('Unsuitable', `the capture stays as it is, since ${problem}; ${fix}`);
}
