import pg from 'pg';
import { canonicalColumns } from '../../../outbox/columns.ts';
import type { CaptureSpec } from '../../../spec/capture.ts';
import { headerNamesFault, mappingHash, wantsBackfill } from '../../common/capture.ts';
import type { Names } from '../names.ts';
import { checkCleanup } from './cleanup-setup.ts';
import { conditionsSql, type Mapping, pinnedSettings } from './mapping.ts';
import { anyTag, captureNamesOf, triggersOf } from './names.ts';
import { literal, refuse, textArray } from './text.ts';

// The checks of a capture, as parts of a PL/pgSQL block. They run before anything changes, and again in the install.

/** A resource's capture, and who asks for it. */
export interface Wanted {
  readonly names: Names;
  readonly capture: CaptureSpec;
  readonly mapping: Mapping;
  readonly owner: string;
  readonly takeOverFrom: string | undefined;
}

export const sourceOf = ({ schema, table }: Pick<CaptureSpec, 'schema' | 'table'>): string =>
  `${pg.escapeIdentifier(schema)}.${pg.escapeIdentifier(table)}`;

/**
 * `v_installed` is the record as JSON, or NULL. `v_first` says that the table has not been captured until now.
 * `v_defaults` gives the number of each column that is taken by default.
 */
export const checkedVariables = `v_source regclass; v_class pg_class; v_state jsonb; v_installed jsonb; v_first boolean;
  v_has_rows boolean; v_defaults jsonb; v_faults text; v_other text;`;

export const pinSettings = Object.entries(pinnedSettings)
  .map(([name, value]) => `PERFORM set_config('${name}', '${value}', true);`)
  .join('\n  ');

const readRow = (table: string, into: string): string => `
  IF to_regclass(${literal(table)}) IS NOT NULL THEN
    SELECT to_jsonb(s.*) INTO ${into} FROM ${table} s;
  END IF;`;

export const readInstalled = (names: Names): string =>
  readRow(names.state, 'v_state') + readRow(captureNamesOf(names).record, 'v_installed');

function checkOwnTable({ names, capture }: Wanted): string {
  const table = literal(names.table);
  return `
  ${readInstalled(names)}
  IF to_regclass(${table}) IS NOT NULL AND (v_state -> 'adopted') IS DISTINCT FROM 'false' THEN
    ${refuse("%s is an application's table, and a capture fills only one that the relay has created. Name a new one, as with database.schema: outbox_relay", table)}
  END IF;
  IF v_state -> 'foreign_columns' <> '[]' OR to_regclass(${literal(captureNamesOf(names).record)}) IS NULL
     AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass(${table}) AND attname = 'unmapped') THEN
    ${refuse('%s has a column of its own under a name that a capture needs. Name a new table in database.table', table)}
  END IF;
  IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = to_regclass(${table}) AND tgname ~ ${anyTag}) THEN
    ${refuse('%s is itself captured by another resource, so a capture that filled it could feed itself. Remove that capture first, and let both capture %s', table, literal(sourceOf(capture)))}
  END IF;`;
}

