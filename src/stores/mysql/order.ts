import type { RelaySpec } from '../../spec/schema.ts';

export type Ordering = RelaySpec['ordering'];

/** The columns that put an aggregate's events in order. The head index has them behind `relay_aggregate`. */
export const orderColumns = (ordering: Ordering): string[] =>
  ordering === 'OccurredAt' ? ['occurred_at', 'relay_seq'] : ['relay_seq'];
