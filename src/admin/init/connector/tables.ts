import type { TableName, TableShape } from '../../../outbox/survey.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { schemaFor } from '../frame.ts';
import { chooseTable, dotted } from '../table/choose.ts';
import type { Wishes } from '../wishes.ts';
import { familyOf } from './family.ts';
import type { Settings } from './settings.ts';

/** The tables that the connector reads. Without the database, only those that it names in full are known. */
export function tablesOf(
  settings: Settings,
  live: readonly TableShape[] | undefined,
  wishes: Wishes,
  home?: string,
): TableName[] {
  if (wishes.table !== undefined)
    return [live ? chooseTable(live, wishes, home) : nameIn(settings, wishes.table, wishes.schema)];
  // Debezium reads its signals from a table, which must be in the list as well.
  const signals = settings.raw('signal.data.collection')?.split(',') ?? [];
  const found = live ? matching(settings, live) : namedIn(settings);
  const isWanted = ({ schema }: TableName): boolean =>
    [undefined, schema, schemaFor(schema, home)].includes(wishes.schema);
  return found.filter((table) => !signals.includes(dotted(table)) && isWanted(table));
}

function nameIn(settings: Settings, text: string, schema: string | undefined): TableName {
  if (schema !== undefined) return { schema, name: text };
  const dot = text.indexOf('.');
  if (dot >= 0) return { schema: text.slice(0, dot), name: text.slice(dot + 1) };
  const [found, other] = (settings.raw('table.include.list') ?? '')
    .split(',')
    .flatMap((source) => spelledOut(source.trim()) ?? [])
    .filter(({ name }) => name.toLowerCase() === text.toLowerCase());
  if (found && !other) return { schema: found.schema, name: text };
  throw new ConfigError('without DATABASE_URL, the schema is not known: write --table SCHEMA.TABLE');
}

/** A list under its present name, or the one that it had before Debezium 1.3. */
function listOf(settings: Settings, what: string, way: 'include' | 'exclude'): string[] {
  const former = settings.list(`${what}.${way === 'include' ? 'white' : 'black'}list`);
  return [...settings.list(`${what}.${way}.list`), ...former];
}

function matching(settings: Settings, live: readonly TableShape[]): TableShape[] {
  const fits = listsOf(settings);
  return live.filter((table) => !table.copy && fits(table));
}

/** Whether the connector would read a table. A list that cannot be understood may let any through. */
export function mayRead(settings: Settings, table: TableName): boolean {
  try {
    return listsOf(settings)(table);
  } catch (error) {
    if (error instanceof ConfigError) return true;
    throw error;
  }
}

function listsOf(settings: Settings): (table: TableName) => boolean {
  const filter = (what: string): ((name: string) => boolean) => {
    const [included, excluded] = (['include', 'exclude'] as const).map((way) =>
      listOf(settings, what, way).map((source) => settings.pattern(`${what}.${way}.list`, source, 'i')),
    ) as [RegExp[], RegExp[]];
    return (name) =>
      included.length > 0 ? included.some((each) => each.test(name)) : !excluded.some((each) => each.test(name));
  };
  const [schemaFits, tableFits] = [filter(familyOf(settings).container), filter('table')];
  return (table) => schemaFits(table.schema) && tableFits(dotted(table));
}

/** The one table that an expression of the list stands for, if it is plain enough to tell. */
function spelledOut(source: string): TableName | undefined {
  const [, schema, name] = /^\^?([-\p{L}\p{N}_ ]+)(?:\\?\.|\[\.\])([-\p{L}\p{N}_ ]+)\$?$/u.exec(source) ?? [];
  return schema && name ? { schema, name } : undefined;
}

function namedIn(settings: Settings): TableName[] {
  const names = listOf(settings, 'table', 'include').map(spelledOut);
  if (names.length > 0 && names.every((name) => name !== undefined)) return names;
  throw new ConfigError(
    'table.include.list does not name each table in full: pass --table SCHEMA.TABLE, or set DATABASE_URL',
  );
}
