import type { Indexed } from './indexed.ts';
import type { Names } from './names.ts';
import { type Ordering, orderColumns } from './queryable.ts';

/**
 * Makes the free heads of the aggregates in `$1` come due now. Relays that passed those rows while they were not free
 * would find them only by a lap over all blocked rows. As rows that have just come due, they are found in their turn.
 */
export function dueAnewStatement({ table }: Names, ordering: Ordering, indexed: Indexed): string {
  return `
    UPDATE ${table} SET next_attempt_at = clock_timestamp() WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM ${table}
      WHERE status || '' IN ('PENDING', 'FAILED') AND (next_attempt_at > now()) IS NOT TRUE AND ctid = ANY (ARRAY(
        SELECT head.ctid FROM unnest($1::text[]) named (aggregate), LATERAL (
          SELECT ctid FROM ${table}
          WHERE (aggregate_id::text COLLATE "C") = named.aggregate AND ${indexed.status} <> 'PUBLISHED'
          ORDER BY ${orderColumns(ordering).join(', ')} LIMIT 1
        ) head))
      FOR UPDATE SKIP LOCKED))`;
}
