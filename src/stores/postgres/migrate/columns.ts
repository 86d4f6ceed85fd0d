import { canonicalColumns } from '../../../outbox/columns.ts';
import { adoptableTypes, canonicalType } from '../canonical-types.ts';

const lines = (line: (column: string) => string): string => canonicalColumns.map(line).join(',\n      ');

/** What the migrations say about the canonical columns, by the name of its placeholder. */
export const canonicalPlaceholders: readonly (readonly [string, string])[] = [
  ['canonical_columns', canonicalColumns.join(', ')],
  ['canonical_count', String(canonicalColumns.length)],
  ['canonical_adoptable_types', lines((column) => `('${column}', 'canonical', '{${adoptableTypes(column)}}')`)],
  ['add_canonical_columns', lines((column) => `ADD IF NOT EXISTS ${column} ${canonicalType(column)}`)],
];
