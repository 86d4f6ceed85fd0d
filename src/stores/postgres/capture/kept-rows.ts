import type { Names } from '../names.ts';
import type { Definition } from './functions.ts';
import { unknownAggregate } from './held.ts';
import { type Mapping, typeOf, wholeText } from './mapping.ts';
import { captureNamesOf, triggersOf } from './names.ts';
import { ownFault } from './readers.ts';
import { digest, type Late, late, literal, textArray } from './text.ts';

// A row that cannot be mapped is kept as a DEAD copy. Its `payload` is a JSON object with the text of each column. Its
// `unmapped` has the table's oid, and the name, number and type of each column. The number survives a rename.

/** An entry of the head index holds about 2,700 bytes. */
export const maxAggregateBytes = 2600;

interface Parts {
  readonly names: Names;
  readonly mapping: Mapping;
  readonly mappedColumns: readonly string[];
  readonly pinned: string;
  readonly perField: (each: string, separator: string) => Late;
}

/** The columns that the captured table has now, as rows of `pg_attribute`. */
const presentColumns = (names: Names): string =>
  `pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT tgrelid FROM ${triggersOf(names)} AND tgparentid = 0)`;

/** The `name` and `type` of each column that `where` tests and that is now an enum, or a domain over one. */
function testedEnums({ names, mapping }: Parts): string {
  return `(
      WITH RECURSIVE typed (name, type) AS (
        (SELECT DISTINCT ON (attname) attname::text, atttypid FROM ${presentColumns(names)}
          AND attname = ANY (${textArray(mapping.conditions.map(({ column }) => column))}) ORDER BY attname, attrelid DESC)
        UNION ALL
        SELECT name, typbasetype FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
      ) SELECT name, type FROM typed JOIN pg_type ON oid = type WHERE typtype = 'e')`;
}

const wrongType = 'a value is not of the type that its column has now. Correct capture.where and migrate';

/** Yields the filter, or one that fails if `where` or the row has a label that its enum lacks. */
function checkedFilter(parts: Parts): string {
  const { filter, conditions } = parts.mapping;
  if (conditions.length === 0) return literal(filter);
  const labels = conditions.map(
    ({ column, in: among, notIn }) => `SELECT ${literal(column)}, unnest(${textArray(among ?? notIn ?? [])})`,
  );
  const failing = `${captureNamesOf(parts.names).functions.fail}(${literal(wrongType)}) IS NULL`;
  return `CASE WHEN EXISTS (
    SELECT FROM ${testedEnums(parts)} e JOIN (
      SELECT c ->> 'name', p_values[n] FROM jsonb_array_elements(p_columns) WITH ORDINALITY a (c, n)
      UNION ALL ${labels.join(' UNION ALL ')}
    ) l (name, label) ON l.name = e.name COLLATE "C"
    WHERE l.label IS NOT NULL AND NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = e.type AND enumlabel::text = l.label COLLATE "C")
  ) THEN ${literal(failing)} ELSE ${literal(filter)} END`;
}

/**
 * Maps a row that is given as text. It plans anew each time, and says which field fails.
 *
 * A value of the application's own type is read as text, so none of the application's casts runs. As text, an enum's label
 * that has been renamed would merely not match, and the event would be dropped, so the labels are looked up.
 */
