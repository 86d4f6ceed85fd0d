import pg from 'pg';
import type { Survey, TableName } from '../../../outbox/survey.ts';
import type { Server } from '../driver.ts';
import { sqlState, typedError } from '../errors.ts';
import { readTables } from './catalog.ts';

const sampleRows = 200;
const sampleBytes = 64 * 1024;

// With row_security off, a policy that would hide rows is an error, and so no count is ever too low.
const settings = `SET TRANSACTION READ ONLY; SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL row_security = off;
  SET LOCAL statement_timeout = '20s'; SET LOCAL lock_timeout = '5s'`;

/** No right to read, a timeout, a lock, or text that is not UTF-8. */
const unreadable = new Set(['42501', '57014', '55P03', '22021', '22P05']);

const quote = pg.escapeIdentifier;
const qualified = ({ schema, name }: TableName): string => `${quote(schema)}.${quote(name)}`;

export async function openSurvey(server: Server): Promise<Survey> {
  const session = await server.openSession(undefined);

  async function look<T>(work: () => Promise<T>): Promise<T> {
    try {
      await session.query(settings);
      return await work();
    } catch (error) {
      throw typedError(error);
    } finally {
      await session.rollback().catch(() => {});
    }
  }

  const read = (sql: string): Promise<pg.QueryResultRow[] | undefined> =>
    look(async () => {
      try {
        return (await session.query(sql)).rows;
      } catch (error) {
        if (unreadable.has(sqlState(error) ?? '')) return undefined;
        throw error;
      }
    });

  return {
    tables: () => look(() => readTables(session)),
    async sample(table, column) {
      const rows = await read(`SELECT value FROM (SELECT ${quote(column)}::text AS value FROM ${qualified(table)}
        LIMIT ${sampleRows}) first WHERE octet_length(value) <= ${sampleBytes}`);
      return rows?.map(({ value }) => value);
    },
    async tally(table, column, limit) {
      const rows = await read(`SELECT value::text, n FROM (SELECT ${quote(column)} AS value, count(*) AS n
        FROM ${qualified(table)} GROUP BY 1) counted ORDER BY 2 DESC, 1 LIMIT ${limit}`);
      return rows?.map(({ value, n }) => ({ value, rows: Number(n) }));
    },
    async count(table, nullIn) {
      const where = nullIn === undefined ? '' : `WHERE ${quote(nullIn)} IS NULL`;
      const rows = await read(`SELECT count(*) AS n FROM ${qualified(table)} ${where}`);
      return rows && Number(rows[0]?.n);
    },
    close: () => session.close(),
  };
}
