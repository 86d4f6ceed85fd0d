import { explain, sqlStateOf, withoutValues } from './driver-errors.ts';
import { OutboxError } from './errors.ts';
import { errorNumberOf } from './mysql-errors.ts';

/** One connection with a transaction open. One of pg or mysql2, or a TypeORM manager, needs no adapter. */
export interface Transaction {
  query(text: string, values: unknown[]): PromiseLike<{ rows: unknown[] } | unknown[]>;
  /** Makes passing a pg Pool a type error. */
  readonly totalCount?: never;
  /** The same for a pool of mysql2. */
  readonly getConnection?: never;
}

/** That, or a connection of mysql2 that takes callbacks. */
export type Connection = Transaction | { promise(): Transaction; readonly getConnection?: never };

type Mysql2 = { promise?(): Transaction; connection?: { promise?: unknown } } | undefined;

/** A connection of mysql2 in its form with promises, if `tx` is one in either form. */
export function mysql2Of(tx: Connection): Transaction | undefined {
  const given = tx as Mysql2;
  if (typeof given?.promise === 'function') return given.promise();
  return typeof given?.connection?.promise === 'function' ? (tx as Transaction) : undefined;
}

export const notATransaction = (): OutboxError =>
  new OutboxError(
    'NO_TRANSACTION',
    'the first argument must be a transaction with a query(text, values) method that gives a promise',
  );

export const outsideTransaction = (): OutboxError =>
  new OutboxError(
    'NO_TRANSACTION',
    "this connection is in no transaction, so the write would commit apart from your own: run BEGIN first, or pass your ORM's transaction",
  );

const wrongDialect = (): OutboxError =>
  new OutboxError('INVALID_OPTION', "this connection is to MySQL or MariaDB: pass the option dialect: 'mysql'");

const noActiveTransaction = '25P01';
const mysqlSyntaxError = 1064;

// PostgreSQL refuses LOCK outside a transaction block. Every role may take this one, and no ordinary work waits for it.
const probe = 'LOCK TABLE pg_catalog.pg_am IN ACCESS SHARE MODE';

/** Runs one write to PostgreSQL's `table`, but only inside a transaction that the caller opened. Gives the driver's result. */
export async function writeInTransaction(
  tx: Transaction,
  table: string,
  text: string,
  values: unknown[],
): Promise<unknown> {
  if (typeof tx?.query !== 'function') throw notATransaction();
  if (mysql2Of(tx)) throw wrongDialect();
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
    throw withoutValues(error, table, explain);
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
    if (errorNumberOf(error) === mysqlSyntaxError) throw wrongDialect();
    // The probe has no values, so its error may pass as it is.
    throw sqlStateOf(error) === noActiveTransaction ? outsideTransaction() : error;
  }
}
