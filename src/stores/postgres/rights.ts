import pg from 'pg';
import type { Names } from './names.ts';
import type { Queryable } from './queryable.ts';

/** A privilege on the outbox table, the state table or the sequence. */
export type Right = readonly [privilege: 'SELECT' | 'UPDATE' | 'DELETE', on: 'table' | 'state' | 'sequence'];

export const readRights: readonly Right[] = [
  ['SELECT', 'table'],
  ['SELECT', 'state'],
];

/** What a relay cannot start without. Reaping also needs DELETE, and mending the sequence needs UPDATE on it. */
export const relayRights: readonly Right[] = [...readRights, ['UPDATE', 'table'], ['UPDATE', 'state']];

/** The GRANT statements that the session's role needs before it has these rights. */
export async function missingGrants(client: Queryable, names: Names, rights: readonly Right[]): Promise<string[]> {
  const { rows } = await client.query(
    `SELECT current_user AS role, r.object, string_agg(r.privilege, ', ' ORDER BY r.place) AS privileges
     FROM unnest($1::text[], $2::text[]) WITH ORDINALITY r (privilege, object, place)
     WHERE NOT has_table_privilege(to_regclass(r.object), r.privilege)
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

/**
 * The statement that lets the session's role see every row, if row-level security may hide some. A hidden row is
 * never published, and its followers overtake it. Only a policy that is plainly `true` is trusted.
 */
export async function rowSecurityFix(client: Queryable, names: Names): Promise<string | undefined> {
  const { rows } = await client.query(
    `WITH applies AS (
       SELECT p.polpermissive AS permissive, p.polcmd AS command, pg_get_expr(p.polqual, p.polrelid) = 'true'
                AND coalesce(pg_get_expr(p.polwithcheck, p.polrelid), 'true') = 'true' AS open
       FROM pg_policy p
       WHERE p.polrelid = to_regclass($1) AND p.polcmd <> 'a'
         AND EXISTS (SELECT FROM unnest(p.polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END))
     SELECT current_user AS role, EXISTS (SELECT FROM applies WHERE NOT permissive AND open IS NOT TRUE) AS restricted,
            EXISTS (SELECT FROM applies WHERE permissive AND command = '*' AND open) AS open
     WHERE row_security_active(to_regclass($1))`,
    [names.table],
  );
  const [found] = rows;
  if (!found || (found.open && !found.restricted)) return undefined;
  const role = pg.escapeIdentifier(found.role);
  return found.restricted
    ? `ALTER ROLE ${role} BYPASSRLS;`
    : `CREATE POLICY outbox_relay ON ${names.table} TO ${role} USING (true);`;
}