function remap(parts: Parts): Definition {
  const { names, perField } = parts;
  return {
    name: 'remap',
    parameters: 'p_values text[], p_columns jsonb',
    returns: names.table,
    body: late`
DECLARE
  v ${names.table};
  -- Without OFFSET the planner would work out the casts of branches that are not taken.
  v_from CONSTANT text := (
    SELECT format(' FROM (SELECT %s OFFSET 0) r',
      string_agg(format('$1[%s]::pg_catalog.%I AS %I', n, c ->> 'type', c ->> 'name'), ', '))
    FROM jsonb_array_elements(p_columns) WITH ORDINALITY a (c, n)
    WHERE c ->> 'name' IS NOT NULL);
  v_filter CONSTANT text := ${checkedFilter(parts)};
  v_wanted boolean;
  v_field record;
  v_text text;
  v_state text;
BEGIN
  BEGIN
    EXECUTE 'SELECT ' || v_filter || v_from INTO v_wanted USING p_values;
    IF NOT v_wanted THEN
      RETURN NULL;
    END IF;
    EXECUTE 'SELECT ' || concat_ws(', ', ${perField('quote_literal(f.value)', ', ')}) || v_from
      INTO ${perField("'v.' || f.name", ', ')} USING p_values;
    v.status := 'PENDING';
  EXCEPTION WHEN OTHERS THEN
    v_state := SQLSTATE;
  END;

  IF v.status IS NULL THEN
    v := NULL;
    FOR v_field IN
      SELECT * FROM (VALUES ('', 'where', v_filter),
        ${perField("format('(%L, %L, %L)', f.name, f.blame, f.value)", ',\n        ')}) f (name, blame, value)
    LOOP
      BEGIN
        EXECUTE format('SELECT (%s)::text', v_field.value) || v_from INTO v_text USING p_values;
        CASE v_field.name
          WHEN 'aggregate_id' THEN v.aggregate_id := v_text;
          WHEN 'captured_id' THEN v.captured_id := v_text;
          WHEN 'event_type' THEN v.event_type := v_text;
          WHEN 'occurred_at' THEN v.occurred_at := v_text;
          ELSE NULL;
        END CASE;
      EXCEPTION WHEN OTHERS THEN
        -- Any other message of the server's may quote the row.
        v.last_error := coalesce(v.last_error, format('the capture cannot map %s: %s', v_field.blame, CASE
          WHEN SQLSTATE = '${ownFault}' THEN SQLERRM
          WHEN SQLSTATE LIKE '42%' THEN SQLERRM || '. Undo the change of the table, or change spec.capture and migrate'
          WHEN v_field.blame = 'where' THEN '${wrongType}'
          WHEN SQLSTATE = '22P02' THEN 'a value is not valid JSON, or not of the type that is needed'
          WHEN SQLSTATE IN ('22021', '22P05') THEN 'a value is not text that the database can hold'
          ELSE format('the database refused a value (SQLSTATE %s)', SQLSTATE) END));
        IF v_field.name = 'aggregate_id' AND SQLSTATE LIKE '42%' THEN
          v.aggregate_id := ${unknownAggregate};
        END IF;
      END;
    END LOOP;
    v.last_error := coalesce(v.last_error, format('the capture cannot map the row (SQLSTATE %s)', v_state));
  END IF;

  IF octet_length(v.aggregate_id) > ${String(maxAggregateBytes)} THEN
    v.aggregate_id := left(v.aggregate_id, 100) || '...' || encode(sha256(convert_to(v.aggregate_id, getdatabaseencoding())), 'hex');
    v.last_error := coalesce(v.last_error, 'the capture cannot map aggregateId: it is over ${String(maxAggregateBytes)} bytes');
  END IF;
  IF v.last_error IS NOT NULL THEN
    v.status := 'DEAD';
    v.last_error := 'REJECTED_BEFORE_SEND: ' || v.last_error
      || CASE v.aggregate_id WHEN ${unknownAggregate} THEN '. Every later event waits, since its aggregate is not known' ELSE '' END;
    v.event_type := coalesce(v.event_type, '(unknown)');
  END IF;
  RETURN v;
END`,
  };
}

