import { backfillPatienceMinutes } from '../../common/capture-faults.ts';
import type { Names } from '../names.ts';
import type { Definition } from './functions.ts';
import { unknownAggregate } from './held.ts';
import type { Mapping } from './mapping.ts';
import { backfillLock, captureNamesOf, functionsOf, triggersOf } from './names.ts';
import { digest, late, literal, textArray } from './text.ts';
import { triggersFor } from './triggers.ts';

// The record's `watched` holds what the catalog looked like at `watched_at`, and the gaps. A catalog row's `xmin` changes
// with every update, but not with a freeze or a VACUUM FULL. So it tells of a change that was undone before the next look.

/** Beyond these, the newest gap grows. */
const maxGaps = 10;

/** A look reads a partition from its start, with no row hidden, and plans alike for a relay and for a command. */
const lookSettings = [
  ...["lock_timeout = '2s'", 'synchronize_seqscans = off', 'row_security = off'],
  ...['jit = off', 'enable_seqscan = off', 'enable_hashjoin = on'],
];

const runByTrigger = (names: Names): string =>
  functionsOf(names, ['copy', 'map', 'keep', 'remap', 'field', 'headers', 'time', 'fail']);

/** SQL for a hash of what the trigger runs. */
export const codeOf = (names: Names): string =>
  `(SELECT ${digest("string_agg(concat(p.prosrc, p.prosecdef, p.proconfig), '' ORDER BY p.proname)")} FROM ${runByTrigger(names)})`;

/** SQL for a list of one finding. */
const finding = (cause: string, subject: string): string =>
  `jsonb_build_array(jsonb_build_object('cause', ${cause}, 'subject', (${subject})::text))`;

/** The table and its partitions, with the state of their triggers. Unlike pg_partition_tree, this takes no lock. */
function tree(names: Names): string {
  const [plain, partitioned] = [false, true].map((kind) => triggersFor(names, '', kind).length);
  return `
    WITH RECURSIVE tree (oid) AS (
      SELECT v_root WHERE v_root IS NOT NULL UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid
    ), ours AS (
      SELECT tgrelid, count(*) AS triggers, bool_and(tgenabled IN ('O', 'A')) AS enabled,
        bool_or(tgname = '${captureNamesOf(names).tag}' AND tgenabled = 'A') AS always,
        ${digest("string_agg(concat(oid, ':', xmin), ',' ORDER BY oid)")} AS stamp
      FROM ${triggersOf(names)} GROUP BY tgrelid
    )
    SELECT tree.oid, enabled, always, coalesce(stamp, '') AS stamp, coalesce(triggers, 0) >= (
      SELECT CASE relkind WHEN 'p' THEN ${partitioned} ELSE ${plain} END FROM pg_class WHERE oid = v_root) AS whole
    FROM tree LEFT JOIN ours ON tgrelid = tree.oid ORDER BY tree.oid <> v_root, tree.oid`;
}

/**
 * Judges a partition that is new since the last look. Its trigger is as old as its place in the table, and a row that is
 * older than the trigger was not copied. Such rows lie first, and none is older than the partition itself.
 */
const newPartition = (names: Names): string => `
      SELECT t.xmin AS xid, t.cmin::text::bigint AS command, a.xmin AS born, c.relkind, EXISTS (
        SELECT FROM pg_depend d WHERE d.classid = 'pg_trigger'::regclass AND d.objid = t.oid AND d.xmin = t.xmin) AS untouched
      INTO v_new FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = -1
      WHERE t.tgrelid = v_table.oid AND t.tgname = '${captureNamesOf(names).tag}';
      IF v_new.untouched IS NOT TRUE THEN
        v_changed := coalesce(v_changed, v_table.oid);
      ELSIF v_partitioned AND v_new.relkind = 'r' AND pg_relation_size(v_table.oid) > 0 THEN
        BEGIN
          EXECUTE format('SELECT EXISTS (SELECT FROM (SELECT xmin AS x, cmin AS c FROM ONLY %s LIMIT 1000) r WHERE
            (age(x) <= age($3) OR age($3) < 0) AND (age(x) NOT BETWEEN -1000000 AND age($1) OR x = $1 AND c::text::bigint < $2))',
            v_table.oid::regclass) INTO v_has_rows USING v_new.xid, v_new.command, v_new.born;
        EXCEPTION WHEN insufficient_privilege THEN
          v_has_rows := NOT v_new.born = v_new.xid;
        END;
        IF v_has_rows THEN
          v_past := v_past || ${finding("'attached'", 'v_table.oid::regclass')};
        END IF;
      END IF;`;

