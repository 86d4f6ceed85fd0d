import { type Database, type Statement, TimedOut } from '../pool.ts';
import type { Queryable } from '../queryable.ts';

const maxPatienceMs = 3_600_000;

/** To read a whole backlog in an index's order would fetch each of its pages many times. */
export const pageByPage = [{ text: 'SET LOCAL enable_bitmapscan = on' }, { text: 'SET LOCAL enable_indexscan = off' }];

/** Runs each query in a transaction of its own, after `setUp`. */
export const clientOf = (database: Database, timeoutMs?: number, setUp: Statement[] = []): Queryable => ({
  query: async (text, values) => ({
    rows: (await database.transaction([...setUp, { text, values }], timeoutMs)).at(-1) as never[],
  }),
});

/** For work that grows with the backlog: each time it runs out of time, it gets twice as much. */
export function patient<T, Given extends unknown[]>(
  atLeastMs: number,
  work: (timeoutMs: number, ...given: Given) => Promise<T>,
): (...given: Given) => Promise<T> {
  let timeoutMs = atLeastMs;
  return async (...given) => {
    const startedAt = performance.now();
    try {
      const result = await work(timeoutMs, ...given);
      timeoutMs = Math.max(atLeastMs, 4 * (performance.now() - startedAt));
      return result;
    } catch (error) {
      if (error instanceof TimedOut) timeoutMs = Math.min(timeoutMs * 2, maxPatienceMs);
      throw error;
    }
  };
}
