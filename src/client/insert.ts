/** A time in RFC 3339, or without `at` the database's clock. */
export interface Time {
  readonly at?: string;
  /** The clock stands in for a time that has passed. */
  readonly notPast?: boolean;
}

/** A column's value: a parameter, a time, or SQL that every database reads. */
export type Cell = string | Uint8Array | null | Time | { readonly sql: string };

/** Cells by column. `undefined` leaves a column to its default, and unnamed if no row sets it. */
export type Row = { readonly event_id: string } & Readonly<Record<string, Cell | undefined>>;

/** An adopted table may have no defaults, so a row spells out where delivery starts. */
export const pending = { status: { sql: "'PENDING'" }, attempt_count: { sql: '0' } } as const;

/** A database's SQL for a cell. Each function adds the parameters that it needs to `values`. */
export interface Syntax {
  value(value: string | Uint8Array | null, values: unknown[]): string;
  time(time: Time, values: unknown[]): string;
}

/**
 * Inserts the rows in order. A VALUES list, unlike unnest(), lets PostgreSQL take each parameter's type from its
 * column, which on an adopted table may be text, json, jsonb or uuid.
 */
export function insertOf(table: string, rows: readonly Row[], syntax: Syntax): { text: string; values: unknown[] } {
  const columns = Object.keys(rows[0] as Row).filter((column) => rows.some((row) => row[column] !== undefined));
  const values: unknown[] = [];
  const place = (cell: Cell | undefined): string => {
    if (cell === undefined) return 'DEFAULT';
    if (typeof cell !== 'object' || cell === null || ArrayBuffer.isView(cell)) return syntax.value(cell, values);
    return 'sql' in cell ? cell.sql : syntax.time(cell, values);
  };
  const tuples = rows.map((row) => `(${columns.map((column) => place(row[column])).join(', ')})`);
  return { text: `INSERT INTO ${table} (${columns.join(', ')}) VALUES ${tuples.join(', ')}`, values };
}
