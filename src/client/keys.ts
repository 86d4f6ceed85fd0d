import { createHash } from 'node:crypto';
import { OutboxError } from './errors.ts';
import { rowsOf } from './transaction.ts';

/** An entry of the table's index holds about 2,700 bytes, and a captured event's id may be longer. */
export const maxKeyBytes = 2600;

/** The key itself, or its digest if it is too long. */
export function storedKey(consumer: string, key: string): string {
  const fits = Buffer.byteLength(consumer + key) <= maxKeyBytes;
  return fits ? key : `sha256:${createHash('sha256').update(key).digest('hex')}`;
}

/** A result of another shape, such as a pair of rows and a count, would look as if it always had a row. */
export function hasRow(result: unknown): boolean {
  const rows = rowsOf(result);
  if (rows && rows.length <= 1) return rows.length === 1;
  throw new OutboxError(
    'NO_TRANSACTION',
    "the transaction's query(text, values) must give an array of rows, or {rows}",
  );
}
