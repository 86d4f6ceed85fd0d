import pg from 'pg';
import type { Note } from '../../../outbox/check.ts';
import { SchemaFault } from '../../../outbox/driver.ts';
import { fail, faultsOr, warn } from '../../../outbox/notes.ts';
import type { Admin } from '../admin/session.ts';
import { checkReplicaIdentity, orderFaults, updateFaults } from '../assumptions/writes.ts';
import { type IndexKind, indexKinds, indexName, readIndexes } from '../indexes.ts';
import { readMigrations } from '../migrate/files.ts';
import type { Queryable } from '../queryable.ts';
import { missingGrants, relayRights } from '../rights.ts';

const noteOf = ({ problem, fix }: SchemaFault): Note => fail(problem, fix);

export async function checkServer(client: Queryable): Promise<Note[]> {
  const { rows } = await client.query(
    `SELECT current_user AS role, current_database() AS database, split_part(current_setting('server_version'), ' ', 1) AS version,
       pg_is_in_recovery() AS standby, current_setting('transaction_read_only')::boolean AS read_only`,
  );
  const { role, database, version, standby, read_only } = rows[0] ?? {};
  return faultsOr(`PostgreSQL ${version}, database "${database}", role "${role}"`, [
    standby && fail('the server is a standby, and the relay must write', 'point the database URL at the primary'),
    !standby &&
      read_only &&
      fail(
        'transactions are read-only, and the relay must write',
        `ALTER ROLE ${pg.escapeIdentifier(role)} IN DATABASE ${pg.escapeIdentifier(database)} SET default_transaction_read_only = off;`,
      ),
  ]);
}

export async function checkRights({ session, names }: Admin, reaps: boolean): Promise<Note[]> {
  const needed = await missingGrants(session, names, reaps ? [...relayRights, ['DELETE', 'table']] : relayRights);
  const useful = await missingGrants(session, names, [['UPDATE', 'sequence']]);
  const { rows } = await session.query(
    `SELECT r.name FROM pg_class t, aclexplode(t.relacl) a,
       LATERAL (SELECT CASE a.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(a.grantee) END AS name) r
     WHERE t.oid = $1::text::regclass AND a.privilege_type = 'INSERT' AND NOT has_sequence_privilege(r.name, $2::text, 'USAGE, UPDATE')`,
    [names.table, names.sequence],
  );
  return faultsOr('the role has every right that the relay needs', [
    ...needed.map((grant) => fail('the role lacks a right that the relay needs', grant)),
    ...useful.map((grant) => warn('the role could not advance the sequence if that fell behind the table', grant)),
    ...rows.map(({ name }) =>
      fail(
        `role "${name}" may insert events, but not draw their numbers`,
        `GRANT USAGE ON SEQUENCE ${names.sequence} TO PUBLIC;`,
      ),
    ),
  ]);
}

const without: Record<IndexKind, string> = {
  head: 'no relay starts',
  due: 'every poll reads the whole backlog',
  reap: 'reaping and the backlog gauges read the whole table',
  dead: 'listing dead letters reads the whole backlog',
};

export async function checkIndexes({ session, names, ordering, schema }: Admin): Promise<Note[]> {
  const states = await readIndexes(session, names, ordering, schema.indexed);
  const steps = readMigrations({ names, ordering }, schema.indexed).flatMap((migration) => migration.steps);
  const faults = indexKinds.map((kind) => {
    const state = states[kind];
    if (state === 'valid') return undefined;
    const name = pg.escapeIdentifier(indexName(names, kind, ordering));
    const create = steps.find((step) => step.index === kind)?.sql.replace(/^--.*\n/, '') ?? '';
    const fix = {
      missing: create,
      invalid: `REINDEX INDEX CONCURRENTLY ${names.schema}.${name};`,
      'on other columns': `DROP INDEX CONCURRENTLY ${names.schema}.${name}; ${create}`,
    }[state];
    return (kind === 'dead' ? warn : fail)(`index ${name} is ${state}, so ${without[kind]}`, fix);
  });
  return faultsOr('all four are valid', faults);
}

/** What makes `relay_seq` the order of insertion. */
export async function checkOrder({ session, names, schema }: Admin, runMigrate: string): Promise<Note[]> {
  const { rows } = await session.query(
    `SELECT count(*) FILTER (WHERE coalesce(relay_seq, 0) = 0)::float8 AS unnumbered,
       max(relay_seq) > coalesce(pg_sequence_last_value($1::text::regclass), 0) AS behind
     FROM ${names.table} WHERE ${schema.indexed.status} <> 'PUBLISHED'`,
    [names.sequence],
  );
  const { unnumbered, behind } = rows[0] ?? {};
  return faultsOr('every waiting event has its place', [
    unnumbered > 0 && fail(`waiting events with no relay_seq, and so no place in the order: ${unnumbered}`, runMigrate),
    ...orderFaults(names, schema.catalog, runMigrate).map(noteOf),
    behind &&
      fail(
        `sequence ${names.sequence} is behind the table, so new events sort before old ones`,
        'start or restart a relay: it advances the sequence and renumbers the waiting events',
      ),
  ]);
}

/** What would refuse the relay's updates, or keep them from lasting. */
export async function checkUpdates({ session, names, schema }: Admin): Promise<Note[]> {
  const faults = updateFaults(names, schema.catalog);
  if ((await missingGrants(session, names, [['UPDATE', 'table']])).length === 0) {
    await checkReplicaIdentity(session, names, schema.catalog).catch(async (error) => {
      if (!(error instanceof SchemaFault)) throw error;
      await session.rollback();
      faults.push(error);
    });
  }
  const triggers = schema.catalog.updateTriggers.join(', ');
  const well = triggers ? `each is read back, since it fires ${triggers}` : 'nothing stands in their way';
  return faultsOr(well, faults.map(noteOf));
}