/** To detach a partition is routine, and misses nothing until a writer goes on with it. Then its last pages have newer rows. */
const formerPartitions = (names: Names): string => `
  FOR v_table IN
    SELECT c.oid, pg_stat_get_tuples_inserted(c.oid) AS inserts, coalesce(f.value ->> 'xid', c.xmin::text) AS xid, f.value -> 'inserts' AS former
    FROM jsonb_each(coalesce((v_old -> 'tables') || (v_old -> 'detached'), '{}')) f JOIN pg_class c ON c.oid = f.key::oid
    WHERE v_known AND v_partitioned AND c.relkind = 'r' AND NOT v_tables ? f.key AND NOT EXISTS (SELECT FROM ${triggersOf(names)} AND tgrelid = c.oid)
  LOOP
    v_has_rows := false;
    IF v_table.former IS DISTINCT FROM to_jsonb(v_table.inserts) THEN
      BEGIN
        EXECUTE format('SELECT EXISTS (SELECT FROM ONLY %s WHERE ctid >= $1 AND age(xmin) BETWEEN 0 AND age($2) - 1)', v_table.oid::regclass)
          INTO v_has_rows USING format('(%s,0)', greatest(0, pg_relation_size(v_table.oid) / current_setting('block_size')::int - 8))::tid, v_table.xid::xid;
      EXCEPTION WHEN insufficient_privilege THEN
        NULL;
      END;
    END IF;
    IF v_has_rows THEN
      v_past := v_past || ${finding("'detached'", 'v_table.oid::regclass')};
    ELSE
      v_detached := v_detached || jsonb_build_object(v_table.oid, jsonb_build_object('xid', v_table.xid, 'inserts', v_table.inserts));
    END IF;
  END LOOP;`;

/** Who writes as a replica by default. What a session sets for itself cannot be seen from another. */
const replicaWriter = (names: Names): string => `
    SELECT CASE setrole WHEN 0 THEN 'every role' ELSE 'role ' || setrole::regrole::text END FROM pg_db_role_setting
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND 'session_replication_role=replica' ILIKE ANY (setconfig)
      AND CASE setrole WHEN 0 THEN true ELSE has_any_column_privilege(setrole, v_root, 'INSERT') END
    UNION ALL
    SELECT 'every role' FROM pg_settings WHERE current_setting('session_replication_role') = 'replica'
      AND name = 'session_replication_role' AND source IN ('configuration file', 'command line')
    UNION ALL
    -- A subscription that also brings the copies misses nothing.
    SELECT 'a subscription' FROM pg_subscription_rel WHERE v_tables ? srrelid::text
      AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = ${literal(names.table)}::regclass)
    ORDER BY 1 LIMIT 1`;

/** `v_missing` keeps a gap open, and `v_past` makes one that is over. */
const updateGaps = `
  IF v_gaps -> -1 -> 'before' = 'null' THEN
    v_gap := v_gaps -> -1;
    v_gaps := v_gaps - -1;
  ELSE
    IF v_missing = '[]' AND v_changed IS NOT NULL THEN
      v_past := v_past || ${finding("'changed'", 'v_changed::regclass')};
    ELSIF v_missing = '[]' AND v_known AND v_old ->> 'made' IS DISTINCT FROM v_made THEN
      v_past := v_past || ${finding("'replaced'", 'v_source')};
    END IF;
    IF v_missing || v_past <> '[]' THEN
      v_last := v_last + 1;
      v_gap := jsonb_build_object('after', v_record.watched_at, 'causes', '[]'::jsonb);
      IF jsonb_array_length(v_gaps) >= ${maxGaps} THEN
        v_gap := v_gaps -> -1;
        v_gaps := v_gaps - -1;
      END IF;
      v_gap := v_gap || jsonb_build_object('id', v_last);
    END IF;
  END IF;
  IF v_gap IS NOT NULL THEN
    v_gaps := v_gaps || jsonb_build_array(v_gap || jsonb_build_object(
      'before', CASE WHEN v_missing = '[]' THEN clock_timestamp() END,
      'causes', (SELECT jsonb_agg(DISTINCT c) FROM jsonb_array_elements((v_gap -> 'causes') || v_missing || v_past) c)));
  END IF;`;

