-- Refuses a database or a table that the relay cannot work with. It changes nothing and blocks no writer.

-- step: check the database
DO $sql$
DECLARE
  v_taken text;
BEGIN
  IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format('PostgreSQL %s is too old: use 14 or later', current_setting('server_version'));
  END IF;

  -- A renamed table keeps the names of its indexes, and IF NOT EXISTS would take them for ours.
  SELECT string_agg(c.oid::regclass::text, ', ' ORDER BY c.relname) INTO v_taken
  FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
  WHERE c.relnamespace = to_regnamespace({{'schema'}}) AND c.relname = ANY ({{index_names}})
    AND (i.indrelid = to_regclass({{'table'}})) IS NOT TRUE;
  IF v_taken IS NOT NULL THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format('%s needs index names that are taken: rename or drop %s', {{'table'}}, v_taken);
  END IF;

  IF to_regclass({{'state'}}) IS NOT NULL AND to_regclass({{'table'}}) IS NOT NULL THEN
    IF EXISTS (SELECT FROM {{state}} s WHERE s.ordering <> {{'ordering'}}) THEN
      RAISE USING ERRCODE = 'OR001', MESSAGE = format('%s was migrated for ordering %s, but spec.ordering is %s',
        {{'table'}}, (SELECT s.ordering FROM {{state}} s), {{'ordering'}});
    END IF;
  END IF;
END
$sql$;

-- step: check the shape of an existing table
DO $sql$
DECLARE
  v_table CONSTANT regclass := to_regclass({{'table'}});
  v_text CONSTANT regtype[] := '{text,varchar}';
  v_integer CONSTANT regtype[] := '{smallint,integer,bigint}';
  v_time CONSTANT regtype[] := '{timestamptz}';
  v_id CONSTANT regtype[] := v_text || '{uuid}'::regtype[];
  v_json CONSTANT regtype[] := v_text || '{json,jsonb}'::regtype[];
  v_class pg_class;
  v_column record;
  v_check record;
  v_list text;
  v_canonical text[] := '{}';
  v_absent text[] := '{}';
  v_faults text[] := '{}';
