import pg from 'pg';
import type { Names } from './names.ts';
import type { Queryable } from './queryable.ts';

/** A privilege on the outbox table, the state table or the sequence. */
export type Right = readonly [privilege: 'SELECT' | 'UPDATE' | 'DELETE' | 'USAGE', on: 'table' | 'state' | 'sequence'];

export const readRights: readonly Right[] = [
  ['SELECT', 'table'],
  ['SELECT', 'state'],
];

/** What a relay cannot start without. Reaping also needs DELETE, and mending the sequence needs UPDATE on it. */
export const relayRights: readonly Right[] = [
  ...readRights,
  ['UPDATE', 'table'],
  ['UPDATE', 'state'],
  ['USAGE', 'sequence'],
];

/** The GRANT statements that the session's role needs before it has these rights. */
export async function missingGrants(client: Queryable, names: Names, rights: readonly Right[]): Promise<string[]> {
  const { rows } = await client.query(
    `SELECT current_user AS role, r.object, string_agg(r.privilege, ', ' ORDER BY r.place) AS privileges
     FROM unnest($1::text[], $2::text[]) WITH ORDINALITY r (privilege, object, place)
     -- The relay only reads the sequence's value, for which either right will do.
     WHERE NOT CASE r.privilege WHEN 'USAGE' THEN has_sequence_privilege(to_regclass(r.object), 'USAGE, SELECT')
       ELSE has_table_privilege(to_regclass(r.object), r.privilege) END
     GROUP BY r.object ORDER BY min(r.place)`,
    [rights.map(([privilege]) => privilege), rights.map(([, on]) => names[on])],
  );
  return rows.map((row) => `GRANT ${row.privileges} ON ${row.object} TO ${pg.escapeIdentifier(row.role)};`);
}

/** The GRANT that the session's role needs before it can even look the table up, if it needs one. */
export async function missingSchemaGrant(client: Queryable, names: Names): Promise<string | undefined> {
  const { rows } = await client.query(
    `SELECT current_user AS role WHERE NOT has_schema_privilege(to_regnamespace($1), 'USAGE')`,
    [names.schema],
  );
  return rows[0] && `GRANT USAGE ON SCHEMA ${names.schema} TO ${pg.escapeIdentifier(rows[0].role)};`;
}

/** Whether one of the table's policies that bear on the session's role meets the condition, which may use `open`. */
const hasPolicy = (table: string, condition: string): string => `EXISTS (
  SELECT FROM pg_policy, LATERAL (
    SELECT pg_get_expr(polqual, polrelid) = 'true' AND coalesce(pg_get_expr(polwithcheck, polrelid), 'true') = 'true'
  ) plainly (open)
  WHERE polrelid = ${table} AND polcmd <> 'a' AND ${condition}
    AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END))`;

const isRestricted = (table: string): string => hasPolicy(table, 'NOT polpermissive AND open IS NOT TRUE');

/** A hidden row is never published, and its followers overtake it. Only a policy that is plainly `true` is trusted. */
export const seesEveryRow = (table: string): string =>
  `(NOT row_security_active(${table})
    OR ${hasPolicy(table, "polpermissive AND polcmd = '*' AND open")} AND NOT ${isRestricted(table)})`;

/** The table or state table of which row-level security may hide rows, and the statement that shows them all. */
export async function hiddenRows(client: Queryable, names: Names): Promise<{ table: string; fix: string } | undefined> {
  const { rows } = await client.query(
    `SELECT name, current_user AS role, ${isRestricted('to_regclass(name)')} AS restricted
     FROM unnest($1::text[]) name WHERE NOT ${seesEveryRow('to_regclass(name)')} AND to_regclass(name) IS NOT NULL`,
    [[names.table, names.state]],
  );
  const [found] = rows;
  if (!found) return undefined;
  const role = pg.escapeIdentifier(found.role);
  const fix = found.restricted
    ? `ALTER ROLE ${role} BYPASSRLS;`
    : `CREATE POLICY outbox_relay ON ${found.name} TO ${role} USING (true);`;
  return { table: found.name, fix };
}
