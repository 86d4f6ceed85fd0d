import { createHash } from 'node:crypto';
import { canonicalColumns, metadataColumns } from '../../outbox/columns.ts';
import type { CanonicalColumns } from '../../outbox/store.ts';

/** Each column goes out as a header. `content-type` is among those that every event has. */
export const metadataHeaders: ReadonlyMap<string, string> = new Map(
  metadataColumns.filter((column) => column !== 'content_type').map((column) => [column.replaceAll('_', '-'), column]),
);

export function missingColumns(columns: CanonicalColumns, envelope: Buffer | null): string[] {
  const missing = canonicalColumns.filter((column) => column !== 'envelope_bytes' && columns[column] == null);
  return envelope === null ? [...missing, 'envelope_bytes'] : missing;
}

export function checksumMatches(envelope: Buffer, stored: string): boolean {
  return stored.toLowerCase().replace(/^sha256:/, '') === createHash('sha256').update(envelope).digest('hex');
}