BEGIN
  IF v_table IS NULL OR EXISTS (
    SELECT FROM pg_attrdef a JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid
    WHERE a.adrelid = v_table AND d.refclassid = 'pg_class'::regclass AND d.refobjid = to_regclass({{'sequence'}})
  ) THEN
    RETURN; -- Nothing to adopt, or ours already.
  END IF;

  SELECT * INTO v_class FROM pg_class WHERE oid = v_table;
  v_faults := array_remove(ARRAY[
    CASE WHEN v_class.relkind = 'p' OR v_class.relispartition THEN 'it is partitioned, and the relay needs a plain table'
         WHEN v_class.relkind <> 'r' THEN 'it is not a table'
         WHEN EXISTS (SELECT FROM pg_inherits WHERE v_table IN (inhrelid, inhparent))
           THEN 'it takes part in table inheritance, and the relay needs a plain table' END,
    CASE WHEN v_class.relpersistence <> 'p' THEN format('it is unlogged, so a crash would empty it: ALTER TABLE %s SET LOGGED', v_table) END,
    CASE WHEN NOT pg_has_role(v_class.relowner, 'USAGE') THEN format(
      'role %I does not own it: connect as %s, through database.migrationUrlSecretRef', current_user, v_class.relowner::regrole) END,
    CASE WHEN row_security_active(v_table) THEN format('row-level security would hide rows from role %I', current_user) END,
    CASE WHEN EXISTS (SELECT FROM pg_rewrite WHERE ev_class = v_table AND ev_type = '2')
      THEN 'a rule rewrites its updates: drop the rule' END
  ], NULL);

  FOR v_column IN
    SELECT w.*, a.attnum, a.atttypid, a.attnotnull, a.atthasdef, a.attgenerated,
           format_type(a.atttypid, a.atttypmod) AS declared,
           CASE WHEN a.atttypid = 'varchar'::regtype AND a.atttypmod > 0 THEN a.atttypmod - 4 END AS width
    FROM (VALUES
      ('event_id', 'needed', v_id), ('aggregate_id', 'needed', v_id || v_integer), ('event_type', 'needed', v_text),
      ('payload', 'needed', v_json), ('occurred_at', 'needed', v_time), ('correlation_id', 'needed', v_id),
      ('idempotency_key', 'needed', v_id), ('status', 'needed', v_text), ('attempt_count', 'needed', v_integer),
      ('next_attempt_at', 'needed', v_time),
      {{canonical_adoptable_types}},
      ('causation_id', 'canonical', v_id),
      -- Many outboxes have these three already, with our meaning.
      ('headers', 'shared', v_json), ('last_error', 'shared', v_text), ('published_at', 'shared', v_time),
      ('relay_seq', 'ours', NULL), ('inserted_at', 'ours', NULL), ('claim_token', 'ours', NULL),
      ('outage_at', 'ours', NULL), ('replay_count', 'ours', NULL), ('skipped_at', 'ours', NULL),
      ('skipped_by', 'ours', NULL), ('skip_reason', 'ours', NULL), ('relay_status', 'ours', NULL),
      ('relay_due_at', 'ours', NULL)
    ) w (name, kind, types)
    LEFT JOIN pg_attribute a ON a.attrelid = v_table AND a.attname = w.name AND NOT a.attisdropped
  LOOP
    IF v_column.attnum IS NULL THEN
      IF v_column.kind = 'needed' THEN
        v_faults := v_faults || format('column %s is missing', v_column.name);
      ELSIF v_column.kind = 'canonical' AND v_column.name <> 'causation_id' THEN
        v_absent := v_absent || v_column.name;
      END IF;
      CONTINUE;
    END IF;
    IF v_column.kind = 'canonical' THEN
      v_canonical := v_canonical || v_column.name;
    END IF;

    IF v_column.kind = 'ours' THEN
      v_faults := v_faults || format('column %s has a name that the relay needs for itself: rename it', v_column.name);
    ELSIF v_column.atttypid::regtype <> ALL (v_column.types) THEN
      v_faults := v_faults || format('column %s is %s, and must be %s',
        v_column.name, v_column.declared, array_to_string(v_column.types, ' or '));
    ELSIF v_column.name = 'status' AND v_column.width < 9 THEN
      v_faults := v_faults || format('column status is %s, too narrow for IN_FLIGHT', v_column.declared);
    ELSIF v_column.name IN ('status', 'attempt_count', 'next_attempt_at') AND v_column.attgenerated <> '' THEN
      v_faults := v_faults || format('column %s is generated, and the relay must write it', v_column.name);
    ELSIF v_column.name IN ('last_error', 'published_at') AND v_column.attnotnull
       OR v_column.name = 'published_at' AND v_column.atthasdef THEN
      v_faults := v_faults || format('column %s is NOT NULL or has a default, so it does not mean what the relay means by it: rename it', v_column.name);
    ELSIF v_column.name = 'event_id' AND NOT EXISTS (
      SELECT FROM pg_index
      WHERE indrelid = v_table AND indisunique AND indisvalid AND indnkeyatts = 1 AND indkey[0] = v_column.attnum AND indpred IS NULL
    ) THEN
      v_faults := v_faults || 'column event_id is not the primary key, and has no unique index'::text;
    END IF;

    IF v_column.name = 'event_id' AND v_column.width < 96 OR v_column.name = 'correlation_id' AND v_column.width < 128
       OR v_column.name = 'last_error' AND v_column.width IS NOT NULL THEN
      -- PostgreSQL widens a column under none of the first kinds. Under the others it does, but it reads the
      -- whole table while writers wait, which only a small table can afford.
      SELECT string_agg(DISTINCT coalesce(pg_describe_object('pg_class'::regclass, r.ev_class, 0),
                                          pg_describe_object(d.classid, d.objid, d.objsubid)), ', ') INTO v_list
      FROM pg_depend d
      LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.ev_type = '1'
      WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = v_table AND d.refobjsubid = v_column.attnum AND (
        d.classid = ANY ('{pg_rewrite,pg_policy,pg_trigger,pg_proc,pg_publication_rel}'::regclass[])
        OR d.classid = 'pg_attrdef'::regclass AND d.deptype = 'n'
        OR d.classid = 'pg_class'::regclass AND d.objid = v_table
        OR pg_relation_size(v_table) > 8 * 1024 * 1024 AND (
          d.classid = 'pg_constraint'::regclass
            AND d.objid IN (SELECT oid FROM pg_constraint WHERE contype = 'c' AND convalidated)
          OR d.classid = 'pg_class'::regclass
            AND d.objid IN (SELECT indexrelid FROM pg_index WHERE indpred IS NOT NULL OR indexprs IS NOT NULL OR NOT indisvalid)));
      IF v_list IS NOT NULL THEN
        v_faults := v_faults || format('column %s must be widened, but %s depends on it: drop that, migrate, and create it again',
          v_column.name, v_list);
      END IF;
    END IF;

    IF v_column.name = 'status' AND v_column.atttypid::regtype = ANY (v_text) THEN
      FOR v_check IN
        SELECT conname, pg_get_expr(conbin, conrelid) AS test FROM pg_constraint
        WHERE conrelid = v_table AND contype = 'c' AND conkey = ARRAY[v_column.attnum]
      LOOP
        EXECUTE format('SELECT string_agg(status, '', '') FROM unnest($1) status WHERE NOT (%s)', v_check.test)
          INTO v_list USING ARRAY['PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD'];
        IF v_list IS NOT NULL THEN
          v_faults := v_faults || format('constraint %I forbids the status %s', v_check.conname, v_list);
        END IF;
      END LOOP;
    END IF;
  END LOOP;

  -- The all-or-none constraint would fail the application's next insert.
  IF cardinality(v_canonical) > 0 AND cardinality(v_absent) > 0 THEN
    v_faults := v_faults || CASE WHEN cardinality(v_canonical) < cardinality(v_absent)
      THEN format('column %s has the name of a canonical column, without the others: rename it', array_to_string(v_canonical, ', '))
      ELSE format('the canonical columns lack %s', array_to_string(v_absent, ', ')) END;
  END IF;

  IF cardinality(v_faults) > 0 THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format(
      '%s cannot be adopted: %s. To relay it as it is, use spec.capture: `outbox-relay init` prints the manifest',
      {{'table'}}, array_to_string(v_faults, '; '));
  END IF;
