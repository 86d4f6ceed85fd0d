import { SchemaFault } from '../../outbox/driver.ts';
import { isAbsent, isDenied, readAccount } from './assumptions/catalog.ts';
import { loggingFault } from './assumptions/settings.ts';
import { errorNumber } from './errors.ts';
import type { Names } from './names.ts';
import type { Queryable } from './server.ts';
import { literal } from './sql.ts';

/** Each includes the one before it. */
export type Access = 'read' | 'write' | 'reap';

/** A read-only server, and one that logs statements, refuse a write only after they have checked the right. */
export const refusesWrites = (error: unknown): boolean => [1290, 1665, 1792, 1836].includes(errorNumber(error) ?? 0);

/**
 * The GRANT statements that the session's account needs, with no semicolons. Rights can come through roles and
 * wildcards, so the server is asked: EXPLAIN checks them, and runs nothing. A table that is absent needs none.
 */
export async function missingGrants(client: Queryable, names: Names, access: Access): Promise<string[]> {
  const isRefused = (sql: string): Promise<boolean> =>
    client.query(`EXPLAIN ${sql} WHERE false`).then(
      () => false,
      (error) => {
        if (!isDenied(error) && !isAbsent(error) && !refusesWrites(error)) throw error;
        return isDenied(error);
      },
    );
  const grants = [];
  // Nobody grants UPDATE on these two columns alone.
  for (const [table, column] of [
    [names.table, 'relay_seq'],
    [names.state, 'only_row'],
  ]) {
    const lacks = [
      (await isRefused(`SELECT * FROM ${table}`)) && 'SELECT',
      access !== 'read' && (await isRefused(`UPDATE ${table} SET ${column} = 1`)) && 'UPDATE',
      access === 'reap' && table === names.table && (await isRefused(`DELETE FROM ${table}`)) && 'DELETE',
    ].filter((right) => !!right);
    if (lacks.length > 0) grants.push(`GRANT ${lacks.join(', ')} ON ${table} TO ${await readAccount(client)}`);
  }
  return grants;
}

/** Throws a SchemaFault unless the server lets the session work on the table in this way. */
export async function checkRights(client: Queryable, names: Names, access: Access): Promise<void> {
  const grants = await missingGrants(client, names, access);
  if (grants.length > 0) {
    const fix = grants.map((grant) => `${grant};`).join(' ');
    throw new SchemaFault('RightMissing', 'the database user lacks a right that it needs', fix);
  }
  const fault = access !== 'read' && (await loggingFault(client));
  if (fault) throw fault;
}

/**
 * Whether the account has the right TRIGGER on the table. No statement tries that right without locking the table, so
 * this reads the grants, with those of the active roles. Nothing is refused on its word.
 */
export async function seesTriggers(client: Queryable, names: Names): Promise<boolean> {
  const name = '(\\*|`(?:[^`]|``)*`)';
  const grant = new RegExp(`^GRANT [^\`]*\\b(?:ALL PRIVILEGES|TRIGGER)\\b.*? ON ${name}\\.${name} TO `, 's');
  const matches = (value: string, quoted: string): string =>
    quoted === '*'
      ? 'true'
      : `${value} LIKE ${literal(quoted.slice(1, -1).replaceAll('``', '`'))} ESCAPE ${literal('\\')}`;
  for (const row of await client.query('SHOW GRANTS')) {
    const [, schema, table] = grant.exec(`${Object.values(row)[0]}`) ?? [];
    if (!schema || !table) continue;
    const covers = `${matches(`CONVERT(${names.schemaValue} USING utf8mb4)`, schema)} AND ${matches(literal(names.bareTable), table)}`;
    if ((await client.query(`SELECT 1 FROM DUAL WHERE ${covers}`)).length > 0) return true;
  }
  return false;
}
