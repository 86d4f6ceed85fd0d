import type { QueryResultRow } from 'pg';
import type { RelaySpec } from '../../spec/schema.ts';

/** One session, of pg or PGlite. Each call is one statement. */
export interface Queryable {
  query(text: string, values?: unknown[]): Promise<{ rows: QueryResultRow[] }>;
}

export type Ordering = RelaySpec['ordering'];

/** The columns that say which of an aggregate's events is earlier. */
export function orderColumns(ordering: Ordering): string[] {
  return ordering === 'OccurredAt' ? ['occurred_at', 'relay_seq'] : ['relay_seq'];
}
