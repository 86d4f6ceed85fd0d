import { randomUUID } from 'node:crypto';
import type { Keys } from './dialect.ts';
import { OutboxError } from './errors.ts';
import { hasRow, maxKeyBytes, storedKey } from './keys.ts';
import { errorNumberOf } from './mysql-errors.ts';
import { bytes, clock, qualifiedName } from './mysql-syntax.ts';
import { adapt, writeInTransaction } from './mysql-transaction.ts';

const maxConsumerBytes = 255;
const duplicateEntry = 1062;

export function inbox(schema: string, name: string, consumer: string): Keys {
  if (Buffer.byteLength(consumer) > maxConsumerBytes) {
    throw new OutboxError('INVALID_OPTION', `consumer must be a name of at most ${maxConsumerBytes} bytes`);
  }
  const table = qualifiedName(schema, name);
  return {
    createTableSql: `CREATE TABLE IF NOT EXISTS ${table} (
  consumer VARBINARY(${maxConsumerBytes}) NOT NULL,
  idempotency_key VARBINARY(${maxKeyBytes}) NOT NULL,
  processed_at DATETIME(6) NOT NULL,
  delivery VARBINARY(36),
  PRIMARY KEY (consumer, idempotency_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`,
    async record(tx, given) {
      const key: unknown[] = [];
      const [itsConsumer, itsKey] = [consumer, storedKey(consumer, given)].map((value) => bytes(value, key));
      const itsRow = `FROM ${table} WHERE consumer = ${itsConsumer} AND idempotency_key = ${itsKey}`;
      const mine = [...key, randomUUID()];
      try {
        // INSERT IGNORE would hide other errors, and the count of ON DUPLICATE KEY depends on a flag of the client's.
        const columns = 'consumer, idempotency_key, processed_at, delivery';
        const insert = `INSERT INTO ${table} (${columns}) VALUES (${itsConsumer}, ${itsKey}, ${clock}, ?)`;
        await writeInTransaction(tx, table, insert, mine);
        // After a deadlock the transaction is gone, and the row under this key may be another delivery's.
        return async () => adapt(tx).query(`DELETE ${itsRow} AND delivery = ?`, mine);
      } catch (error) {
        if (errorNumberOf(error) !== duplicateEntry) throw error;
      }
      // A locking read sees a row that is newer than the transaction's snapshot.
      const same = `CAST(consumer AS BINARY) = ${itsConsumer} AND CAST(idempotency_key AS BINARY) = ${itsKey}`;
      const select = `SELECT 1 ${itsRow} AND ${same} LOCK IN SHARE MODE`;
      if (hasRow(await writeInTransaction(tx, table, select, [...key, ...key]))) return undefined;
      throw new OutboxError(
        'INVALID_OPTION',
        `${table} takes this key for another, as columns of text do: give it the columns of createTableSql`,
      );
    },
  };
}