/** Turns a row into text, maps that, and keeps it if that fails too. */
function keep({ names }: Parts): Definition {
  const { functions } = captureNamesOf(names);
  return {
    name: 'keep',
    parameters: 'r anyelement, p_table oid',
    returns: names.table,
    body: late`
DECLARE
  v_table CONSTANT oid := coalesce(pg_partition_root(p_table)::oid, p_table);
  v_mapped ${names.table};
  v ${names.table};
  v_names text[];
  v_values text[];
  v_types oid[];
  v_columns jsonb;
BEGIN
  -- The names come from the row and from the server's cache. The writer's snapshot may show an older catalog.
  EXECUTE 'SELECT ARRAY(SELECT json_object_keys(row_to_json(blank.*)))
    FROM (SELECT own.* FROM (SELECT) one LEFT JOIN (SELECT ($1).*) own ON false) blank' INTO v_names USING r;
  EXECUTE (
    SELECT format('SELECT ARRAY[%s]::text[], ARRAY[%s]::oid[]',
      string_agg(format(${literal(`${wholeText('($1).%1$I')} COLLATE "C"`)}, name), ', ' ORDER BY n),
      string_agg(format('${typeOf('($1).%I')}', name), ', ' ORDER BY n))
    FROM unnest(v_names) WITH ORDINALITY c (name, n)
  ) INTO v_values, v_types USING r;
  SELECT jsonb_agg(jsonb_build_object('name', c.name, 'number', a.attnum, 'type', coalesce(t.typname, 'text')) ORDER BY c.n)
  INTO v_columns
  FROM unnest(v_names, v_types) WITH ORDINALITY c (name, type, n)
  LEFT JOIN pg_type t ON t.oid = c.type AND t.typnamespace = 'pg_catalog'::regnamespace
  LEFT JOIN (
    SELECT attnum, (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3] AS name
    FROM pg_attribute WHERE attrelid = v_table AND attnum > 0 AND NOT attisdropped OFFSET 0
  ) a ON a.name = c.name;

  v_mapped := ${functions.remap}(v_values, v_columns);
  IF v_mapped.status IS DISTINCT FROM 'DEAD' THEN
    RETURN v_mapped;
  END IF;
  v.status := v_mapped.status;
  v.last_error := v_mapped.last_error;
  v.aggregate_id := v_mapped.aggregate_id;
  v.captured_id := v_mapped.captured_id;
  v.event_type := v_mapped.event_type;
  v.occurred_at := v_mapped.occurred_at;
  v.payload := json_object(v_names, v_values);
  v.unmapped := jsonb_build_object('table', v_table, 'columns', v_columns);
  RETURN v;
END`,
  };
}

/**
 * Maps anew, oldest first, the kept rows that have not been tried with this mapping and the table as it is now. Each
 * keeps its key and its place. It returns those that it tried, with the cause if they are still DEAD.
 */