END
$sql$;

-- step: check the rows of an existing table
DO $sql$
DECLARE
  v_table CONSTANT regclass := to_regclass({{'table'}});
  v_columns CONSTANT name[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = v_table AND NOT attisdropped);
  v_first CONSTANT boolean := 'relay_seq' <> ALL (v_columns);
  v_rule record;
  v_ids text[];
  v_faults text[] := '{}';
BEGIN
  IF v_table IS NULL OR NOT v_first AND NOT EXISTS (
    SELECT FROM pg_constraint WHERE conrelid = v_table AND conname = ANY ({{constraint_names}}) AND NOT convalidated
  ) THEN
    RETURN;
  END IF;

  -- History counts too: it shows what the application writes, and our constraints would fail its next such write.
  FOR v_rule IN
    SELECT * FROM (VALUES
      (true, 'have a status other than PENDING, IN_FLIGHT, PUBLISHED, FAILED and DEAD',
       $rule$ (status IN ('PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD')) IS NOT TRUE $rule$),
      (true, 'have a NULL event_id, aggregate_id, event_type or occurred_at',
       'event_id IS NULL OR aggregate_id IS NULL OR event_type IS NULL OR occurred_at IS NULL'),
      ('contract_id' = ANY (v_columns), 'are corrupt, with only some of the canonical columns filled',
       'num_nonnulls({{canonical_columns}}) NOT IN (0, {{canonical_count}})'),
      ('causation_id' = ANY (v_columns), 'are corrupt, with a causation_id but no other canonical column',
       'causation_id IS NOT NULL AND contract_id IS NULL'),
      (v_first, 'are unpublished and have an aggregate_id too long for an index',
       $rule$ status <> 'PUBLISHED' AND pg_column_size(aggregate_id) > 2670 $rule$),
      (v_first AND 'headers' = ANY (v_columns), 'hold something other than a JSON object in column headers',
       $rule$ headers::text !~ '^[[:space:]]*([{]|null)' $rule$),
      (v_first AND 'published_at' = ANY (v_columns), 'are unpublished but have a value in column published_at',
       $rule$ status <> 'PUBLISHED' AND published_at IS NOT NULL $rule$)
    ) r (applies, fault, test) WHERE applies
    -- A constraint that was added NOT VALID is checked when a row is updated, as each waiting row is about to be.
    UNION ALL
    SELECT true, format('are unpublished and break constraint %I, so they cannot be updated', conname),
           format($rule$ status <> 'PUBLISHED' AND NOT (%s) $rule$, pg_get_expr(conbin, conrelid))
    FROM pg_constraint WHERE v_first AND conrelid = v_table AND contype = 'c' AND NOT convalidated
      -- Only PostgreSQL 18 and later have this column.
      AND coalesce((to_jsonb(pg_constraint) ->> 'conenforced')::boolean, true)
  LOOP
    EXECUTE format('SELECT ARRAY(SELECT quote_nullable(left(event_id::text, 96)) FROM %s WHERE %s LIMIT 6)', v_table, v_rule.test) INTO v_ids;
    IF cardinality(v_ids) > 0 THEN
      v_faults := v_faults || format('rows %s (event_id %s%s)',
        v_rule.fault, array_to_string(v_ids[1:5], ', '), CASE WHEN cardinality(v_ids) > 5 THEN ' and more' END);
    END IF;
  END LOOP;

  IF cardinality(v_faults) > 0 THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format(
      '%s cannot be adopted: %s. To relay it as it is, use spec.capture: `outbox-relay init` prints the manifest',
      {{'table'}}, array_to_string(v_faults, '; '));
  END IF;
