import { patienceWith } from '../../common/patience.ts';
import { type Database, type Statement, TimedOut } from '../pool.ts';
import type { Queryable } from '../queryable.ts';

export const patient = patienceWith(TimedOut);

/** To read a whole backlog in an index's order would fetch each of its pages many times. */
export const pageByPage = [{ text: 'SET LOCAL enable_bitmapscan = on' }, { text: 'SET LOCAL enable_indexscan = off' }];

/** Runs each query in a transaction of its own, after `setUp`. */
export const clientOf = (database: Database, timeoutMs?: number, setUp: Statement[] = []): Queryable => ({
  query: async (text, values) => ({
    rows: (await database.transaction([...setUp, { text, values }], timeoutMs)).at(-1) as never[],
  }),
});
