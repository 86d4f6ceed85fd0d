import pg from 'pg';
import { RowRefused } from '../../outbox/store.ts';
import { describeDatabaseError } from './errors.ts';
import { failedPin, OneServer } from './one-server.ts';
import { Plans } from './plans.ts';

export interface Statement {
  readonly text: string;
  readonly values?: unknown[];
  readonly rowMode?: 'array';
  /** Its plan is worth keeping, and suits any values. */
  readonly frequent?: boolean;
}

/** What the store needs of a database. Errors have messages fit to show. */
export interface Database {
  /** Runs the statements in one READ COMMITTED transaction, and gives the rows of each once it has committed. */
  transaction(statements: readonly Statement[], timeoutMs?: number): Promise<unknown[][]>;
  /** Grows whenever a connection is lost, after which the server may have restarted. It is never another one. */
  readonly losses: number;
  close(): Promise<void>;
}

export class TimedOut extends Error {}
export class LockTimedOut extends Error {}

const maxConnections = 5;
/**
 * A primary that has become a read-only standby keeps its connections. The others are about a named statement, whose
 * result's type has changed, or which the server does not know or knows already.
 */
const spoilsConnection = new Set<string | undefined>(['25006', '0A000', '26000', '42P05']);
/** The server cancels a slow statement first. Only a silent connection lasts this much longer. */
const silenceMs = 2000;

/**
 * Every setting is local to its transaction, as PgBouncer requires. An outbox's statistics are usually stale, so
 * the planner is left no choice but to follow the indexes. `tcp_user_timeout` frees the locks of a relay that
 * has stopped reading its reply.
 */
export function begin(timeoutMs: number): string {
  return `BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = ${Math.ceil(timeoutMs)}; SET LOCAL tcp_user_timeout = ${Math.ceil(timeoutMs)};
    SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL max_parallel_workers_per_gather = 0`;
}

/**
 * `pg.Pool` fixes its settings once, whereas `connect` rereads Secrets each time. A transaction is written to the
 * socket whole, so a relay that freezes leaves none open.
 */
export function createPool(
  connect: (extra: pg.ClientConfig) => Promise<pg.Client>,
  defaultTimeoutMs: number,
  server = new OneServer(),
): Database {
  const all = new Map<pg.Client, Plans>();
  const idle: pg.Client[] = [];
  const waiting: (() => void)[] = [];
  let connecting = 0;
  let fullUntil = 0;
  let losses = 0;
  let closed = false;

  function discard(client: pg.Client): void {
    if (!all.delete(client)) return;
    server.forget(client);
    losses++;
    if (idle.includes(client)) idle.splice(idle.indexOf(client), 1);
    client.connection.stream.destroy();
    waiting.shift()?.();
  }

  async function acquire(): Promise<pg.Client> {
    for (;;) {
      if (closed) throw new Error('the relay is stopping');
      const spare = idle.pop();
      if (spare) return spare;
      if (all.size + connecting >= maxConnections || (all.size > 0 && performance.now() < fullUntil)) {
        await new Promise<void>((resolve) => waiting.push(resolve));
        continue;
      }
      connecting++;
      try {
        const client = await connect({ pipeline: true });
        client.on('error', () => discard(client)).on('end', () => discard(client));
        await server.admit(client);
        all.set(client, new Plans(client));
        if (!closed) return client;
        discard(client);
      } catch (error) {
        // The server may have no connection to spare. Those that we have are enough to go on.
        fullUntil = performance.now() + 1000;
        if (all.size > 0) continue;
        waiting.shift()?.();
        throw error;
      } finally {
        connecting--;
      }
    }
  }

  return {
    get losses() {
      return losses + server.restarts;
    },
    async transaction(statements, timeoutMs = defaultTimeoutMs) {
      const client = await acquire();
      const plans = all.get(client) ?? new Plans(client);
      let silent = false;
      const timer = setTimeout(() => {
        silent = true;
        // Whatever silenced this connection has most likely silenced the others.
        for (const each of [client, ...idle]) discard(each);
      }, timeoutMs + silenceMs);

      const { stream } = client.connection;
      stream.cork();
      const replies = plans.send(begin(timeoutMs) + server.pin(client), [...statements, { text: 'COMMIT' }]);
      stream.uncork();
      const results = await Promise.allSettled(replies);
      clearTimeout(timer);

      const error: unknown = results.find((result) => result.status === 'rejected')?.reason;
      if (error && (!(error instanceof pg.DatabaseError) || spoilsConnection.has(error.code))) discard(client);
      const strayed = results[0]?.status === 'rejected' && failedPin(error);
      // A new connection finds out whether the server has restarted, or is another.
      if (strayed) for (const each of [client, ...idle]) discard(each);
      if (all.has(client)) {
        idle.push(client);
        waiting.shift()?.();
      }
      if (silent) throw new Error(`the database gave no answer for ${Math.round((timeoutMs + silenceMs) / 1000)} s`);
      if (strayed) throw new Error('the server behind the pooler has restarted, or is another');
      if (error) throw classify(error);
      return results.slice(1, -1).map((result) => (result.status === 'fulfilled' ? result.value.rows : []));
    },
    async close() {
      closed = true;
      for (const wake of waiting.splice(0)) wake();
      for (const client of all.keys()) {
        // Says goodbye, but does not wait for an answer that a silent server would never give.
        if (idle.includes(client)) void client.end();
        discard(client);
      }
    },
  };
}

function classify(error: unknown): Error {
  const code = (error instanceof pg.DatabaseError && error.code) || '';
  const message = describeDatabaseError(error);
  if (code === '57014') return new TimedOut(message);
  if (code === '55P03') return new LockTimedOut(message);
  // Bad data, a constraint, or a trigger's exception.
  return /^(22|23|27|P0)/.test(code) ? new RowRefused(message) : new Error(message);
}