/**
 * Gives the faults, and what `watched` should now be. It writes nothing, and sees the catalog at one moment.
 * With `p_installed` it takes the functions and triggers that it finds for the right ones.
 */
function look(names: Names, mapping: Mapping, pinned: string): Definition {
  const { record } = captureNamesOf(names);
  const named = mapping.uses.filter((use) => !use.byDefault).map((use) => use.column);
  const code = `
  v_record record; v_table record; v_new record; v_old jsonb; v_gaps jsonb; v_gap jsonb; v_last integer; v_known boolean;
  v_source text; v_root oid; v_changed oid; v_has_rows boolean; v_subject text; v_backfilled bigint;
  v_always boolean := true;
  v_tables jsonb := '{}'; v_detached jsonb := '{}';
  v_faults jsonb := '[]'; v_missing jsonb := '[]'; v_past jsonb := '[]';
  -- A restore or an upgrade makes every catalog row anew, this one included. Nothing else touches it.
  v_epoch CONSTANT text := (SELECT concat(oid, ':', xmin) FROM pg_constraint
    WHERE conrelid = ${literal(record)}::regclass AND contype = 'c' ORDER BY oid LIMIT 1);
  v_code CONSTANT text := ${codeOf(names)};
  -- A GRANT updates a function's own row too. Only CREATE OR REPLACE writes its dependencies again.
  v_made CONSTANT text := (SELECT ${digest("string_agg(concat(objid, ':', xmin), ',' ORDER BY objid)")} FROM pg_depend
    WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_namespace'::regclass
      AND objid = ANY (ARRAY(SELECT p.oid FROM ${runByTrigger(names)})));
BEGIN
  SELECT * INTO v_record FROM ${record};
  IF NOT FOUND THEN
    RETURN NULL;
  END IF;
  v_old := v_record.watched || CASE WHEN p_installed THEN jsonb_build_object('code', v_code) ELSE '{}' END;
  v_gaps := coalesce(v_old -> 'gaps', '[]');
  v_last := coalesce((v_old ->> 'last')::integer, 0);
  v_known := (NOT p_installed AND v_old ->> 'epoch' = v_epoch) IS TRUE;

  v_source := format('%I.%I', v_record.source_schema, v_record.source_table);
  SELECT c.oid INTO v_root FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = v_record.source_schema AND c.relname = v_record.source_table AND c.relkind IN ('r', 'p');
  IF v_root IS NULL THEN
    SELECT tgrelid INTO v_root FROM ${triggersOf(names)} AND tgparentid = 0 ORDER BY oid DESC LIMIT 1;
    IF FOUND THEN
      v_faults := ${finding("'renamed'", 'v_root::regclass')};
    ELSE
      v_missing := ${finding("'gone'", 'v_source')};
    END IF;
  END IF;

  FOR v_table IN ${tree(names)}
  LOOP
    v_tables := v_tables || jsonb_build_object(v_table.oid, v_table.stamp);
    v_always := v_always AND v_table.always IS TRUE;
    IF NOT (v_table.whole AND v_table.enabled) THEN
      -- What is wrong with a table is usually wrong with its partitions too, so only the first is named.
      IF v_missing = '[]' THEN
        v_missing := ${finding("CASE WHEN v_table.whole THEN 'disabled' ELSE 'missing' END", 'v_table.oid::regclass')};
      END IF;
    ELSIF NOT v_known OR v_old -> 'tables' ->> v_table.oid::text = v_table.stamp THEN
      NULL;
    ELSIF v_old -> 'tables' ? v_table.oid::text OR v_table.oid = v_root THEN
      v_changed := coalesce(v_changed, v_table.oid);
    ELSE${newPartition(names)}
    END IF;
  END LOOP;
${formerPartitions(names)}

  IF v_old ->> 'code' IS DISTINCT FROM v_code THEN
    v_missing := v_missing || ${finding("'function'", 'v_source')};
  END IF;
  IF NOT v_always THEN
    v_subject := (${replicaWriter(names)});
    IF v_subject IS NOT NULL THEN
      v_missing := v_missing || ${finding("'replica'", 'v_subject')};
    END IF;
  END IF;
${updateGaps}

  SELECT string_agg(DISTINCT quote_ident(name), ', ') INTO v_subject
  FROM unnest(${textArray(named)} || ARRAY(SELECT jsonb_object_keys(v_record.defaults))) name
  WHERE v_root IS NOT NULL AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = v_root AND attname = name::name);
  IF v_subject IS NOT NULL THEN
    v_faults := v_faults || ${finding("'column'", 'v_subject')};
  END IF;
  -- Without OFFSET the planner might walk the whole backlog in its order.
  SELECT event_id INTO v_subject FROM (
    SELECT event_id, relay_seq FROM ${names.table}
    WHERE (aggregate_id::text COLLATE "C") = ${unknownAggregate} AND relay_status <> 'PUBLISHED' AND unmapped IS NOT NULL OFFSET 0
  ) kept ORDER BY relay_seq LIMIT 1;
  IF FOUND THEN
    v_faults := v_faults || ${finding("'held'", 'v_subject')};
  ELSIF v_record.backfilling THEN
    IF NOT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
        WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = ${backfillLock(names)}) THEN
      v_faults := v_faults || ${finding("'interrupted'", 'v_record.backfilled')};
    ELSIF v_record.backfilled_at < clock_timestamp() - interval '${backfillPatienceMinutes} minutes' THEN
      v_faults := v_faults || ${finding("'stuck'", 'v_record.backfilled')};
    ELSE
      v_backfilled := v_record.backfilled;
    END IF;
  ELSIF v_record.mending THEN
    v_faults := v_faults || ${finding("'mending'", 'v_source')};
  END IF;

  RETURN jsonb_build_object('source', v_source, 'backfilled', v_backfilled, 'faults', v_missing || v_faults, 'watched', jsonb_build_object(
    'epoch', v_epoch, 'code', v_old -> 'code', 'made', v_made, 'tables', v_tables, 'detached', v_detached, 'gaps', v_gaps, 'last', v_last));
END`;
  return {
    name: 'look',
    parameters: 'p_installed boolean',
    returns: 'jsonb',
    traits: `STABLE SECURITY DEFINER ${pinned} ${lookSettings.map((setting) => `SET ${setting}`).join(' ')}`,
    body: late`
DECLARE
  -- Only the look of a table that was installed as partitioned runs as a role that may safely read the application's tables.
  v_partitioned CONSTANT boolean := ${{ yields: "(v_class.relkind = 'p')::text" }};${code}`,
  };
}

