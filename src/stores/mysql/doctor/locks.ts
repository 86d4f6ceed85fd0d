import type { Note } from '../../../outbox/check.ts';
import { fail, faultsOr, ok, warn } from '../../../outbox/notes.ts';
import { isAbsent, isDenied, unless } from '../assumptions/catalog.ts';
import { describeHolder, findHolders, type Holder, isLockedOut } from '../lock-holders.ts';
import type { Names } from '../names.ts';
import { refusesWrites } from '../rights.ts';
import type { Queryable } from '../server.ts';

/** Finds a lock that stops every claim and every writer for a second, by waiting for it. That needs no right. */
export async function checkLocks(session: Queryable, names: Names): Promise<Note[]> {
  const isOtherFault = (error: unknown): boolean => isAbsent(error) || isDenied(error) || refusesWrites(error);
  try {
    await session.query('SET SESSION lock_wait_timeout = 1');
    for (const table of [names.table, names.state]) {
      for (const lock of ['', 'FOR UPDATE']) {
        await session.query(`SELECT 1 FROM ${table} WHERE false ${lock}`).catch(unless(isOtherFault));
      }
    }
    return [ok('nobody has locked the table')];
  } catch (error) {
    if (!isLockedOut(error)) throw error;
  } finally {
    await session.query('SET SESSION lock_wait_timeout = 5');
  }
  const holders = await findHolders(session, names, 'blocking');
  if (holders.length > 0)
    return holders.map((holder) => fail(`${describeHolder(holder)} has locked the table`, `KILL ${holder.id};`));
  return [
    fail(
      'the table is locked, or an ALTER waits for it, and this user cannot see by whom',
      'look in SHOW PROCESSLIST for a waiting ALTER, a backup or a session under LOCK TABLES, and end it. To name it, doctor ' +
        'needs SELECT on performance_schema, or on MariaDB the plugin metadata_lock_info',
    ),
  ];
}

/** Old row versions beyond these make each read of the indexes slow. */
const maxHistory = 1_000_000;

/** Whatever keeps InnoDB from removing the index entries of events that are long published. It is server-wide. */
export async function checkTransactions(session: Queryable, maxAgeMs: number): Promise<Note[]> {
  // MySQL gives the start in its host's zone, and MariaDB may too, whatever the session's is.
  const started = "CONVERT_TZ(t.trx_started, 'SYSTEM', '+00:00')";
  const old = await session
    .query<Holder & { seconds: number }>(
      `SELECT t.trx_mysql_thread_id AS id, p.user AS user, TIMESTAMPDIFF(SECOND, ${started}, UTC_TIMESTAMP()) AS seconds
       FROM information_schema.innodb_trx t LEFT JOIN information_schema.processlist p ON p.id = t.trx_mysql_thread_id
       WHERE t.trx_mysql_thread_id <> CONNECTION_ID()
         AND ${started} < UTC_TIMESTAMP(6) - INTERVAL ${Math.round(maxAgeMs * 1000)} MICROSECOND
       ORDER BY t.trx_started LIMIT 5`,
    )
    .catch(unless(isDenied));
  if (!old) return [ok('not checked: old transactions and purge lag show only to a user with the right PROCESS')];
  const [history] = await session.query<{ length: number }>(
    "SELECT count AS length FROM information_schema.innodb_metrics WHERE name = 'trx_rseg_history_len'",
  );
  const length = history?.length ?? 0;
  return faultsOr(`no old transaction holds back the purge, which has ${length} transactions to go`, [
    ...old.map(({ seconds, ...holder }) => {
      const harm = `has been open for ${seconds} s, which holds back the purge and slows every claim`;
      return holder.id === 0
        ? warn(
            `a prepared transaction ${harm}`,
            'XA RECOVER; -- then XA COMMIT or XA ROLLBACK, as its coordinator decided',
          )
        : warn(`the transaction of ${describeHolder(holder)} ${harm}`, `KILL ${holder.id};`);
    }),
    length > maxHistory &&
      warn(
        `the purge is ${length} transactions behind, so each claim steps over old row versions`,
        'end the oldest transactions and long queries or, if there are none, raise innodb_purge_threads',
      ),
  ]);
}