function mend(parts: Parts): Definition {
  const { names, mapping, mappedColumns, pinned } = parts;
  const { functions, record } = captureNamesOf(names);
  const vital = mapping.uses.filter((use) => use.vital).map((use) => use.column);
  const untried = `${names.table} e
    WHERE e.relay_status = 'DEAD' AND e.unmapped IS NOT NULL AND e.unmapped ->> 'tried' IS DISTINCT FROM v_attempt`;
  return {
    name: 'mend',
    parameters: 'p_after bigint, p_limit integer',
    returns: 'TABLE (id text, place bigint, cause text)',
    traits: `SECURITY DEFINER ${pinned}`,
    body: late`
DECLARE
  v_present CONSTANT jsonb := (
    SELECT coalesce(jsonb_agg(jsonb_build_object('relation', attrelid, 'number', attnum, 'name', attname, 'type', atttypid)
      ORDER BY attrelid, attnum), '[]')
    FROM ${presentColumns(names)});
  v_labels CONSTANT text[] := ARRAY(SELECT enumlabel FROM ${testedEnums(parts)} e JOIN pg_enum ON enumtypid = e.type ORDER BY 1);
  v_revision CONSTANT text := ${{ yields: 'quote_literal(v_revision)' }};
  v_attempt CONSTANT text := ${digest('v_revision || v_present::text || v_labels::text')};
  v_count integer := 0;
  v_kept record;
  v_layout jsonb;
  v_columns jsonb;
  v ${names.table};
BEGIN
  FOR v_kept IN
    SELECT e.event_id, e.relay_seq, e.payload, e.unmapped, e.inserted_at
    FROM ${untried} AND e.relay_seq > coalesce(p_after, -9223372036854775807)
    ORDER BY e.relay_seq LIMIT p_limit FOR UPDATE
  LOOP
    IF v_layout IS DISTINCT FROM v_kept.unmapped THEN
      v_layout := v_kept.unmapped;
      -- Each kept column goes by the name that it has now. One that has been added since is NULL, unless it is vital.
      WITH present AS (
        SELECT * FROM jsonb_to_recordset(v_present) p (relation oid, number integer, name text)
      ), kept AS (
        SELECT n, c ->> 'type' AS type, coalesce(p.name, c ->> 'name') AS name, p.name IS NULL AS gone
        FROM jsonb_array_elements(v_layout -> 'columns') WITH ORDINALITY a (c, n)
        LEFT JOIN present p ON p.relation::text = v_layout ->> 'table' AND p.number::text = c ->> 'number'
      )
      SELECT jsonb_agg(jsonb_build_object('name', name, 'type', type) ORDER BY n) INTO v_columns FROM (
        SELECT n, type, CASE WHEN row_number() OVER (PARTITION BY name ORDER BY gone) = 1 THEN name END AS name FROM kept
        UNION ALL
        SELECT DISTINCT NULL::bigint, 'text', name FROM present
        WHERE name NOT IN (SELECT name FROM kept) AND name <> ALL (${textArray(vital)})
      ) whole;
    END IF;
    v := ${functions.remap}(
      ARRAY(SELECT value FROM json_each_text(v_kept.payload::json) WITH ORDINALITY ORDER BY ordinality), v_columns);

    IF v.status IS NULL THEN
      -- A row that is deleted without an update would be reported as a lost event.
      UPDATE ${names.table} SET attempt_count = attempt_count WHERE event_id = v_kept.event_id;
      DELETE FROM ${names.table} WHERE event_id = v_kept.event_id;
    ELSIF v.status = 'DEAD' THEN
      UPDATE ${names.table}
      SET last_error = v.last_error, unmapped = unmapped || jsonb_build_object('tried', v_attempt),
        -- An aggregate that was known stays blocked.
        aggregate_id = CASE WHEN v.aggregate_id <> ${unknownAggregate} THEN v.aggregate_id
          WHEN v.aggregate_id IS NULL AND aggregate_id = ${unknownAggregate} THEN event_id ELSE aggregate_id END
      WHERE event_id = v_kept.event_id;
    ELSE
      v.aggregate_id := coalesce(v.aggregate_id, v_kept.event_id);
      v.occurred_at := coalesce(v.occurred_at, v_kept.inserted_at);
      v.next_attempt_at := greatest(v.next_attempt_at, clock_timestamp());
      UPDATE ${names.table}
      SET status = 'PENDING', last_error = NULL, unmapped = NULL, ${mappedColumns.map((name) => `${name} = v.${name}`).join(', ')}
      WHERE event_id = v_kept.event_id;
    END IF;
    id := v_kept.event_id;
    place := v_kept.relay_seq;
    cause := v.last_error;
    v_count := v_count + 1;
    RETURN NEXT;
  END LOOP;

  -- New rows may be kept all the time, so this does not wait for a call that finds none.
  IF v_count < p_limit AND EXISTS (SELECT FROM ${record} WHERE mending) THEN
    UPDATE ${record} SET mending = false
    WHERE revision = v_revision AND NOT EXISTS (SELECT FROM ${untried} AND e.relay_seq <= p_after);
  END IF;
END`,
  };
}

export const keptRowFunctions = (parts: Parts): Definition[] => [remap(parts), keep(parts), mend(parts)];
