import type { QueryResultRow } from 'pg';
import type { Names } from '../names.ts';
import type { Ordering, Queryable } from '../queryable.ts';
import type { Schema } from '../schema.ts';

/**
 * A command's connection. It is always inside a READ COMMITTED transaction, which holds no snapshot between
 * statements but keeps PgBouncer from handing the server connection, and our cursor with it, to someone else.
 */
export interface Session extends Queryable {
  /** Ends the transaction, and begins the next. */
  commit(): Promise<void>;
  rollback(): Promise<void>;
  close(): Promise<void>;
}

/** A checked outbox, as a command sees it. */
export interface Admin {
  readonly session: Session;
  readonly names: Names;
  readonly ordering: Ordering;
  readonly schema: Schema;
}

/** A scan may be long and a person may be slow to answer, but nothing waits long for a lock. */
const settings = `
  SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL lock_timeout = '30s';
  SET LOCAL jit = off; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'`;

export async function openSession(client: Queryable & { end(): Promise<void> }): Promise<Session> {
  const run = async (sql: string): Promise<void> => void (await client.query(`${sql}; ${settings}`));
  await run('BEGIN ISOLATION LEVEL READ COMMITTED').catch(async (error) => {
    await client.end();
    throw error;
  });
  return {
    query: (text, values) => client.query(text, values),
    commit: () => run('COMMIT AND CHAIN'),
    rollback: () => run('ROLLBACK AND CHAIN'),
    async close() {
      await client.query('ROLLBACK; CLOSE ALL; SELECT pg_advisory_unlock_all()').catch(() => {});
      await client.end();
    },
  };
}

/** A query's result, kept by the server. */
export interface Held<Row> {
  readonly count: number;
  /** From the first row, each time. */
  pages(size: number): AsyncIterable<Row[]>;
}

/** Runs the query once. What a person then confirms is what is acted on, in bounded memory and with no old snapshot. */
export async function hold<Row extends QueryResultRow>(
  session: Session,
  text: string,
  values: unknown[],
): Promise<Held<Row>> {
  // Otherwise the planner would favour the first rows of a result that is read whole.
  await session.query('SET LOCAL cursor_tuple_fraction = 1');
  await session.query(`DECLARE held SCROLL CURSOR WITH HOLD FOR ${text}`, values);
  await session.commit();
  const moved = (await session.query('MOVE ALL IN held')) as unknown as { rowCount: number };
  return {
    count: moved.rowCount,
    async *pages(size) {
      await session.query('MOVE ABSOLUTE 0 IN held');
      for (let seen = 0; seen < moved.rowCount; seen += size) {
        yield (await session.query(`FETCH ${size} FROM held`)).rows as Row[];
      }
    },
  };
}
