import type { Note } from '../../../outbox/check.ts';
import { fail, warn } from '../../../outbox/notes.ts';
import { ConfigError } from '../../../spec/errors.ts';
import type { RelaySpec } from '../../../spec/schema.ts';
import type { Server } from '../driver.ts';
import { namesOf } from '../names.ts';
import type { Queryable } from '../queryable.ts';

type Table = RelaySpec['database'];

/** Where an application that shares the relay's URL looks for the table, when that is not where the relay does. */
interface OtherSchema {
  readonly schema: string;
  /** What leads there, as the subject of a sentence. */
  readonly source: string;
  readonly hasTable: boolean;
  /** The relay's own table is migrated already. */
  readonly migrated: boolean;
}

/** Only `database.schema` places the table. Any value but its default was chosen by someone, and is not questioned. */
async function findOtherSchema(
  server: Server,
  connection: Queryable,
  database: Table,
): Promise<OtherSchema | undefined> {
  if (database.schema !== 'public' || !server.urlParameters) return undefined;
  const { schema, options } = await server.urlParameters();
  const schemasWith = (name: string): string => `ARRAY(SELECT nspname::text FROM pg_catalog.pg_class
    JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relname = ${name} AND relkind IN ('r', 'p'))`;
  const { rows } = await connection.query(
    `SELECT pg_catalog.current_setting('search_path') AS path, current_user::text AS role,
      ${schemasWith('$1')} AS tables, ${schemasWith('$2')} AS states`,
    [database.table, namesOf(database).derive('relay_state')],
  );
  const { path, role, tables, states } = rows[0] as { path: string; role: string; tables: string[]; states: string[] };
  const searched = [...(schema ?? path).matchAll(/"((?:""|[^"])+)"|[^\s,"]+/g)]
    .map(([bare, quoted]) => quoted?.replaceAll('""', '"') ?? bare.toLowerCase())
    .map((name) => (name === '$user' ? role : name));
  const inUrl = schema !== undefined || /search[-_]path/i.test(options ?? '');

  const found = searched.find((name) => tables.includes(name));
  // The application may not have made its table yet, and would never see one in public.
  const expected = inUrl && !searched.includes('public') && !tables.includes('public') ? searched[0] : undefined;
  const other = found ?? expected;
  if (other === undefined || other === 'public') return undefined;
  const migrated = states.includes('public');
  // Two outboxes that are both migrated have a resource each.
  if (migrated && states.includes(other)) return undefined;
  const source = inUrl ? "the database URL's schema or search_path" : "the role's search_path";
  return { schema: other, source, hasTable: found !== undefined, migrated };
}

const describe = ({ schema, source, hasTable }: OtherSchema, { table }: Table): string =>
  `${source} leads to schema "${schema}"${hasTable ? `, which has a table "${table}"` : ''}, but database.schema is public`;
const mend = ({ schema }: OtherSchema): string =>
  `set database.schema to ${JSON.stringify(schema)}, or give the relay a URL with schema=public`;

/** Refuses to make a second table, which the application would never write to. A migrated one stays in use. */
export async function refuseOtherSchema(server: Server, connection: Queryable, table: Table): Promise<void> {
  const other = await findOtherSchema(server, connection, table);
  if (other && !other.migrated) throw new ConfigError(`${describe(other, table)}: ${mend(other)}`);
}

/** Whether the other table has stored rows, while the relay's has not. Their sizes need no right to read. */
async function isPassedBy(connection: Queryable, { table, schema }: Table, other: OtherSchema): Promise<boolean> {
  const { rows } = await connection.query(
    `SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
     WHERE relname = $1 AND nspname IN ($2, $3) AND (nspname = $2) = (pg_catalog.pg_relation_size(c.oid) > 0)`,
    [table, other.schema, schema],
  );
  return rows.length === 2;
}

/** For `doctor`, which also tells of the application's table beside a migrated one. */
export async function noteOtherSchema(server: Server, connection: Queryable, table: Table): Promise<Note[]> {
  const other = await findOtherSchema(server, connection, table);
  if (!other || (other.migrated && !other.hasTable)) return [];
  const note = other.hasTable && other.migrated && (await isPassedBy(connection, table, other)) ? fail : warn;
  return [note(`${describe(other, table)}, so no event that is written there is sent`, mend(other))];
}
