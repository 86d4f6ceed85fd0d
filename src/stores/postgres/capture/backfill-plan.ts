import pg from 'pg';
import { conditionsSql } from './mapping.ts';
import { captureNamesOf } from './names.ts';
import { contentOf, isOutbox, keyColumnsOf, keyOf, versionOf } from './origin.ts';
import { sourceOf, type Wanted } from './preflight.ts';
import { type Late, late, literal } from './text.ts';

/** The numbers that are set aside for backfilled rows, above the record's `backfill_after`. */
export const reservedNumbers = 2 ** 32;

/** Whether the row `r` was written after the snapshot `$2`. */
const isTouched =
  '(age(r.xmin) <= age(pg_snapshot_xmax($2)::xid) OR r.xmin = ANY (ARRAY(SELECT pg_snapshot_xip($2)::xid)))';

/** Rows that `orderBy` leaves equal go by a number that counts inserts, if there is one, and then as they are stored. */
function orderOf({ capture }: Wanted): Late {
  const named = (capture.backfill?.orderBy ?? []).map((column) => `r.${pg.escapeIdentifier(column)}, `);
  const counter = {
    yields: `CASE WHEN ${isOutbox('v_source')} THEN 'r.relay_seq, ' ELSE (
      SELECT coalesce(string_agg(format('r.%I, ', a.attname), '' ORDER BY k.n), '') FROM ${keyColumnsOf('v_source')}
        AND a.atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)) END`,
  };
  return late`${named.join('')}${counter}r.tableoid, r.ctid`;
}

/** Whether the row `r` is an event that the old poller has left. */
export const waits = ({ capture, mapping }: Wanted): string =>
  `(${conditionsSql(capture.backfill?.where)} AND ${mapping.filter})`;

/**
 * Yields the query for the rows to backfill, in order: those that wait, less those that the trigger has copied. No
 * claim is made meanwhile, so every copy is still there, and one snapshot sees a new row and its copy together.
 *
 * A row is the one that a copy was made of if it has its version, or else its key. A row that has been updated and has
 * no key, or a new one, is told by its content, one row for each copy that is left over. That is never tried on a row
 * which nothing has touched since the trigger went in, so a twin that came and went cannot stand for it.
 *
 * Its parameters are the record's `backfill_after` and `backfill_snapshot`. It reads `v_source`.
 */
export function planOf(wanted: Wanted): Late {
  const { names, capture } = wanted;
  const source = sourceOf(capture);
  const key = { yields: keyOf('v_source') };
  const order = orderOf(wanted);
  const last = `$1 + ${reservedNumbers}`;
  // On an outbox of ours, the time of the next attempt is then another relay's backoff, and no schedule.
  const tried = {
    yields: `CASE WHEN ${isOutbox('v_source')} THEN ${literal("r.status::text <> 'PENDING'")} ELSE 'false' END`,
  };
  const uncopied = late`NOT EXISTS (SELECT FROM copies c WHERE c.source_version = ${versionOf('r')})
      AND NOT EXISTS (SELECT FROM copies c WHERE c.new AND c.source_key = ${key})`;
  return late`
    WITH copies AS MATERIALIZED (
      -- Those that are not new are left from an earlier capture of the table.
      SELECT event_id, source_version, source_key, relay_seq > ${last} AS new FROM ${names.table}
      WHERE source_version IS NOT NULL AND (relay_seq <= $1 OR relay_seq > ${last})
    ), touched AS MATERIALIZED (
      SELECT ${versionOf('r')} AS version, ${key} AS key FROM ${source} r WHERE ${isTouched}
    ), spare AS MATERIALIZED (
      SELECT ${contentOf('e')} AS content, count(*) AS copies FROM copies c JOIN ${names.table} e USING (event_id)
      WHERE c.new AND NOT EXISTS (SELECT FROM touched t WHERE t.version = c.source_version)
        AND NOT EXISTS (SELECT FROM touched t WHERE t.key = c.source_key)
      GROUP BY 1
    ), unknown AS MATERIALIZED (
      SELECT version, waits, place, ${contentOf('(copy)')} AS content FROM (
        SELECT ${versionOf('r')} AS version, ${waits(wanted)} AS waits, row_number() OVER (ORDER BY ${order}) AS place,
          ${captureNamesOf(names).functions.map}(r.*, r.tableoid) AS copy
        FROM ${source} r WHERE EXISTS (SELECT FROM spare) AND ${isTouched} AND ${uncopied} OFFSET 0
      ) mapped
    ), twins AS MATERIALIZED (
      -- Of equal rows, one that no longer waits is taken for the copied one first, so that a doubt loses nothing.
      SELECT version FROM (
        SELECT version, content, row_number() OVER (PARTITION BY content ORDER BY waits, place DESC) AS n FROM unknown
      ) ranked JOIN spare USING (content) WHERE n <= copies
    )
    SELECT r.*::${source} AS content, r.tableoid AS part, ${versionOf('r')} AS version, ${tried} AS tried FROM ${source} r
    WHERE ${waits(wanted)} AND ${uncopied} AND NOT EXISTS (SELECT FROM twins t WHERE t.version = ${versionOf('r')})
    ORDER BY ${order}`;
}
