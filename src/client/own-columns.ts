import { invalid } from './fields.ts';
import type { Row } from './insert.ts';
import { rowsOf, type Transaction, writeInTransaction } from './transaction.ts';

/** The columns that an adopted table may have had for a purpose of its own, and the fields that fill them. */
const fieldOf: Readonly<Record<string, string>> = {
  payload_bytes: 'payloadBytes',
  payload_content_type: 'contentType',
  route_topic: 'topic',
  route_key: 'key',
};
const columns = Object.keys(fieldOf);

// The migration puts each column that the relay reads into one CHECK with `claim_token`. Any role may see that.
const foreignColumns = `
  SELECT a.attname::text AS name
  FROM pg_catalog.pg_class t
  JOIN pg_catalog.pg_namespace s ON s.oid = t.relnamespace
  JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attname = ANY ('{${columns.join()}}')
  WHERE s.nspname = $1::text::name AND t.relname = $2::text::name AND t.relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_constraint c
    JOIN pg_catalog.pg_attribute token ON token.attrelid = c.conrelid AND token.attnum = ANY (c.conkey)
    WHERE c.conrelid = t.oid AND c.contype = 'c' AND a.attnum = ANY (c.conkey) AND token.attname = 'claim_token')`;

/** Fails the transaction as a refused INSERT would, so that a caller who carries on cannot commit the row. */
const abort = `DO 'BEGIN RAISE EXCEPTION ''an event was written to a column that the relay does not read''; END'`;

export type ColumnCheck = (tx: Transaction, rows: readonly Row[]) => Promise<void>;

/**
 * Refuses to fill a column that is the application's own. The relay does not read it, and would send the event
 * without its payload, or to another topic. The database is asked once, when such a field is first used.
 *
 * The check follows the insert, which would otherwise be overtaken by an append that was called later.
 */
export function createColumnCheck(schema: string, table: string, qualified: string): ColumnCheck {
  let unchecked = columns;
  return async (tx, rows) => {
    const used = unchecked.filter((column) => rows.some((row) => row[column] !== undefined));
    if (used.length === 0) return;
    const found = rowsOf(await writeInTransaction(tx, qualified, foreignColumns, [schema, table])) ?? [];
    unchecked = columns.filter((column) => found.some((row) => (row as { name?: unknown } | null)?.name === column));
    const foreign = used.find((column) => unchecked.includes(column));
    if (foreign === undefined) return;
    await Promise.allSettled([tx.query(abort, [])]);
    throw invalid(
      fieldOf[foreign] as string,
      `cannot be used: column ${foreign} of ${qualified} is the application's own, and the relay does not read it`,
    );
  };
}
