import type { Dialect, Keys, Write } from './dialect.ts';
import { insertOf, type Syntax } from './insert.ts';
import { hasRow, storedKey } from './keys.ts';
import { qualifiedName } from './names.ts';
import { createColumnCheck } from './own-columns.ts';
import { type Transaction, writeInTransaction } from './transaction.ts';

// With the widest row this stays under 32,767 parameters, the most that some drivers can send.
const rowsPerStatement = 1000;

// now() is when the transaction began, which may be before it won the aggregate's lock.
const clock = 'clock_timestamp()';

const syntax: Syntax = {
  value: (value, values) => `$${values.push(value)}`,
  time({ at, notPast }, values) {
    if (at === undefined) return clock;
    const parameter = `$${values.push(at)}`;
    return notPast ? `greatest(${parameter}::text::timestamptz, ${clock})` : parameter;
  },
};

function outbox(schema: string, name: string): Write {
  const table = qualifiedName(schema, name);
  const checkColumns = createColumnCheck(schema, name, table);
  return async (connection, rows) => {
    const tx = connection as Transaction;
    for (let start = 0; start < rows.length; start += rowsPerStatement) {
      const { text, values } = insertOf(table, rows.slice(start, start + rowsPerStatement), syntax);
      await writeInTransaction(tx, table, text, values);
    }
    await checkColumns(tx, rows);
  };
}

function inbox(schema: string, name: string, consumer: string): Keys {
  const table = qualifiedName(schema, name);
  const record = `INSERT INTO ${table} (consumer, idempotency_key) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1`;
  // A long key that compresses well fits the index, so another program may have recorded it as it is.
  const recordDigest = `INSERT INTO ${table} (consumer, idempotency_key) SELECT $1::text, $2::text
    WHERE NOT EXISTS (SELECT FROM ${table} WHERE consumer = $1::text AND idempotency_key = $3::text)
    ON CONFLICT DO NOTHING RETURNING 1`;
  return {
    createTableSql: `CREATE TABLE IF NOT EXISTS ${table} (
  consumer text NOT NULL,
  idempotency_key text NOT NULL,
  processed_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (consumer, idempotency_key)
)`,
    async record(connection, given) {
      const tx = connection as Transaction;
      const key = [consumer, storedKey(consumer, given)];
      const fits = key[1] === given;
      const result = await writeInTransaction(tx, table, fits ? record : recordDigest, fits ? key : [...key, given]);
      // If this fails, so has the transaction, and the key goes with it.
      const forget = async () => tx.query(`DELETE FROM ${table} WHERE consumer = $1 AND idempotency_key = $2`, key);
      try {
        return hasRow(result) ? forget : undefined;
      } catch (error) {
        await Promise.allSettled([forget()]);
        throw error;
      }
    },
  };
}

export const postgres: Dialect = { outbox, inbox };
