import { type Transaction, writeInTransaction } from './transaction.ts';

/** A column's value: a parameter, an expression for the server to evaluate, or a parameter within an expression. */
export type Cell =
  | string
  | Uint8Array
  | null
  | { readonly sql: string }
  | { readonly value: string; readonly within: (parameter: string) => string };

/** Cells by column. `undefined` leaves a column to its default, and unnamed if no row sets it. */
export type Row = { readonly event_id: string } & Readonly<Record<string, Cell | undefined>>;

/** An adopted table may have no defaults, so a row spells out where delivery starts. */
export const pending = { status: { sql: "'PENDING'" }, attempt_count: { sql: '0' } } as const;

// With the widest row this stays under 32,767 parameters, the most that some drivers can send.
const rowsPerStatement = 1000;

/**
 * Inserts the rows in order. A VALUES list, unlike unnest(), lets the server take each parameter's type from its
 * column, which on an adopted table may be text, json, jsonb or uuid.
 */
export async function insertRows(tx: Transaction, table: string, rows: readonly Row[]): Promise<void> {
  for (let start = 0; start < rows.length; start += rowsPerStatement) {
    const part = rows.slice(start, start + rowsPerStatement);
    const columns = Object.keys(part[0] as Row).filter((column) => part.some((row) => row[column] !== undefined));
    const values: unknown[] = [];
    const place = (cell: Cell | undefined): string => {
      if (cell === undefined) return 'DEFAULT';
      if (typeof cell !== 'object' || cell === null || ArrayBuffer.isView(cell)) return `$${values.push(cell)}`;
      return 'sql' in cell ? cell.sql : cell.within(`$${values.push(cell.value)}`);
    };
    const tuples = part.map((row) => `(${columns.map((column) => place(row[column])).join(', ')})`);
    await writeInTransaction(
      tx,
      table,
      `INSERT INTO ${table} (${columns.join(', ')}) VALUES ${tuples.join(', ')}`,
      values,
    );
  }
}
