import type { Names } from './names.ts';
import { type Ordering, orderColumns } from './order.ts';
import type { Queryable } from './server.ts';
import { among, bytes, chunksOf, now, type Seq } from './sql.ts';

/** The server opens the table once for each branch of a union. */
export const branchesPerStatement = 50;

/**
 * Makes the free heads of these aggregates come due now. Relays that passed those rows while they were not free would
 * find them only by a lap over all blocked rows. As rows that have just come due, they are found in their turn.
 */
export async function dueAnew(
  client: Queryable,
  { table }: Names,
  ordering: Ordering,
  aggregates: readonly (string | Buffer)[],
): Promise<void> {
  const headOf = (aggregate: string | Buffer): string => `(
    SELECT relay_seq FROM ${table} FORCE INDEX (relay_head) WHERE relay_aggregate = ${bytes(aggregate)}
    ORDER BY ${orderColumns(ordering)} LIMIT 1)`;
  for (const chunk of chunksOf(aggregates, branchesPerStatement)) {
    const heads = await client.query<{ relay_seq: Seq }>(chunk.map(headOf).join(' UNION ALL '));
    if (heads.length === 0) continue;
    const seqs = heads.map(({ relay_seq }) => relay_seq);
    await client.change(`
      UPDATE ${table} FORCE INDEX (PRIMARY) SET next_attempt_at = ${now}
      WHERE ${among('relay_seq', seqs)} AND status IN ('PENDING', 'FAILED') AND (next_attempt_at > ${now}) IS NOT TRUE`);
  }
}