function checkSource({ names, capture }: Wanted): string {
  const source = literal(sourceOf(capture));
  const cannot = (why: string, ...values: string[]): string =>
    refuse(`%s cannot be captured: ${why}`, source, ...values);
  return `
  SELECT c.* INTO v_class FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = ${literal(capture.schema)} AND c.relname = ${literal(capture.table)};
  v_source := v_class.oid;
  IF v_source IS NULL THEN
    ${cannot('it does not exist in database %I. Names are case-sensitive', 'current_database()')}
  ELSIF v_class.relkind NOT IN ('r', 'p') THEN
    ${cannot('it is not a table')}
  ELSIF v_class.relispartition THEN
    ${cannot('it is a partition. Capture %s, and choose rows with capture.where', 'pg_partition_root(v_source)')}
  ELSIF v_class.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = v_source) THEN
    ${cannot('other tables inherit from it, and their rows would not fire its trigger')}
  ELSIF NOT (has_schema_privilege(v_class.relnamespace, 'USAGE') AND has_table_privilege(v_source, 'SELECT')
             AND has_table_privilege(v_source, 'TRIGGER')) THEN
    ${cannot('role %2$I lacks a right. Connect as its owner through database.migrationUrlSecretRef, or GRANT USAGE ON SCHEMA %3$s TO %2$I; GRANT SELECT, TRIGGER ON %1$s TO %2$I;', 'current_user', 'v_class.relnamespace::regnamespace')}
  END IF;
  -- A capture's trigger depends on the table that it fills.
  SELECT t.tgrelid::regclass::text INTO v_other FROM pg_depend d JOIN pg_trigger t ON t.oid = d.objid
  WHERE d.classid = 'pg_trigger'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = v_source
    AND t.tgrelid <> v_source AND t.tgparentid = 0 AND t.tgname ~ ${anyTag};
  IF FOUND THEN
    ${cannot('another capture fills it, and the rows that it backfills or mends there do not arrive in order. Capture %s instead, with the same mapping', 'v_other')}
  END IF;

  v_first := NOT EXISTS (SELECT FROM ${triggersOf(names)} AND tgrelid = v_source)
    AND (v_installed ->> 'source_schema', v_installed ->> 'source_table')
      IS DISTINCT FROM (${literal(capture.schema)}, ${literal(capture.table)});
  SELECT tgrelid::regclass::text INTO v_other FROM ${triggersOf(names)} AND tgparentid = 0;
  IF v_first AND FOUND THEN
    ${refuse('this resource captures %s, and now names %s: new rows of the former would never be sent. Correct capture.schema and capture.table or, if the change is meant, run outbox-relay migrate --remove-capture first', 'v_other', source)}
  END IF;
  IF v_first AND ${wantsBackfill(capture)}
     AND (SELECT count(*) FROM pg_attribute WHERE attrelid = v_source AND attname IN ('relay_seq', 'captured_id', 'unmapped')) = 3 THEN
    ${cannot('it holds the copies of a former capture, which cannot be backfilled. Set capture.backfill: {none: true}')}
  END IF;`;
}

/** Whether a column of the base type `t` serves as `u.kind`. */
const suits = `CASE u.kind
      WHEN 'document' THEN t.typcategory = 'S' OR t.typname IN ('json', 'jsonb', 'xml', 'bytea')
      WHEN 'time' THEN t.typcategory = 'S' OR t.typname IN ('timestamptz', 'timestamp', 'date', 'int4', 'int8', 'numeric', 'float8')
      WHEN 'bytes' THEN t.typname = 'bytea' WHEN 'instant' THEN t.typname = 'timestamptz' ELSE true END`;

function checkColumns({ capture, mapping }: Wanted): string {
  const { where = [], orderBy = [] } = capture.backfill ?? {};
  const ofBackfill = [...where.map(({ column }) => column), ...orderBy];
  const uses = [
    ...mapping.uses.map((use) => `(${literal(use.column)}, '${use.blame}', '${use.kind}', ${use.byDefault})`),
    ...ofBackfill.map((column) => `(${literal(column)}, 'backfill', 'any', false)`),
  ];
  return `
  WITH RECURSIVE typed AS (
    SELECT attname::text, attnum, atttypid AS type FROM pg_attribute WHERE attrelid = v_source AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attname, attnum, typbasetype FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
  ), used AS (
    SELECT u.*, c.attnum, t.oid::regtype AS type, ${suits} AS suits, v_installed -> 'defaults' -> u.name AS former
    FROM (VALUES ${[...new Set(uses)].join(', ')}) u (name, blame, kind, by_default)
    LEFT JOIN (typed c JOIN pg_type t ON t.oid = c.type AND t.typtype <> 'd') ON c.attname = u.name
    WHERE u.blame <> 'backfill' OR v_first OR v_installed -> 'backfilling' = 'true'
  )
  SELECT
    -- A column that the table gains is not taken until the mapping changes.
    coalesce(jsonb_object_agg(name, attnum) FILTER (WHERE by_default AND attnum IS NOT NULL AND suits
      AND (former IS NOT NULL OR v_installed ->> 'mapping' IS DISTINCT FROM '${mappingHash(capture)}')
      AND (blame <> 'canonical' OR ${textArray(canonicalColumns)} <@ ARRAY(SELECT attname FROM typed))), '{}'),
    string_agg(CASE
      WHEN NOT by_default AND attnum IS NULL THEN format('capture.%s needs column %I, which it does not have', blame, name)
      -- A trigger sees NULL in such a column.
      WHEN blame <> 'backfill' AND attnum IN (SELECT a.attnum FROM pg_attribute a WHERE a.attrelid = v_source AND a.attgenerated = 'v')
        THEN format('column %I is virtual, so a trigger cannot read it: make it STORED, or map what it is made of', name)
      WHEN NOT suits AND attnum IS NOT NULL AND (NOT by_default OR former IS NOT NULL AND NOT v_first)
        THEN format('column %I is %s, and capture.%s needs %s', name, type, blame,
          CASE kind WHEN 'document' THEN 'text, JSON or bytes' WHEN 'bytes' THEN 'bytes' WHEN 'instant' THEN 'a timestamptz' ELSE 'a time' END)
      -- To go on without a column that was only renamed, or without the aggregate, would change every event unasked.
      WHEN by_default AND attnum IS NULL AND former IS NOT NULL AND NOT v_first
        AND (former::text IN (SELECT attnum::text FROM typed) OR blame = 'aggregateId' AND ${capture.key === undefined})
        THEN format('column %I was taken by default, and is gone: give it its name back, or name another in spec.capture', name)
    END, '; ')
  INTO v_defaults, v_faults FROM used;
  IF v_faults IS NOT NULL THEN
    ${refuse('%s cannot be captured: %s. Its columns are %s', literal(sourceOf(capture)), 'v_faults', "(SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = v_source AND attnum > 0 AND NOT attisdropped)")}
  END IF;`;
}

