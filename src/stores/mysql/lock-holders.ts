import { errorNumber } from './errors.ts';
import type { Names } from './names.ts';
import type { Queryable } from './server.ts';
import { literal } from './sql.ts';

export const isLockedOut = (error: unknown): boolean => [1205, 1213].includes(errorNumber(error) ?? 0);

export interface Holder {
  readonly id: number;
  readonly user: string | null;
}

/** The modes of a metadata lock that keep writers out. */
const stopsWriters = "REGEXP 'READ_ONLY|NO_WRITE|NO_READ_WRITE|^(MDL_)?EXCLUSIVE'";

/**
 * The other sessions that hold a lock on the outbox or its state, longest idle first: any lock, or only one that keeps
 * writers out. Each source needs a right, a setting or a plugin, so none may be found.
 */
export async function findHolders(client: Queryable, names: Names, which: 'any' | 'blocking'): Promise<Holder[]> {
  const on = (schema: string, table: string): string =>
    `${schema} = ${names.schemaValue} AND ${table} IN (${[names.bareTable, names.derive('relay_state')].map(literal)})`;
  const mode = (column: string): string => (which === 'any' ? '' : `AND ${column} ${stopsWriters}`);
  const inInstrument = (table: string): string =>
    `SELECT t.processlist_id AS id FROM performance_schema.${table} l
     JOIN performance_schema.threads t ON t.thread_id = l.owner_thread_id WHERE ${on('l.object_schema', 'l.object_name')}`;
  const sources = [
    `${inInstrument('metadata_locks')} AND l.lock_status = 'GRANTED' ${mode('l.lock_type')}`,
    `SELECT thread_id AS id FROM information_schema.metadata_lock_info WHERE ${on('table_schema', 'table_name')} ${mode('lock_mode')}`,
    // MySQL 5.7 records no metadata locks by default. A table that an idle session keeps open is under LOCK TABLES.
    `${inInstrument('table_handles')} AND t.processlist_command = 'Sleep'`,
  ];
  for (const source of sources) {
    const holders = await client
      .query<Holder>(
        `SELECT l.id AS id, MAX(p.user) AS user FROM (${source}) l LEFT JOIN information_schema.processlist p ON p.id = l.id
         WHERE l.id <> CONNECTION_ID() GROUP BY l.id ORDER BY MAX(p.time) DESC`,
      )
      .catch(() => []);
    if (holders.length > 0) return holders;
  }
  return [];
}

export const describeHolder = ({ id, user }: Holder): string => `session ${id}${user ? ` of user "${user}"` : ''}`;
