import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../outbox/check.ts';
import { fail, faultsOr } from '../../../outbox/notes.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../queryable.ts';
import { missingSchemaGrant } from '../rights.ts';

/** Finds a lock that stops every claim and every writer, and that is still there a second later. */
export async function checkLocks(session: Queryable, names: Names): Promise<Note[]> {
  // The schema check reports this, and no name can be looked up until it is mended.
  if (await missingSchemaGrant(session, names)) return [];
  const find = async () =>
    (
      await session.query(
        `SELECT DISTINCT l.pid, l.virtualtransaction, a.usename FROM pg_locks l JOIN pg_stat_activity a USING (pid)
         WHERE l.relation IN (to_regclass($1), to_regclass($2)) AND a.datname = current_database() AND l.granted
           AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')`,
        [names.table, names.state],
      )
    ).rows;
  const first = new Set((await find()).map((row) => row.virtualtransaction));
  const lasting = first.size > 0 ? await sleep(1000).then(find) : [];
  return faultsOr(
    'nobody has locked the table',
    lasting
      .filter((row) => first.has(row.virtualtransaction))
      .map(({ pid, usename }) =>
        fail(`session ${pid} of role "${usename}" has locked the table`, `SELECT pg_terminate_backend(${pid});`),
      ),
  );
}
