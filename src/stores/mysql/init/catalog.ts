import type { ColumnKind, ColumnShape, TableName, TableShape } from '../../../outbox/survey.ts';
import { namesOf } from '../names.ts';
import type { Session } from '../server.ts';

interface StoredColumn extends TableName {
  readonly column: string;
  readonly type: string;
  /** The whole type, such as `int(10) unsigned`. */
  readonly declared: string;
  readonly nullable: string;
  readonly expression: string | null;
  readonly extra: string;
}

// MySQL gives some of these as bytes.
const select = (columns: Record<string, string>, view: string): string =>
  `SELECT ${Object.entries({ schema: 'TABLE_SCHEMA', name: 'TABLE_NAME', ...columns }).map(
    ([alias, column]) => `CONVERT(${column} USING utf8mb4) AS \`${alias}\``,
  )} FROM information_schema.${view}
  WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`;

const tablesSql = `${select({}, 'TABLES')} AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1, 2`;
const keysSql = `${select({ column: 'COLUMN_NAME' }, 'STATISTICS')} AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX`;
const columnsSql = `${select(
  {
    column: 'COLUMN_NAME',
    type: 'DATA_TYPE',
    declared: 'COLUMN_TYPE',
    nullable: 'IS_NULLABLE',
    expression: 'COLUMN_DEFAULT',
    extra: 'EXTRA',
  },
  'COLUMNS',
)} ORDER BY ORDINAL_POSITION`;

const idOf = ({ schema, name }: TableName): string => JSON.stringify([schema, name]);

function byTable<Row extends TableName>(rows: readonly Row[]): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) groups.get(idOf(row))?.push(row) ?? groups.set(idOf(row), [row]);
  return groups;
}

/** The tables that the user may see, in any database. `onBit` is told of each column of the type BIT. */
export async function readTables(
  session: Session,
  home: string,
  onBit: (table: TableName, column: string) => void,
): Promise<TableShape[]> {
  const tables = await session.query<TableName>(tablesSql);
  const keys = byTable(await session.query<TableName & { column: string }>(keysSql));
  const stored = await session.query<StoredColumn>(columnsSql);
  for (const each of stored) if (each.type === 'bit') onBit(each, each.column);
  const columns = byTable(stored);
  const has = ({ schema, name }: TableName, suffix: string): boolean =>
    columns.has(idOf({ schema, name: namesOf({ schema, table: name }).derive(suffix) }));
  // A manifest cannot name another database that is called `public`.
  return tables
    .filter(({ schema }) => schema !== 'public' || schema === home)
    .map((table) => ({
      ...table,
      columns: (columns.get(idOf(table)) ?? []).map((column) => shapeOf(column, session.flavour.mariadb)),
      primaryKey: (keys.get(idOf(table)) ?? []).map(({ column }) => column),
      plain: false,
      ours: has(table, 'relay_state'),
      copy: has(table, 'relay_state') && has(table, 'relay_capture'),
      // Whoever reads the binary log tells the server nothing of the tables that it follows.
      streamed: undefined,
    }));
}

// biome-ignore format: a kind or two per line
const kinds: [RegExp, ColumnKind][] = [
  [/^binary\(16\)$/, 'binaryId'], [/^bit\(1\)$/, 'integer'],
  [/char$|text$/, 'text'], [/binary$|blob$/, 'bytes'], [/^json$/, 'json'], [/^uuid$/, 'uuid'], [/^enum$/, 'enum'],
  [/^(tiny|small|medium|big)?int$/, 'integer'], [/^(decimal|float|double)$/, 'decimal'],
  [/^timestamp$/, 'time'], [/^datetime$/, 'localTime'],
];

/** The signed widths that hold each type, without and with UNSIGNED. */
const widths: Record<string, [number, number]> = {
  tinyint: [16, 16],
  smallint: [16, 32],
  mediumint: [32, 32],
  int: [32, 64],
  bigint: [64, 64],
};

const unquoted = (text: string): string => text.replace(/'(')|\\(\\)/g, '$1$2');

function shapeOf(stored: StoredColumn, mariadb: boolean): ColumnShape {
  const { column: name, type, declared } = stored;
  const kind = kinds.find(([each]) => each.test(type) || each.test(declared))?.[1] ?? 'other';
  return {
    name,
    kind,
    bits: kind === 'integer' ? (widths[type]?.[Number(declared.includes('unsigned'))] ?? 16) : undefined,
    nullable: stored.nullable === 'YES',
    serial: stored.extra.includes('auto_increment'),
    labels: kind === 'enum' ? [...declared.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) => unquoted(label)) : [],
    default: defaultOf(stored, kind, mariadb),
  };
}

/** MariaDB shows a default as SQL. MySQL shows a constant as it is, and from 8.0 on marks an expression. */
function defaultOf({ expression, extra }: StoredColumn, kind: ColumnKind, mariadb: boolean): ColumnShape['default'] {
  if (expression === null || (mariadb && expression === 'NULL')) return undefined;
  const isSql = mariadb || extra.includes('DEFAULT_GENERATED');
  const quoted = isSql ? /^'((?:[^']|'')*)'$/s.exec(expression)?.[1] : undefined;
  if (quoted !== undefined) return { constant: unquoted(quoted) };
  if (kind === 'integer' && /^b'[01]'$/.test(expression)) return { constant: expression.charAt(2) };
  if ((isSql || kind === 'time' || kind === 'localTime') && /now\(|timestamp/i.test(expression)) return 'now';
  return isSql && !/^-?[\d.]+$/.test(expression) ? 'other' : { constant: expression };
}
