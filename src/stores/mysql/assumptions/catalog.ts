import { errorNumber } from '../errors.ts';
import { readMigrations, type Target } from '../migrate/files.ts';
import type { Names } from '../names.ts';
import type { Flavour, Queryable } from '../server.ts';
import { literal, quote } from '../sql.ts';
import { type Definition, type Part, parseDefinition } from './definition.ts';

export interface Table extends Definition {
  readonly isView: boolean;
  /** Its CREATE statement, without the counter that each insert moves. */
  readonly text: string;
  /** The next AUTO_INCREMENT number. information_schema may give one that is a day old. */
  readonly nextNumber: number;
}

/** There is no such table, or no such database. */
export const isAbsent = (error: unknown): boolean => [1049, 1146].includes(errorNumber(error) ?? 0);
/** A right is missing. The server says that whether or not the table exists. */
export const isDenied = (error: unknown): boolean => [1044, 1142, 1143, 1227].includes(errorNumber(error) ?? 0);

/** A `catch` for a look that may fail in this way. */
export const unless =
  (isExpected: (error: unknown) => boolean) =>
  (error: unknown): undefined => {
    if (!isExpected(error)) throw error;
  };

export async function readTable(client: Queryable, table: string): Promise<Table | undefined> {
  const [row] =
    (await client.query<Record<string, string>>(`SHOW CREATE TABLE ${table}`).catch(unless(isAbsent))) ?? [];
  if (!row) return undefined;
  const text = row['Create Table'] ?? '';
  const counter = /(?<=^\) .*) AUTO_INCREMENT=(\d+)/m;
  return {
    ...parseDefinition(text),
    isView: text === '',
    text: text.replace(counter, ''),
    nextNumber: Number(counter.exec(text)?.[1] ?? 1),
  };
}

/** The two tables as the first migration makes them on such a server. */
export function expectedTables(target: Target, flavour: Flavour): { table: Definition; state: Definition } {
  const [table, state] = readMigrations(target)[0]?.steps ?? [];
  return { table: parseDefinition(table?.sql ?? '', flavour), state: parseDefinition(state?.sql ?? '', flavour) };
}

export const partsOf = ({ parts }: Definition, kind: Part['kind']): Part[] =>
  parts.filter((part) => part.kind === kind);

export const findPart = (table: Definition, { kind, name }: Pick<Part, 'kind' | 'name'>): Part | undefined =>
  partsOf(table, kind).find((part) => part.name === name);

/** No application's own table has these. Any one will do, so that a damaged table is still known. */
export const ownColumns = ['relay_aggregate', 'relay_stage', 'relay_at'];

export const isOurs = (table: Table): boolean => ownColumns.some((name) => findPart(table, { kind: 'column', name }));

export interface Trigger {
  readonly name: string;
  /** Such as BEFORE UPDATE. */
  readonly fires: string;
  /** Null where MariaDB shows a trigger to a login without the right TRIGGER. MySQL shows such a login none. */
  readonly body: string | null;
}

export function readTriggers(client: Queryable, { schemaValue, bareTable }: Names): Promise<Trigger[]> {
  // Given both names, a server looks the table up as a query would, and does not compare them by a collation.
  return client.query<Trigger>(
    `SELECT trigger_name AS name, CONCAT(action_timing, ' ', event_manipulation) AS fires, action_statement AS body
     FROM information_schema.triggers WHERE event_object_schema = ${schemaValue} AND event_object_table = ${literal(bareTable)}
     ORDER BY 1`,
  );
}

/** The server's variables of these names, as text. Each kind of server lacks some. */
export async function readVariables(
  client: Queryable,
  ...names: string[]
): Promise<Record<string, string | undefined>> {
  const rows = await client.query<{ Variable_name: string; Value: string }>(
    `SHOW GLOBAL VARIABLES WHERE variable_name IN (${names.map(literal).join(', ')})`,
  );
  return Object.fromEntries(rows.map((row) => [row.Variable_name, row.Value]));
}

/** The session's account, as GRANT takes it. */
export async function readAccount(client: Queryable): Promise<string> {
  const [{ account = '' } = {}] = await client.query<{ account?: string }>('SELECT CURRENT_USER() AS account');
  const at = account.lastIndexOf('@');
  return `${quote(account.slice(0, at))}@${quote(account.slice(at + 1))}`;
}
