import { hashOf } from '../../spec/hash.ts';
import type { OutboxRelay } from '../../spec/schema.ts';
import { ownerOf } from '../../spec/settings.ts';
import { assertTableKept, tableOf } from '../../spec/table-change.ts';
import { isAbsent, isDenied, ownColumns, unless } from './assumptions/catalog.ts';
import { errorNumber } from './errors.ts';
import { namesOf } from './names.ts';
import type { Queryable } from './server.ts';
import { bytes, literal } from './sql.ts';

/**
 * The comment of a state table that is not in the URL's database. A server holds the databases of many applications,
 * whose resources may have one name, so only the outboxes that were made through this one count.
 */
export const homeComment = (urlDatabase: string): string => `outbox-relay ${hashOf(urlDatabase, 16)}`;

export async function readUrlDatabase(client: Queryable): Promise<string | null> {
  return (await client.query<{ name: string | null }>('SELECT DATABASE() AS name'))[0]?.name ?? null;
}

/** The tables of one database that have our columns. */
export async function listOutboxes(client: Queryable, schema: string): Promise<string[]> {
  const rows = await client.query<{ name: string }>(
    `SELECT table_name AS name FROM information_schema.columns
     WHERE table_schema = ${namesOf({ schema, table: '' }).schemaValue} AND column_name IN (${ownColumns.map(literal)})`,
  );
  return [...new Set(rows.map(({ name }) => name))].sort();
}

const isNoState = (error: unknown): boolean => isAbsent(error) || isDenied(error) || errorNumber(error) === 1054;

/**
 * Throws a TableChangeHeld if the resource is about to start on a table while it owns another. It sees only the
 * outboxes whose state the session may read.
 */
export async function checkFormerTable(
  client: Queryable,
  resource: OutboxRelay,
  installation: string | undefined,
): Promise<void> {
  const { database } = resource.spec;
  async function isOwn(table: { schema: string; table: string }): Promise<boolean> {
    const here = installation === undefined ? '' : `AND (installation = ${bytes(installation)}) IS NOT FALSE`;
    const sql = `SELECT 1 FROM ${namesOf(table).state} WHERE owner = ${bytes(ownerOf(resource))} ${here}`;
    return !!(await client.query(sql).catch(unless(isNoState)))?.length;
  }
  if (await isOwn(database)) return;

  const home = await readUrlDatabase(client);
  const others = await client.query<{ name: string }>(
    `SELECT table_schema AS name FROM information_schema.tables
     WHERE table_name LIKE '%relay_state' AND table_comment = ${literal(homeComment(home ?? ''))}`,
  );
  for (const schema of new Set([...(home ? ['public'] : []), database.schema, ...others.map(({ name }) => name)])) {
    for (const table of await listOutboxes(client, schema)) {
      if (await isOwn({ schema, table })) assertTableKept(tableOf({ schema, table }), database);
    }
  }
}

/** Tables beside this one that have our columns, waiting events and no state: a renamed outbox, or a copy. */
export async function findStrays(client: Queryable, schema: string): Promise<string[]> {
  const strays = [];
  for (const table of await listOutboxes(client, schema)) {
    const names = namesOf({ schema, table });
    const hasNoState = await client.query(`SELECT 1 FROM ${names.state}`).then(() => false, isAbsent);
    const waiting = `SELECT 1 FROM ${names.table} WHERE relay_stage < 2 LIMIT 1`;
    if (hasNoState && (await client.query(waiting).catch(unless(isNoState)))?.length) strays.push(names.table);
  }
  return strays;
}
