import type { Names } from '../names.ts';
import type { Definition } from './functions.ts';
import { backfillMark, captureNamesOf, triggersOf } from './names.ts';
import { contentOf, isOutbox, keyColumnsOf, versionOf } from './origin.ts';
import { ownFault } from './readers.ts';
import { late, literal } from './text.ts';

// A copy that the broker has confirmed is owed a cleanup for as long as it has its `source_key`. So the debt is as
// durable as the publication, and recording an outcome does nothing for it.

const confirmed = 'published_at IS NOT NULL AND skipped_at IS NULL';

/** Of a PUBLISHED copy. */
export const isOwed = `source_key IS NOT NULL AND ${confirmed}`;

const dueAt = 'coalesce(cleanup_at, published_at)';
const owed = `relay_status = 'PUBLISHED' AND ${isOwed}`;
const unsent = `source_key IS NOT NULL AND NOT (relay_status = 'PUBLISHED' AND ${confirmed})`;

/** Equal for equal events, and cheaper than all their content. */
const gist = (copy: string): string =>
  `hashtext(coalesce(${copy}captured_id, ${copy}payload, encode(${copy}payload_bytes, 'hex'), '') COLLATE "C")`;

/** The indexes that exist while cleanup is on, by the suffixes of their names. */
export const cleanupIndexes: Readonly<Record<string, string>> = {
  relay_owed: `(${dueAt}) WHERE ${owed}`,
  relay_unsent: `(${gist('')}) WHERE ${unsent}`,
};

/**
 * Finds the rows of the copies in `$1`. A key alone proves nothing, since it may have been used again. The row must be
 * the very version that was copied, or else still say the same as its copy, while no unsent copy does.
 */
function findRows(names: Names): string {
  const { map } = captureNamesOf(names).functions;
  const head = `
    SELECT coalesce(array_agg(part), '{}'), array_agg(place), array_agg(writer) FROM (
      SELECT DISTINCT found.* FROM ${names.table} c, LATERAL (
        SELECT r.tableoid AS part, r.ctid AS place, r.xmin::text AS writer FROM `;
  const tail = ` AND CASE WHEN ${versionOf('r')} = c.source_version THEN true
          ELSE (SELECT m.status = 'PENDING' AND ${contentOf('m')} = ${contentOf('c')} FROM ${map}(r.*, r.tableoid) m)
            AND NOT EXISTS (SELECT FROM ${names.table} e WHERE ${unsent} AND ${gist('e.')} = ${gist('c.')} AND ${contentOf('e')} = ${contentOf('c')})
          END OFFSET 0
      ) found WHERE c.event_id = ANY ($1)) distinct_rows`;
  // Each column is compared as its index does, whatever its type, and by the name that it has now.
  const sameKey = `(
    SELECT string_agg(format('r.%I OPERATOR(%s.%s) c.source_key[%s]::%s%s', a.attname, o.oprnamespace::regnamespace, o.oprname, k.n,
      format_type(a.atttypid, -1), ' COLLATE ' || nullif(a.attcollation, 0)::regcollation::text), ' AND ')
    FROM pg_opclass class, pg_amop m, pg_operator o, ${keyColumnsOf('v_source')}
      AND class.oid = k.class AND m.amopfamily = class.opcfamily AND m.amopstrategy = 3
      AND m.amoplefttype = class.opcintype AND m.amoprighttype = class.opcintype AND o.oid = m.amopopr)`;
  return `${literal(head)} || v_source::text || ' r WHERE ' || ${sameKey} || ${literal(tail)}`;
}

/** A trigger can raise any message, so none of the server's is passed on. */
const causeOfFailure = `CASE
  WHEN SQLSTATE IN ('23503', '23001') THEN format('the foreign key %I still refers to them', v_constraint)
  WHEN SQLSTATE IN ('55P03', '40P01') THEN 'another transaction keeps them locked'
  WHEN SQLSTATE = '${ownFault}' THEN 'a trigger or a rule calls the delete off'
  WHEN SQLSTATE = '42501' THEN format('role %I lacks a right, or row-level security applies to it', current_user)
  ELSE format('a trigger or a constraint refuses the delete (SQLSTATE %s)', SQLSTATE) END`;

const capturedTable = (names: Names): string => `(SELECT tgrelid FROM ${triggersOf(names)} AND tgparentid = 0 LIMIT 1)`;

// These two give why no row can be deleted, or NULL.

const unfit = (path: string, table: string): string => `CASE
    WHEN ${path} IS NULL THEN 'no migration has turned cleanup on'
    WHEN ${table} IS NULL THEN 'the table lacks the capture''s trigger'
    WHEN NOT EXISTS (SELECT FROM ${keyColumnsOf(table)}) THEN 'the table has no primary key'
    WHEN ${isOutbox(table)} THEN 'the table is now the outbox of another relay' END`;

const paused = (names: Names, table: string): string => `(
        SELECT 'another capture of the table has not finished its backfill' FROM pg_trigger
        WHERE tgrelid = ${table} AND tgname ~ '^outbox_relay_[0-9a-f]{12}$' AND tgname <> '${captureNamesOf(names).tag}'
          AND obj_description(tgfoid, 'pg_proc') = '${backfillMark}' LIMIT 1)`;

