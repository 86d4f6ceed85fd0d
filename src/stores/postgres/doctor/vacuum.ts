import pg from 'pg';
import type { Note } from '../../../outbox/check.ts';
import { faultsOr, warn } from '../../../outbox/notes.ts';
import type { Admin } from '../admin/session.ts';
import type { Queryable } from '../queryable.ts';

export async function checkBloat({ session, names }: Admin): Promise<Note[]> {
  const { rows } = await session.query(
    `SELECT s.n_dead_tup::float8 AS dead, s.n_live_tup::float8 AS live,
       coalesce(greatest(s.last_vacuum, s.last_autovacuum) > now() - interval '10 minutes', false) AS just_vacuumed,
       current_setting('autovacuum')::boolean AS server_vacuums,
       NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                   WHERE CASE option_name WHEN 'autovacuum_enabled' THEN NOT option_value::boolean END) AS table_vacuums
     FROM pg_stat_all_tables s JOIN pg_class c ON c.oid = s.relid WHERE s.relid = $1::text::regclass`,
    [names.table],
  );
  const { dead, live, just_vacuumed, server_vacuums, table_vacuums } = rows[0] ?? {};
  const versions = `${dead} dead row versions beside ${live} live`;
  return faultsOr(versions, [
    !server_vacuums &&
      warn('autovacuum is off on this server', 'ALTER SYSTEM SET autovacuum = on; SELECT pg_reload_conf();'),
    !table_vacuums &&
      warn('autovacuum is off for this table', `ALTER TABLE ${names.table} RESET (autovacuum_enabled);`),
    // A busy outbox makes this many between two visits of a healthy autovacuum.
    dead > 20_000 + live / 10 &&
      !just_vacuumed &&
      warn(
        `${versions}, and no vacuum for 10 minutes: the claim has to step over them`,
        `VACUUM (ANALYZE) ${names.table}; ALTER TABLE ${names.table} SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);`,
      ),
  ]);
}

/** For a holder whose start we may not see, or that has none. */
const oldInTransactions = 100_000;

/** Whatever keeps vacuum from removing the index entries of events that are long published. */
export async function checkSnapshots(session: Queryable, maxAgeMs: number): Promise<Note[]> {
  const { rows } = await session.query(
    `SELECT kind, id, role, floor(extract(epoch FROM clock_timestamp() - since))::float8 AS seconds, transactions FROM (
       SELECT 'session' AS kind, pid::text AS id, usename AS role, xact_start AS since,
              greatest(age(backend_xmin), age(backend_xid)) AS transactions
       FROM pg_stat_activity
       WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL AND (datname = current_database() OR datname IS NULL)
         AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
       UNION ALL
       SELECT 'prepared', gid, owner, prepared, age(transaction) FROM pg_prepared_xacts WHERE database = current_database()
       UNION ALL
       SELECT 'slot', slot_name, NULL, NULL, age(xmin) FROM pg_replication_slots
     ) holder
     WHERE transactions IS NOT NULL
       AND coalesce(since < clock_timestamp() - $1 * interval '1 millisecond', transactions > ${oldInTransactions})
     ORDER BY transactions DESC LIMIT 5`,
    [maxAgeMs],
  );
  const faults = rows.map(({ kind, id, role, seconds, transactions }) => {
    const age = seconds === null ? `${transactions} transactions` : `${seconds} s`;
    const harm = `has held back vacuum for ${age}, which slows every claim`;
    const name = pg.escapeLiteral(id).trim();
    if (kind === 'session')
      return warn(`session ${id} of role "${role}" ${harm}`, `SELECT pg_terminate_backend(${id});`);
    if (kind === 'prepared') {
      return warn(
        `prepared transaction ${name} of role "${role}" ${harm}`,
        `ROLLBACK PREPARED ${name}; -- or COMMIT PREPARED, as its coordinator decided`,
      );
    }
    return warn(
      `replication slot ${name} ${harm}`,
      `SELECT pg_drop_replication_slot(${name}); -- if its standby is gone; otherwise end the long query there`,
    );
  });
  return faultsOr('no old transaction holds back vacuum', faults);
}
