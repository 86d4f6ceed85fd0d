import type { OutboxRelay } from '../../spec/schema.ts';
import { ownerOf } from '../../spec/settings.ts';
import { assertTableKept, tableOf } from '../../spec/table-change.ts';
import { namesOf } from './names.ts';
import type { Queryable } from './queryable.ts';

/** The tables in this database that have a `relay_seq`, as every outbox does. */
const outboxes = `
  SELECT n.nspname AS schema, c.relname AS table
  FROM pg_depend d JOIN pg_class s ON s.oid = d.objid JOIN pg_class c ON c.oid = d.refobjid
    JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.deptype = 'a'
    AND s.relkind = 'S' AND s.relname LIKE '%\\_relay\\_seq' AND has_schema_privilege(n.oid, 'USAGE')
  ORDER BY 1, 2`;

/**
 * Throws a TableChangeHeld if the resource is about to start on a table while it owns another in the same database.
 * It sees only the outboxes whose state the session's role may read.
 */
export async function checkFormerTable(
  client: Queryable,
  resource: OutboxRelay,
  installation: string | undefined,
): Promise<void> {
  const { database } = resource.spec;

  async function isOwn(table: { schema: string; table: string }): Promise<boolean> {
    const { state } = namesOf(table);
    const readable = await client.query("SELECT WHERE has_table_privilege(to_regclass($1), 'SELECT')", [state]);
    if (readable.rows.length === 0) return false;
    // Through JSON, since a state table before version 5 has no installation.
    const { rows } = await client.query(
      `SELECT FROM ${state} s WHERE owner = $1 AND (to_jsonb(s) ->> 'installation' = $2) IS NOT FALSE`,
      [ownerOf(resource), installation ?? null],
    );
    return rows.length > 0;
  }

  const tables = (await client.query(outboxes)).rows as { schema: string; table: string }[];
  const isMigrated = tables.some(({ schema, table }) => schema === database.schema && table === database.table);
  if (isMigrated && (await isOwn(database))) return;
  for (const table of tables) if (await isOwn(table)) assertTableKept(tableOf(table), database);
}