/** The server judges the values of the resource. These statements read no row, so their errors quote none. */
function checkValues({ capture, mapping }: Wanted): string {
  const from = `FROM ${sourceOf(capture)} r`;
  const { where, orderBy = [] } = capture.backfill ?? {};
  const order = orderBy.length > 0 ? `ORDER BY ${orderBy.map((name) => `r.${pg.escapeIdentifier(name)}`)}` : '';
  const unfinished = "v_first OR v_installed -> 'backfilling' = 'true'";
  const trial = (field: string, sql: string, when = 'true'): string => `
  BEGIN
    IF ${when} THEN
      EXECUTE ${literal(sql)};
    END IF;
  EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation THEN
    ${refuse(`capture.${field} does not suit %s: %s`, literal(sourceOf(capture)), 'SQLERRM')}
  END;`;
  return [
    trial('where', `SELECT ${from} WHERE ${mapping.filter} LIMIT 0`),
    trial('backfill', `SELECT ${from} WHERE ${conditionsSql(where)} ${order} LIMIT 0`, unfinished),
    trial('timeZone', `SELECT now() AT TIME ZONE ${literal(capture.timeZone)}`),
  ].join('');
}

function checkHeaderNames({ capture }: Wanted): string {
  const fault = headerNamesFault(capture);
  return fault ? refuse(fault) : '';
}

/** Sets `v_has_rows`, for a first install. */
export function checkRows({ capture }: Wanted): string {
  const source = sourceOf(capture);
  const needed = refuse(
    '%s has rows, so say what becomes of them. Set capture.backfill: {none: true} to send only new rows, {all: true} to send them all, or give it where and orderBy to send those that still wait',
    literal(source),
  );
  return `
  IF v_first THEN
    v_has_rows := row_security_active(v_source) OR EXISTS (SELECT FROM ${source});
    ${capture.backfill ? '' : `IF v_has_rows THEN\n      ${needed}\n    END IF;`}
  END IF;`;
}

/** Until a relay has run, the capture belongs to the resource that installed it. It needs `v_state` and `v_installed`. */
export function checkOwnerName({
  names,
  owner,
  takeOverFrom,
}: Pick<Wanted, 'names' | 'owner' | 'takeOverFrom'>): string {
  const allowed = [owner, ...(takeOverFrom?.split('@', 1) ?? [])];
  return `
  v_other := coalesce(v_state ->> 'owner', v_installed ->> 'installed_by');
  IF v_other <> ALL (${textArray(allowed)}) THEN
    ${refuse('%s belongs to the OutboxRelay %s, so %s may not change its capture. Give each resource a database.table of its own, or set database.takeOverFrom', literal(names.table), 'v_other', literal(owner))}
  END IF;`;
}

/** Fills `checkedVariables`, or refuses. */
export const checks = (wanted: Wanted): string =>
  [checkOwnTable, checkOwnerName, checkSource, checkColumns, checkValues, checkHeaderNames, checkCleanup, checkRows]
    .map((part) => part(wanted))
    .join('\n');
