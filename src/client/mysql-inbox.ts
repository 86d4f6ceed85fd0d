import { randomUUID } from 'node:crypto';
import type { Keys } from './dialect.ts';
import { OutboxError } from './errors.ts';
import { hasRow, maxKeyBytes, storedKey } from './keys.ts';
import { bytes, clock, qualifiedName } from './mysql-syntax.ts';
import { adapt, run, writeInTransaction } from './mysql-transaction.ts';

const maxConsumerBytes = 255;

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
      const exactly = `${itsRow} AND CAST(consumer AS BINARY) = ${itsConsumer} AND CAST(idempotency_key AS BINARY) = ${itsKey}`;
      const delivery = randomUUID();
      // INSERT IGNORE would hide other errors, and after a failed INSERT Prisma skips the statements sent beside it.
      const insert = `INSERT INTO ${table} (consumer, idempotency_key, processed_at, delivery)
        VALUES (${itsConsumer}, ${itsKey}, ${clock}, ?) ON DUPLICATE KEY UPDATE delivery = delivery`;
      await writeInTransaction(tx, table, insert, [...key, delivery]);
      // After a deadlock the transaction is gone, and the row under this key may be another delivery's.
      const forget = async () => adapt(tx).query(`DELETE ${itsRow} AND delivery = ?`, [...key, delivery]);
      const finds = async (rest: string, ...values: unknown[]): Promise<boolean> =>
        hasRow(await run(adapt(tx), table, `SELECT 1 ${exactly} ${rest}`, [...key, ...key, ...values]));
      try {
        // The INSERT's count of rows cannot tell, since it depends on a flag of the client's.
        if (await finds('AND delivery = ?', delivery)) return forget;
        // A locking read sees a row that is newer than the transaction's snapshot.
        if (await finds('LOCK IN SHARE MODE')) return undefined;
      } catch (error) {
        await Promise.allSettled([forget()]);
        throw error;
      }
      throw new OutboxError(
        'INVALID_OPTION',
        `${table} takes this key for another, as columns of text do: give it the columns of createTableSql`,
      );
    },
  };
}
