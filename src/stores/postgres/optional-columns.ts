import type { Catalog } from './assumptions/catalog.ts';
import type { Names } from './names.ts';
import type { Queryable } from './queryable.ts';

/** The columns that a row may leave empty, and that a table may have had for a purpose of its own. */
export const optionalTypes = {
  payload_bytes: 'bytea',
  payload_content_type: 'text',
  route_topic: 'text',
  route_key: 'text',
  /** Only a table that a capture fills has this one. */
  captured_id: 'text',
} as const;

export type OptionalColumn = keyof typeof optionalTypes;

export interface OptionalColumns {
  /** Those that the relay reads. */
  readonly ours: readonly OptionalColumn[];
  /** Those that are the application's, as the state table records it. */
  readonly foreign: readonly string[];
}

/** A capture fills only a table that the relay created. In any other, `captured_id` is the application's, whenever it came. */
export const mayBeCaptured = ({ columns }: Catalog): boolean => !!columns.relay_status;

/** For a table at schema version 7 or later. */
export async function readOptionalColumns(
  client: Queryable,
  { state }: Names,
  catalog: Catalog,
): Promise<OptionalColumns> {
  const foreign: string[] = (await client.query(`SELECT foreign_columns FROM ${state}`)).rows[0]?.foreign_columns ?? [];
  const names = Object.keys(optionalTypes) as OptionalColumn[];
  const ours = names.filter(
    (name) => !foreign.includes(name) && (name !== 'captured_id' || (mayBeCaptured(catalog) && catalog.columns[name])),
  );
  return { ours, foreign };
}

/** SQL for the column's value, which is NULL where the relay does not read it. */
export const optionalValue = ({ ours }: OptionalColumns, name: OptionalColumn): string =>
  ours.includes(name) ? name : `NULL::${optionalTypes[name]}`;
