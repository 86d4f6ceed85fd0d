// A row that is deleted in the transaction that inserts it is never visible. It leaves only two traces: the number
// that it drew from the sequence, and the server's statistics.
import type { Names } from '../names.ts';
import type { Queryable } from '../queryable.ts';

/** A session reports these within a second while it is busy, and within ten once it is idle. A crash resets them. */
export interface Counters {
  /** These three include what was rolled back. */
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
  /** The committed changes of all three kinds since the last ANALYZE. */
  readonly committed: number;
  readonly analyses: number;
  /** A TRUNCATE counts as no delete, but gives the table a new file. */
  readonly file: string;
}

/** A transaction sees the same figures for as long as it lasts. */
export async function readCounters(client: Queryable, { table }: Names): Promise<Counters> {
  const { rows } = await client.query(
    `SELECT pg_stat_get_tuples_inserted(t)::float8 AS inserted, pg_stat_get_tuples_updated(t)::float8 AS updated,
       pg_stat_get_tuples_deleted(t)::float8 AS deleted, pg_stat_get_mod_since_analyze(t)::float8 AS committed,
       (pg_stat_get_analyze_count(t) + pg_stat_get_autoanalyze_count(t))::float8 AS analyses,
       pg_relation_filenode(t)::text AS file
     FROM CAST($1::text AS regclass) t`,
    [table],
  );
  return rows[0] as Counters;
}

/** Undefined where an ANALYZE or a reset has destroyed the evidence. */
export function rolledBackBetween(before: Counters, after: Counters): number | undefined {
  const tried = ({ inserted, updated, deleted }: Counters): number => inserted + updated + deleted;
  if (after.analyses !== before.analyses || after.committed < before.committed) return undefined;
  return Math.max(0, tried(after) - tried(before) - (after.committed - before.committed));
}
