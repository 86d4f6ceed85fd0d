import type { Names } from '../names.ts';
import type { Queryable, Result } from '../server.ts';
import { literal } from '../sql.ts';
import { asBytes, asText, blob, type Column, kindOf } from './cells.ts';
import { captureNamesOf, type Source, suffixes } from './names.ts';

export interface Trigger {
  readonly name: string;
  readonly table: string;
  readonly created: string;
  /** A hash of its code. */
  readonly body: string;
  readonly definer: string;
  /** Its place among the table's triggers. */
  readonly place: number;
}

/** What one user sees of a capture in the catalog, which hides all that the user has no right to. */
export interface Sight {
  readonly user: string;
  /** The table that was looked for. */
  readonly asked: Source;
  readonly table: { readonly name: string; readonly type: string; readonly engine: string | null } | undefined;
  readonly columns: readonly Column[];
  readonly key: readonly string[];
  /** Those of every capture in the application's database. */
  readonly triggers: readonly Trigger[];
  /** The user may read every column, and insert the copies. */
  readonly mayCopy: boolean;
  /** It changes when the database is restored from a dump, as every trigger's `created` does. */
  readonly epoch: string;
}

function list(fields: Record<string, string>, from: string): string {
  const pairs = Object.entries(fields).map(([name, value]) => `'${name}', ${asText(`CONCAT(${value})`)}`);
  return `${blob('[')}, IFNULL((SELECT ${asBytes(`GROUP_CONCAT(JSON_OBJECT(${pairs.join(', ')}))`)} FROM ${from}), ''), ']'`;
}

/** SQL for a Sight as JSON. `home` is SQL for the name of the relay's database. */
function sightSql(names: Names, source: Source, home: string): string {
  const schema = source.schema === null ? home : literal(source.schema);
  const at = (view: string, database: string, table: string): string =>
    `information_schema.${view} WHERE TABLE_SCHEMA = ${database} AND TABLE_NAME = ${literal(table)}`;
  const rights = (table: string): string =>
    list({ rights: 'PRIVILEGES' }, `${at('COLUMNS', home, table)} AND COLUMN_NAME = 'event_id'`);
  const parts = [
    list({ user: 'CURRENT_USER()' }, '(SELECT 1) one'),
    list({ name: 'TABLE_NAME', type: 'TABLE_TYPE', engine: 'ENGINE' }, at('TABLES', schema, source.table)),
    list(
      { name: 'COLUMN_NAME', type: 'COLUMN_TYPE', place: 'ORDINAL_POSITION', extra: 'EXTRA', rights: 'PRIVILEGES' },
      at('COLUMNS', schema, source.table),
    ),
    list(
      { name: 'COLUMN_NAME', place: 'SEQ_IN_INDEX' },
      `${at('STATISTICS', schema, source.table)} AND INDEX_NAME = 'PRIMARY'`,
    ),
    list(
      {
        ...{ name: 'TRIGGER_NAME', table: 'EVENT_OBJECT_TABLE', created: 'CREATED', place: 'ACTION_ORDER' },
        ...{ body: 'SHA2(ACTION_STATEMENT, 256)', definer: 'DEFINER' },
      },
      `information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ${schema} AND LEFT(TRIGGER_NAME, 13) = 'outbox_relay_'`,
    ),
    rights(names.bareTable),
    rights(names.derive(suffixes.kept)),
    list({ created: 'CREATE_TIME' }, at('TABLES', home, names.derive(suffixes.record))),
  ];
  return `CONCAT(${blob(`[[${JSON.stringify(source)}],`)}, ${parts.join(", ',',\n  ")}, ']')`;
}

// biome-ignore lint/suspicious/noExplicitAny: The lists are those of `sightSql`.
type Listed = any[];

const byPlace = (items: Listed): Listed =>
  items.map((item) => ({ ...item, place: Number(item.place) })).sort((one, other) => one.place - other.place);

async function read(client: Queryable, fill: string): Promise<Sight> {
  const statements = [fill, 'SELECT @outbox_relay_sight AS sight'];
  const results = await client.batch(statements.map((sql) => ({ sql })));
  const [{ sight }] = (results.at(-1) as Result).rows as [{ sight: Buffer }];
  const [[asked], [{ user }], [table], columns, key, triggers, [own], [kept], [record]]: Listed = JSON.parse(
    `${sight}`,
  );
  const may = (right: string, column?: { rights: string }): boolean => column?.rights.includes(right) ?? false;
  return {
    user,
    asked,
    table,
    columns: byPlace(columns).map(({ name, type, extra }) => {
      return { name, kind: kindOf(type), type, invisible: /INVISIBLE/i.test(extra ?? '') };
    }),
    key: byPlace(key).map(({ name }) => name),
    triggers: byPlace(triggers),
    mayCopy: byPlace(columns).every((column) => may('select', column)) && may('insert', own) && may('insert', kept),
    epoch: record?.created ?? '',
  };
}

/** With the client's own rights. */
export const lookDirectly = (client: Queryable, names: Names, source: Source): Promise<Sight> =>
  read(client, `SET @outbox_relay_sight = ${sightSql(names, source, names.schemaValue)}`);

/**
 * With the rights of the trigger's definer. So a relay needs no TRIGGER right, with which it could break the
 * application's table, and it learns when the definer is gone or has lost a right.
 */
export const look = (client: Queryable, names: Names): Promise<Sight> =>
  read(client, `CALL ${captureNamesOf(names).look}(@outbox_relay_sight)`);

export const lookProcedure = (names: Names, source: Source): string =>
  `CREATE PROCEDURE ${captureNamesOf(names).look}(OUT sight LONGBLOB) READS SQL DATA SQL SECURITY DEFINER
SET sight = ${sightSql(names, source, 'DATABASE()')}`;
