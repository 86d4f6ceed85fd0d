import { sqlStateOf, withoutValues } from './driver-errors.ts';
import { OutboxError } from './errors.ts';

/** One connection with a transaction open. A pg client or a TypeORM manager is one; others need a short adapter. */
export interface Transaction {
  query(text: string, values: unknown[]): PromiseLike<{ rows: unknown[] } | unknown[]>;
  /** Makes passing a pg Pool a type error. */
  readonly totalCount?: never;
}

const noActiveTransaction = '25P01';

// PostgreSQL refuses LOCK outside a transaction block. Every role may take this one, and no ordinary work waits for it.
const probe = 'LOCK TABLE pg_catalog.pg_am IN ACCESS SHARE MODE';

/** Runs one write to `table`, but only inside a transaction that the caller opened. Gives the driver's result. */
export async function writeInTransaction(
  tx: Transaction,
  table: string,
  text: string,
  values: unknown[],
): Promise<unknown> {
  if (typeof tx?.query !== 'function') {
    throw new OutboxError(
      'NO_TRANSACTION',
      'the first argument must be a transaction with a query(text, values) method',
    );
  }
  if ('totalCount' in tx) {
    throw new OutboxError(
      'NO_TRANSACTION',
      'a pool would write outside your transaction: pass the client from pool.connect() on which you ran BEGIN',
    );
  }
  // A recent pg remembers the server's last word on this, which saves the round trip.
  if ((tx as { getTransactionStatus?(): unknown }).getTransactionStatus?.() !== 'T') await askServer(tx);
  try {
    return await tx.query(text, values);
  } catch (error) {
    throw withoutValues(error, table);
  }
}

/** The rows of a driver's result, if it has one of the two shapes. */
export function rowsOf(result: unknown): unknown[] | undefined {
  const rows = Array.isArray(result) ? result : (result as { rows?: unknown } | null | undefined)?.rows;
  return Array.isArray(rows) ? rows : undefined;
}

async function askServer(tx: Transaction): Promise<void> {
  try {
    await tx.query(probe, []);
  } catch (error) {
    // The probe has no values, so its error may pass as it is.
    if (sqlStateOf(error) !== noActiveTransaction) throw error;
    throw new OutboxError(
      'NO_TRANSACTION',
      "this connection is in no transaction, so the write would commit apart from your own: run BEGIN first, or pass your ORM's transaction",
    );
  }
}
