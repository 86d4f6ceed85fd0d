/** The canonical columns that are not text. */
const types: Readonly<Record<string, string>> = {
  envelope_version: 'integer',
  payload_version: 'integer',
  aggregate_sequence: 'bigint',
  event_index: 'integer',
  envelope_bytes: 'bytea',
};

export const canonicalType = (column: string): string => types[column] ?? 'text';

/** The types that an application's own column may have, for its table to be adopted. */
export function adoptableTypes(column: string): string[] {
  const type = types[column];
  if (type === 'bytea') return ['bytea'];
  if (type !== undefined) return ['smallint', 'integer', 'bigint'];
  // A hash has a fixed length, so char(n) does not pad it.
  return /_(hash|sha256)$/.test(column) ? ['text', 'varchar', 'bpchar'] : ['text', 'varchar'];
}