/** Looks, forgets those of the given gaps that are over, and records the rest. While nothing changes it writes once a minute. */
function watch(names: Names, pinned: string): Definition {
  const { record, functions } = captureNamesOf(names);
  return {
    name: 'watch',
    parameters: 'p_acknowledged integer[]',
    returns: 'jsonb',
    traits: `SECURITY DEFINER ${pinned}`,
    body: late`
DECLARE
  v_began CONSTANT timestamptz := clock_timestamp();
  v jsonb := ${functions.look}(false);
BEGIN
  IF p_acknowledged = '{}' AND EXISTS (SELECT FROM ${record} WHERE watched = v -> 'watched' AND watched_at > v_began - interval '1 minute') THEN
    RETURN v;
  END IF;
  -- A migration holds this row from its own look until it commits.
  PERFORM FROM ${record} FOR UPDATE;
  v := ${functions.look}(false);
  v := jsonb_set(v, '{watched,gaps}', (
    SELECT coalesce(jsonb_agg(gap ORDER BY n), '[]') FROM jsonb_array_elements(v #> '{watched,gaps}') WITH ORDINALITY g (gap, n)
    WHERE gap -> 'before' = 'null' OR (gap ->> 'id')::integer <> ALL (p_acknowledged)));
  UPDATE ${record} SET watched = v -> 'watched', watched_at = v_began;
  RETURN v;
END`,
  };
}

export const watchFunctions = (names: Names, mapping: Mapping, pinned: string): Definition[] => [
  look(names, mapping, pinned),
  watch(names, pinned),
];

/** For the install, which looks before it changes the functions and the triggers, and again when it has. */
export function recordLook(names: Names, installed: boolean): string {
  const { record, functions } = captureNamesOf(names);
  return `PERFORM FROM ${record} FOR UPDATE;
  UPDATE ${record} SET watched = ${functions.look}(${installed}) -> 'watched', watched_at = clock_timestamp();`;
}
