import pg from 'pg';
import { trailNamesOf } from './backfill-trail.ts';
import { conditionsSql } from './mapping.ts';
import { isOutbox, keyColumnsOf, versionOf } from './origin.ts';
import { sourceOf, type Wanted } from './preflight.ts';
import { type Late, late, literal } from './text.ts';

/** The numbers that are set aside for backfilled rows, above the record's `backfill_after`. */
export const reservedNumbers = 2 ** 32;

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
 * Its parameter is the record's `backfill_after`. It reads `v_source`.
 */
export function planOf(wanted: Wanted): Late {
  const { names, capture } = wanted;
  const source = sourceOf(capture);
  const { trail, print } = trailNamesOf(names);
  // On an outbox of ours, the time of the next attempt is then another relay's backoff, and no schedule.
  const tried = {
    yields: `CASE WHEN ${isOutbox('v_source')} THEN ${literal("r.status::text <> 'PENDING'")} ELSE 'false' END`,
  };
  return late`
    WITH copies AS MATERIALIZED (
      -- Those before the reserved numbers are left from an earlier capture of the table.
      SELECT source_version AS origin FROM ${names.table}
      WHERE source_version IS NOT NULL AND (relay_seq <= $1 OR relay_seq > $1 + ${String(reservedNumbers)})
    ), strays AS MATERIALIZED (
      -- If there are fewer rows than entries, as after a TRUNCATE, the rows are taken for old ones.
      SELECT origin, part::oid, print, row_number() OVER (PARTITION BY part, print ORDER BY inserted) AS n
      FROM ${trail} WHERE file <> pg_relation_filenode(part)
    ), rewritten AS MATERIALIZED (
      SELECT version, part, print, row_number() OVER (PARTITION BY part, print ORDER BY place DESC) AS n FROM (
        SELECT ${versionOf('r')} AS version, r.tableoid AS part, r.ctid AS place, ${print}(r.*) AS print FROM ${source} r
        WHERE EXISTS (SELECT FROM strays) AND NOT EXISTS (SELECT FROM ${trail} t WHERE t.version = ${versionOf('r')}) OFFSET 0
      ) printed
    ), copied (version) AS MATERIALIZED (
      SELECT origin FROM copies
      UNION ALL SELECT version FROM ${trail} JOIN copies USING (origin)
      UNION ALL SELECT version FROM rewritten JOIN strays USING (part, print, n) JOIN copies USING (origin)
    )
    SELECT r.*::${source} AS content, r.tableoid AS part, ${versionOf('r')} AS version, ${tried} AS tried FROM ${source} r
    WHERE ${waits(wanted)} AND NOT EXISTS (SELECT FROM copied c WHERE c.version = ${versionOf('r')})
    ORDER BY ${orderOf(wanted)}`;
}
