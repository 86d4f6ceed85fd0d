import { setTimeout as sleep } from 'node:timers/promises';
import type { Held } from '../../../outbox/admin-store.ts';
import { errorNumber } from '../errors.ts';
import type { Names } from '../names.ts';
import type { Ordering } from '../order.ts';
import type { Session } from '../server.ts';
import { inPages } from './sort.ts';
import type { Spool } from './spool.ts';

/** A checked outbox, as a command sees it. */
export interface Admin {
  readonly session: Session;
  readonly names: Names;
  readonly ordering: Ordering;
  readonly signal: AbortSignal | undefined;
  /** A spool that lasts until the store closes. */
  keep<Row>(): Spool<Row>;
}

export function hold<Row>(admin: Admin, rows: Iterable<Row>): Held<Row> {
  const spool = admin.keep<Row>();
  for (const row of rows) spool.add(row);
  return {
    count: spool.count,
    async *pages(size) {
      for (const page of inPages(spool.read(), size)) {
        admin.signal?.throwIfAborted();
        yield page;
      }
    },
  };
}

const deadlock = 1213;
const maxTries = 10;

/** The server ends a deadlock by undoing one of its transactions whole, so `work` may run more than once. */
export async function inTransaction<T>({ session }: Admin, work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await session.transaction(work);
    } catch (error) {
      if (errorNumber(error) !== deadlock || tries === maxTries) throw error;
      await sleep(Math.random() * 20 * tries);
    }
  }
}
