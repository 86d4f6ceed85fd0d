import { errorNumber } from '../errors.ts';
import { LockTimedOut, type Queryable, TimedOut } from '../server.ts';
import { among, type Seq } from '../sql.ts';
import { byKey, type Outbox } from './outbox.ts';

/** Makes a query that locks those of some rows that meet the condition, and that nobody else has locked. */
export type Locking = (columns: string, condition: string, some?: readonly Seq[]) => string;

const probeMs = 25;
const maxProbingMs = 2000;
const queryInterrupted = 1317;

/** Rows are locked by primary key and in READ COMMITTED, which locks no gap, and so holds up no insert. */
export async function lockingOf(transaction: Queryable, outbox: Outbox, seqs: readonly Seq[]): Promise<Locking> {
  const { skipLocked } = await outbox.database.flavour();
  const free = skipLocked ? undefined : new Set(await lockByProbing(transaction, outbox, seqs));
  return (columns, condition, some = seqs) => `
    SELECT ${columns} FROM ${byKey(outbox.names)}
    WHERE ${among('relay_seq', free ? some.filter((seq) => free.has(seq)) : some)} AND ${condition}
    FOR UPDATE${skipLocked ? ' SKIP LOCKED' : ''}`;
}

/** Stands in for SKIP LOCKED. A wait for a lock lasts a second at least, but a query can be given less. */
async function lockByProbing(transaction: Queryable, { names }: Outbox, seqs: readonly Seq[]): Promise<readonly Seq[]> {
  async function locks(some: readonly Seq[]): Promise<boolean> {
    try {
      await transaction.query(`
        SELECT /*+ MAX_EXECUTION_TIME(${probeMs + (some.length >> 2)}) */ COUNT(*) FROM ${byKey(names)}
        WHERE ${among('relay_seq', some)} FOR UPDATE`);
      return true;
    } catch (error) {
      const number = errorNumber(error);
      // Without a number the server has not answered, and the transaction is lost.
      if (number === queryInterrupted || (error instanceof TimedOut && number !== undefined)) return false;
      throw error;
    }
  }

  if (await locks(seqs)) return seqs;
  const free: Seq[] = [];
  let refusals = 0;
  for (const seq of seqs) {
    // A busy server may let one try run out by itself.
    if ((await locks([seq])) || (await locks([seq]))) free.push(seq);
    else if (++refusals * 2 * probeMs > maxProbingMs) {
      throw new LockTimedOut('another transaction keeps many rows locked, and this server has no SKIP LOCKED');
    }
  }
  return free;
}
