import type { Result, Statement, Transaction } from '../server.ts';
import { takeLock, whileWritable } from './guards.ts';
import { type Link, queryableOf } from './link.ts';
import { restSeconds } from './settings.ts';

/** One round trip. With assignments, it opens with a SET that makes them, and that has no result. */
export type Send = (statements: readonly Statement[], assignments?: string) => Promise<Result[]>;

export interface Terms {
  readonly lock: string | undefined;
  readonly lockWaitSeconds: number;
  /** The server ends a connection that says nothing for this long, and so frees its locks. */
  readonly frozenSeconds: number;
}

export async function transact<T>(
  link: Link,
  send: Send,
  { lock, lockWaitSeconds, frozenSeconds }: Terms,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const opening = `wait_timeout = ${frozenSeconds}${lock ? `, ${takeLock(lock, lockWaitSeconds)}` : ''}`;
  const closing = { sql: `SET wait_timeout = ${restSeconds}${lock ? `, @released = RELEASE_LOCK(${lock})` : ''}` };
  const commit = [{ sql: `SET ${whileWritable}` }, { sql: 'COMMIT' }, closing];
  let begun = false;
  let ended = false;
  /** Each step waits for the one before, and fails if that was rolled back, since it would commit by itself. */
  let last: Promise<unknown> = Promise.resolve();

  function step(statements: readonly Statement[], tail: readonly Statement[]): Promise<Result[]> {
    if (ended) return Promise.reject(new Error('the transaction has ended'));
    const head = begun ? [] : [{ sql: 'START TRANSACTION' }];
    const assignments = begun ? undefined : opening;
    begun = true;
    ended = tail.length > 0;
    const results = last.then(() => send([...head, ...statements, ...tail], assignments));
    last = results.then(
      () => {},
      async (error) => {
        if (tail.length > 0 || !(await link.isInTransaction(send))) throw error;
      },
    );
    last.catch(() => {});
    return results.then((all) => all.slice(head.length, all.length - tail.length));
  }

  try {
    const result = await work({
      ...queryableOf((statements) => step(statements, [])),
      finish: (statements) => step(statements, commit),
    });
    await (begun && !ended ? step([], commit) : last);
    return result;
  } catch (error) {
    ended = true;
    await last.catch(() => {});
    if (begun) await send([{ sql: 'ROLLBACK' }, closing]).catch(() => link.destroy());
    throw error;
  } finally {
    ended = true;
  }
}
