import type { ColumnKind, ColumnShape, TableShape } from '../../../outbox/survey.ts';
import { namesOf } from '../names.ts';
import type { Queryable } from '../queryable.ts';

interface StoredColumn {
  readonly name: string;
  readonly type: string;
  readonly nullable: boolean;
  readonly identity: boolean;
  readonly expression: string | null;
  readonly labels: string[];
}

type StoredTable = Omit<TableShape, 'columns' | 'ours' | 'copy'> & { readonly columns: StoredColumn[] | null };

// A domain counts as the type at the bottom of it. Only pgoutput limits a slot to a publication's tables.
const tablesSql = `
  WITH RECURSIVE base(oid, base) AS (
    SELECT oid, oid FROM pg_type WHERE typtype <> 'd'
    UNION ALL SELECT t.oid, b.base FROM pg_type t JOIN base b ON b.oid = t.typbasetype),
  slots AS (SELECT plugin FROM pg_replication_slots WHERE database = current_database()),
  published AS (
    SELECT coalesce(pg_partition_root(p.oid), p.oid) AS oid FROM pg_publication_tables
    JOIN pg_namespace s ON s.nspname = schemaname JOIN pg_class p ON p.relnamespace = s.oid AND p.relname = tablename),
  columns AS (
    SELECT attrelid, json_agg(json_build_object(
      'name', attname, 'type', t.typname, 'nullable', NOT attnotnull, 'identity', attidentity <> '',
      'expression', pg_get_expr(adbin, adrelid),
      'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    ) ORDER BY attnum) AS columns
    FROM pg_attribute JOIN base ON base.oid = atttypid JOIN pg_type t ON t.oid = base.base
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attnum > 0 AND NOT attisdropped
      AND attrelid IN (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition)
    GROUP BY attrelid)
  SELECT nspname AS schema, relname AS name, columns,
    relkind = 'r' AND relpersistence = 'p'
      AND NOT EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)) AS plain,
    ARRAY(SELECT attname::text FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k(number, place), pg_attribute
      WHERE conrelid = c.oid AND contype = 'p' AND attrelid = c.oid AND attnum = number ORDER BY place) AS "primaryKey",
    EXISTS (SELECT FROM slots WHERE plugin <> 'pgoutput' OR c.oid IN (SELECT oid FROM published)) AS streamed
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN columns ON attrelid = c.oid
  WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  ORDER BY 1, 2`;

export async function readTables(session: Queryable): Promise<TableShape[]> {
  const stored = (await session.query(tablesSql)).rows as StoredTable[];
  const idOf = (schema: string, name: string): string => JSON.stringify([schema, name]);
  const all = new Set(stored.map(({ schema, name }) => idOf(schema, name)));
  return stored.map((table) => {
    const columns = (table.columns ?? []).map(shapeOf);
    const state = namesOf({ schema: table.schema, table: table.name }).derive('relay_state');
    const ours = all.has(idOf(table.schema, state));
    return { ...table, columns, ours, copy: ours && columns.some(({ name }) => name === 'captured_id') };
  });
}

// biome-ignore format: a kind or two per line
const kinds = new Map<string, ColumnKind>([
  ['text', 'text'], ['varchar', 'text'], ['bpchar', 'text'], ['citext', 'text'], ['name', 'text'], ['xml', 'xml'],
  ['json', 'json'], ['jsonb', 'json'], ['bytea', 'bytes'], ['uuid', 'uuid'], ['bool', 'boolean'],
  ['int2', 'integer'], ['int4', 'integer'], ['int8', 'integer'],
  ['numeric', 'decimal'], ['float4', 'decimal'], ['float8', 'decimal'],
  ['timestamptz', 'time'], ['timestamp', 'localTime'],
]);

function shapeOf({ name, type, nullable, identity, expression, labels }: StoredColumn): ColumnShape {
  const kind = labels.length > 0 ? 'enum' : (kinds.get(type) ?? 'other');
  const serial = identity || (expression?.startsWith('nextval(') ?? false);
  const bits = kind === 'integer' ? Number(type.slice(3)) * 8 : undefined;
  return { name, kind, bits, nullable, serial, labels, default: defaultOf(expression) };
}

function defaultOf(expression: string | null): ColumnShape['default'] {
  if (expression === null || /^NULL\b/.test(expression)) return undefined;
  if (/^(true|false|\d+)$/.test(expression)) return { constant: expression };
  const quoted = /^'((?:[^']|'')*)'::[^']+$/.exec(expression)?.[1];
  if (quoted !== undefined) return { constant: quoted.replaceAll("''", "'") };
  return /now\(\)|timestamp/i.test(expression) ? 'now' : 'other';
}