END
$sql$;

-- step: check that the rows of an existing table can be updated
DO $sql$
DECLARE
  v_table CONSTANT regclass := to_regclass({{'table'}});
  v_triggers CONSTANT text := (
    SELECT string_agg(quote_ident(tgname), ', ' ORDER BY tgname) FROM pg_trigger
    WHERE tgrelid = v_table AND NOT tgisinternal AND tgtype & 16 <> 0 AND tgenabled <> 'D');
  v_detail text;
  v_fault text;
BEGIN
  IF v_table IS NULL OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = v_table AND attname = 'relay_seq') THEN
    RETURN;
  END IF;

  -- EXPLAIN runs nothing, but applies the rules of publications, which differ by version.
  BEGIN
    EXECUTE format('EXPLAIN UPDATE %s SET attempt_count = 0 WHERE false', v_table);
  EXCEPTION WHEN object_not_in_prerequisite_state OR invalid_column_reference THEN
    GET STACKED DIAGNOSTICS v_detail = PG_EXCEPTION_DETAIL;
    v_fault := format('a publication cannot replicate its updates: %s%s. Give it a primary key on event_id and '
      'REPLICA IDENTITY DEFAULT, or have the publication leave it out or publish only inserts',
      SQLERRM, ' (' || nullif(rtrim(v_detail, '.'), '') || ')');
  END;

  -- What a trigger does shows only when it runs, so some waiting rows are updated, and that is rolled back.
  IF v_fault IS NULL AND v_triggers IS NOT NULL THEN
    BEGIN
      WITH chosen AS MATERIALIZED (
        SELECT e.event_id FROM {{table}} e WHERE e.status <> 'PUBLISHED' LIMIT 100 FOR UPDATE SKIP LOCKED
      ), changed AS (
        UPDATE {{table}} e SET next_attempt_at = now() FROM chosen WHERE e.event_id = chosen.event_id RETURNING 1
      )
      SELECT format('a trigger (%s) skips updates of its rows: drop it', v_triggers) INTO v_fault
      WHERE (SELECT count(*) FROM changed) < (SELECT count(*) FROM chosen);
      RAISE USING ERRCODE = 'OR002';
    EXCEPTION
      WHEN SQLSTATE 'OR002' THEN NULL;
      -- The error's text may quote a row.
      WHEN OTHERS THEN v_fault := format('a trigger (%s) refuses updates of its rows with SQLSTATE %s: drop it', v_triggers, SQLSTATE);
    END;
  END IF;

  IF v_fault IS NOT NULL THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format(
      '%s cannot be adopted: %s. To relay it as it is, use spec.capture: `outbox-relay init` prints the manifest',
      {{'table'}}, v_fault);
  END IF;
END
$sql$;
