import { withoutValues } from './driver-errors.ts';
import { OutboxError } from './errors.ts';
import { errorNumberOf, explain } from './mysql-errors.ts';
import { type Connection, mysql2Of, notATransaction, outsideTransaction, type Transaction } from './transaction.ts';

const serverStatus = { inTransaction: 1, autocommit: 2 };
const errors = { cannotBePrepared: 1295, noSuchSavepoint: 1305 };

/** mysql2 gives a pair of the rows and their fields. */
export function adapt(tx: Connection): Transaction {
  const connection = mysql2Of(tx);
  if (!connection) return tx as Transaction;
  return { query: async (text, values) => ((await connection.query(text, values)) as unknown[][])[0] as unknown[] };
}

/** Runs one statement on `table`, but only inside a transaction that the caller opened. Gives its result. */
export async function writeInTransaction(
  given: Connection,
  table: string,
  text: string,
  values: unknown[],
): Promise<unknown> {
  if (typeof (given as Transaction | undefined)?.query !== 'function') throw notATransaction();
  if ('getConnection' in given) {
    throw new OutboxError(
      'NO_TRANSACTION',
      'a pool would write outside your transaction: pass the connection from pool.getConnection() on which you began it',
    );
  }
  const tx = adapt(given);
  if (!(await (tx === given ? keepsSavepoint(tx) : saysSo(tx)))) throw outsideTransaction();
  return run(tx, table, text, values);
}

/** For a statement that follows such a write. */
export async function run(tx: Transaction, table: string, text: string, values: unknown[]): Promise<unknown> {
  try {
    return await tx.query(text, values);
  } catch (error) {
    throw withoutValues(error, table, explain);
  }
}

/** Each answer carries the session's state. With autocommit off, the write itself begins a transaction. */
async function saysSo(tx: Transaction): Promise<boolean> {
  const { serverStatus: status } = (await tx.query('DO 0', [])) as unknown as { serverStatus: number };
  return (status & serverStatus.inTransaction) !== 0 || (status & serverStatus.autocommit) === 0;
}

/** An ORM hides that state, and no query tells it to every user. Outside a transaction, a savepoint ends at once. */
async function keepsSavepoint(tx: Transaction): Promise<boolean> {
  // Both are queued at once, so that no statement of the caller's comes between them.
  const answers = ['SAVEPOINT', 'RELEASE SAVEPOINT'].map((verb) => tx.query(`${verb} outbox_relay_probe`, []));
  // A driver that takes a callback would seem to succeed at everything.
  if (typeof answers[0]?.then !== 'function') throw notATransaction();
  const failure = (await Promise.allSettled(answers)).find((answer) => answer.status === 'rejected');
  if (!failure) return true;
  const number = errorNumberOf(failure.reason);
  if (number === errors.noSuchSavepoint) return false;
  // A probe has no values, so its error may pass as it is.
  if (number !== errors.cannotBePrepared) throw failure.reason;
  // The other probes fail inside a transaction, and Prisma silently skips whatever is sent beside a failing statement.
  throw new OutboxError(
    'INVALID_OPTION',
    "this driver prepares every statement, and MySQL cannot prepare a SAVEPOINT: give Prisma's adapter useTextProtocol: true, or use mysql2's query in place of execute",
  );
}