/** A query for what is in the cleanup's way. It deletes nothing, and needs no right but to read the relay's tables. */
export const cleanupProblem = (names: Names): string => `
  SELECT coalesce(${unfit('cleanup_path', 'captured')}, ${paused(names, 'captured')},
    (SELECT cleanup_error FROM ${names.table} WHERE ${owed} AND cleanup_error IS NOT NULL ORDER BY ${dueAt} DESC LIMIT 1)) AS problem
  FROM ${captureNamesOf(names).record}, coalesce(${capturedTable(names)}) captured`;

/**
 * Deletes the application's rows of the copies that are owed it, for about a tenth of a second. It says whether more are
 * due, and what is in the way. The relay's role needs no right to the application's table, only to this.
 *
 * It takes more rows at a time while that works, and fewer after a failure, down to the one that fails. That one is put
 * off for as long as it has waited, an hour at most. It gives up on a lock long before a writer would look for a deadlock.
 */
export function cleanFunction(names: Names, pinned: string): Definition {
  const { record } = captureNamesOf(names);
  const code = `
DECLARE
  v_until CONSTANT timestamptz := clock_timestamp() + interval '100ms';
  v_own_path CONSTANT text := current_setting('search_path');
  v_path CONSTANT text := (SELECT cleanup_path FROM ${record});
  v_source CONSTANT regclass := ${capturedTable(names)};
  v_find CONSTANT text := ${findRows(names)};
  v_size integer := 8; v_handled boolean := false; v_finding boolean;
  v_ids text[]; v_parts oid[]; v_places tid[]; v_writers text[]; v_count integer; v_constraint text;
BEGIN
  more := false;
  problem := ${unfit('v_path', 'v_source')};
  IF problem IS NOT NULL THEN
    RETURN;
  END IF;
  -- A deferred constraint would fail the whole transaction, and not the one row.
  SET CONSTRAINTS ALL IMMEDIATE;

  -- Beyond 64 subtransactions that have written, every snapshot on the server gets slower.
  FOR v_try IN 1..30 LOOP
    -- This lock keeps a replay from making the event unpublished again meanwhile.
    v_ids := ARRAY(SELECT event_id FROM ${names.table} WHERE ${owed} AND ${dueAt} <= now()
      ORDER BY ${dueAt} LIMIT v_size FOR NO KEY UPDATE SKIP LOCKED);
    more := cardinality(v_ids) > 0;
    EXIT WHEN NOT more OR v_handled AND clock_timestamp() > v_until;
    BEGIN
      v_finding := true;
      -- No other capture can be installed while this lock is held.
      EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', v_source);
      problem := ${paused(names, 'v_source')};
      IF problem IS NOT NULL THEN
        more := false;
        RETURN;
      END IF;
      EXECUTE v_find INTO v_parts, v_places, v_writers USING v_ids;
      v_finding := false;
      IF cardinality(v_parts) > 0 THEN
        -- The application's own triggers expect the usual path.
        PERFORM set_config('search_path', v_path, true);
        EXECUTE 'DELETE FROM ' OPERATOR(pg_catalog.||) v_source::text OPERATOR(pg_catalog.||) ' r
          USING ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2), pg_catalog.unnest($3)) f (part, place, writer)
          WHERE r.ctid = f.place AND r.tableoid = f.part AND r.xmin::text = f.writer' USING v_parts, v_places, v_writers;
        GET DIAGNOSTICS v_count = ROW_COUNT;
        PERFORM pg_catalog.set_config('search_path', v_own_path, true);
        IF v_count < cardinality(v_parts) THEN
          RAISE USING ERRCODE = '${ownFault}';
        END IF;
      END IF;
      UPDATE ${names.table} SET source_key = NULL, cleanup_at = NULL, cleanup_error = NULL WHERE event_id = ANY (v_ids);
      v_handled := true;
      v_size := least(v_size * 2, 512);
    EXCEPTION WHEN OTHERS THEN
      GET STACKED DIAGNOSTICS v_constraint = CONSTRAINT_NAME;
      v_size := greatest(cardinality(v_ids) / 4, 1);
      CONTINUE WHEN cardinality(v_ids) > 1;
      v_handled := true;
      UPDATE ${names.table} SET
        -- A key that the table's present one cannot hold names no row.
        source_key = CASE WHEN NOT (v_finding AND SQLSTATE LIKE '22%') THEN source_key END,
        cleanup_at = now() + least(greatest(now() - published_at, interval '1s'), CASE WHEN cleanup_at IS NULL THEN interval '1s' ELSE interval '1h' END),
        -- A first failure may be no more than a meeting with a writer.
        cleanup_error = CASE WHEN cleanup_at IS NOT NULL THEN ${causeOfFailure} END
      WHERE event_id = v_ids[1];
    END;
  END LOOP;

  problem := (SELECT cleanup_error FROM ${names.table} WHERE ${owed} AND ${dueAt} > now() AND cleanup_error IS NOT NULL
    ORDER BY ${dueAt} DESC LIMIT 1);
END`;
  return {
    name: 'clean',
    parameters: 'OUT more boolean, OUT problem text',
    returns: 'record',
    traits: `SECURITY DEFINER ${pinned} SET lock_timeout = '20ms' SET row_security = off SET enable_seqscan = off SET jit = off`,
    body: late`${code}`,
  };
}
