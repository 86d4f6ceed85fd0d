import { PGlite, types } from '@electric-sql/pglite';
import { begin, type Database } from './pool.ts';

/** A PostgreSQL in this process's memory, for the demo. It has one session, so transactions take turns. */
export async function createEmbedded(defaultTimeoutMs: number): Promise<{ session: PGlite; database: Database }> {
  // The store expects a bigint as text, which is how pg gives it.
  const session = await PGlite.create({ parsers: { [types.INT8]: (text) => text } });
  const database: Database = {
    losses: 0,
    transaction: (statements, timeoutMs = defaultTimeoutMs) =>
      session.transaction(async (transaction) => {
        await transaction.exec(begin(timeoutMs));
        const results: unknown[][] = [];
        for (const { text, values, rowMode } of statements) {
          results.push((await transaction.query(text, values, { rowMode })).rows);
        }
        return results;
      }),
    close: () => session.close(),
  };
  return { session, database };
}
