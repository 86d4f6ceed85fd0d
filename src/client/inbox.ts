import { createHash } from 'node:crypto';
import { OutboxError } from './errors.ts';
import { text } from './fields.ts';
import { qualifiedName } from './names.ts';
import { rowsOf, type Transaction, writeInTransaction } from './transaction.ts';

export interface InboxOptions {
  /** Names the effect. Consumers with different names each handle an event once; replicas share a name. */
  readonly consumer: string;
  /** Default: `public`. */
  readonly schema?: string | undefined;
  /** Default: `processed_event`. */
  readonly table?: string | undefined;
}

export interface Inbox {
  /** Creates the table of handled keys, if it is not there. For your own migrations. */
  readonly createTableSql: string;
  /**
   * Records the key in `tx` and runs `effect`, unless the key is already recorded. Gives whether `effect` ran.
   * A concurrent delivery of the same key waits here until this transaction ends.
   */
  once(tx: Transaction, idempotencyKey: string, effect: () => unknown): Promise<boolean>;
}

/** An entry of the table's index holds about 2,700 bytes, and a captured event's id may be longer. */
const maxKeyBytes = 2600;

export function createInbox(options: InboxOptions): Inbox {
  const consumer = options?.consumer;
  if (typeof consumer !== 'string' || consumer === '')
    throw new OutboxError('INVALID_OPTION', 'consumer must be a name');
  const table = qualifiedName(options.schema ?? 'public', options.table ?? 'processed_event');
  const record = `INSERT INTO ${table} (consumer, idempotency_key) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1`;
  // A long key that compresses well fits the index, so another program may have recorded it as it is.
  const recordDigest = `INSERT INTO ${table} (consumer, idempotency_key) SELECT $1::text, $2::text
    WHERE NOT EXISTS (SELECT FROM ${table} WHERE consumer = $1::text AND idempotency_key = $3::text)
    ON CONFLICT DO NOTHING RETURNING 1`;
  const forget = `DELETE FROM ${table} WHERE consumer = $1 AND idempotency_key = $2`;
  return {
    createTableSql: `CREATE TABLE IF NOT EXISTS ${table} (
  consumer text NOT NULL,
  idempotency_key text NOT NULL,
  processed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (consumer, idempotency_key)
)`,
    async once(tx, idempotencyKey, effect) {
      // An empty key, as from a missing header, would make every later event look like a duplicate.
      const given = text('idempotencyKey', idempotencyKey);
      const fits = Buffer.byteLength(consumer + given) <= maxKeyBytes;
      const key = [consumer, fits ? given : `sha256:${createHash('sha256').update(given).digest('hex')}`];
      const result = await writeInTransaction(tx, table, fits ? record : recordDigest, fits ? key : [...key, given]);
      try {
        if (!isRecorded(result)) return false;
        await effect();
      } catch (error) {
        // A caller that catches this and commits must not lose the event. If the DELETE fails, so has the
        // transaction, and the key goes with it.
        await Promise.allSettled([tx.query(forget, key)]);
        throw error;
      }
      return true;
    },
  };
}

/** A result of another shape, such as a pair of rows and a count, would make every delivery look like the first. */
function isRecorded(result: unknown): boolean {
  const rows = rowsOf(result);
  if (rows && rows.length <= 1) return rows.length === 1;
  throw new OutboxError(
    'NO_TRANSACTION',
    "the transaction's query(text, values) must give an array of rows, or {rows}",
  );
}
