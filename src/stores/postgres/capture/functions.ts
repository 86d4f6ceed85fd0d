import { canonicalColumns } from '../../../outbox/columns.ts';
import type { Names } from '../names.ts';
import { cleanFunction } from './cleanup.ts';
import { keptRowFunctions, maxAggregateBytes } from './kept-rows.ts';
import { watchFunctions } from './look.ts';
import { type Mapping, pinnedSettings } from './mapping.ts';
import { captureNamesOf, type FunctionName } from './names.ts';
import { keyOf, versionOf } from './origin.ts';
import { readers } from './readers.ts';
import { type Late, late, literal } from './text.ts';

export interface Definition {
  readonly name: FunctionName;
  readonly parameters: string;
  readonly returns: string;
  /** Without any, it runs as its caller and under its caller's settings. */
  readonly traits?: string;
  readonly body: Late;
}

/** The columns that a mapping can fill. */
const mappedColumns: readonly string[] = [
  ...['aggregate_id', 'event_type', 'captured_id', 'payload', 'payload_bytes', 'payload_content_type', 'route_topic'],
  ...['route_key', 'correlation_id', 'idempotency_key', 'headers', 'occurred_at', 'next_attempt_at', 'causation_id'],
  ...canonicalColumns,
];

/** The columns to insert of what the function `map` returns. */
export const copyColumns: readonly string[] = [
  ...['event_id', ...mappedColumns, 'status', 'last_error', 'unmapped'],
  ...['source_key', 'source_version'],
];

const setting = ([name, value]: [string, string]): string =>
  `SET ${name} = ${name === 'search_path' ? value : literal(value)}`;

export const pinned = Object.entries(pinnedSettings).map(setting).join(' ');

/** The same as the table's default, which is a version 7 UUID. */
const newKey = `(lpad(to_hex(floor(date_part('epoch', clock_timestamp()) * 1000)::bigint), 12, '0')
    || '7' || substr(gen_random_uuid()::text, 16))::uuid::text`;

/** One text for each of the mapping's fields that is in use, joined. `each` reads `f.name`, `f.blame` and `f.value`. */
const perField = (each: string, separator: string): Late => ({
  yields: `SELECT string_agg(${each}, ${literal(separator)} ORDER BY f.n)
    FROM unnest(v_names, v_blames, v_values) WITH ORDINALITY f (name, blame, value, n) WHERE f.value IS NOT NULL`,
});

/** Declares what the definitions' late parts read, other than `v_defaults`. */
export const fieldVariables = 'v_names text[]; v_blames text[]; v_values text[];';

export const fillFieldVariables = ({ fields }: Mapping): string => `
  SELECT array_agg(name), array_agg(blame), array_agg(value) INTO v_names, v_blames, v_values FROM (VALUES
    ${fields.map(({ column, blame, value }) => `('${column}', '${blame}', ${value.yields})`).join(',\n    ')}
  ) f (name, blame, value);`;

/**
 * Every function of a capture.
 *
 * `map(row, table)` is the one way from a row of the application's table to its copy, for the trigger and for any
 * query. No row makes it fail. It gives NULL for a row that is no event. `p_written` stands in for the present
 * where the row has no time of its own.
 */
export function definitionsOf(names: Names, mapping: Mapping): Definition[] {
  const captureNames = captureNamesOf(names);
  const { functions } = captureNames;
  return [
    // The install needs `look` before the others.
    ...watchFunctions(names, mapping, pinned),
    ...readers(captureNames),
    cleanFunction(names, pinned),
    ...keptRowFunctions({ names, mapping, mappedColumns, pinned, perField }),
    {
      name: 'map',
      parameters: 'r anyelement, p_table oid, p_written timestamptz DEFAULT NULL',
      returns: names.table,
      traits: pinned,
      body: late`
DECLARE
  v ${names.table};
  v_key text[];
BEGIN
  -- This block writes nothing, so it takes no transaction id of its own.
  BEGIN
    IF NOT (${mapping.filter}) THEN
      RETURN NULL;
    END IF;
    v_key := ${{ yields: keyOf('v_source') }};
    ${perField("format('v.%s := %s;', f.name, f.value)", '\n    ')}
    IF octet_length(v.aggregate_id) > ${String(maxAggregateBytes)} THEN
      RAISE program_limit_exceeded;
    END IF;
    v.status := 'PENDING';
  EXCEPTION WHEN OTHERS THEN
    -- Either the row is at fault, or the table has changed. After a change of type, only this session's plans may be.
    v := ${functions.keep}(r, p_table);
    IF v.status IS NULL THEN
      RETURN NULL;
    END IF;
    IF v_key IS NULL THEN
      -- A column of the key may have been renamed.
      BEGIN
        EXECUTE 'SELECT ' || ${keyOf('p_table')} || ' FROM (SELECT ($1).*) r' INTO v_key USING r;
      EXCEPTION WHEN OTHERS THEN
        NULL;
      END;
    END IF;
  END;
  v.event_id := ${newKey};
  v.source_key := v_key;
  v.aggregate_id := coalesce(v.aggregate_id, v.event_id);
  v.occurred_at := coalesce(v.occurred_at, p_written, clock_timestamp());
  v.next_attempt_at := coalesce(v.next_attempt_at, p_written, now());
  RETURN v;
END`,
    },
    {
      name: 'copy',
      parameters: '',
      returns: 'trigger',
      traits: `SECURITY DEFINER SET search_path = ${pinnedSettings.search_path}`,
      body: late`
DECLARE
  v ${names.table} := ${functions.map}(NEW, TG_RELID);
BEGIN
  IF v.event_id IS NOT NULL THEN
    v.source_version := ${versionOf('NEW', 'TG_RELID')};
    INSERT INTO ${names.table} (${copyColumns.join(', ')})
    VALUES (${copyColumns.map((column) => `v.${column}`).join(', ')});
  END IF;
  RETURN NULL;
END`,
    },
  ];
}
