import type { Blocker, Ownership } from '../../../outbox/admin-store.ts';
import { letterColumns } from './dead-letters.ts';
import type { Admin } from './session.ts';
import { aggregateOf, indexedStatusOf, orderOf, timeText, waitingBehind } from './sql.ts';

export async function readOwnership({ session, names }: Admin): Promise<Ownership> {
  const { rows } = await session.query(
    `SELECT owner, CASE WHEN lease_holder IS NOT NULL AND lease_expires_at > clock_timestamp()
       THEN json_build_object('holder', lease_holder, 'expiresAt', ${timeText('lease_expires_at')}) END AS lease
     FROM ${names.state}`,
  );
  return rows[0] as Ownership;
}

export async function readBlockers(admin: Admin, limit: number): Promise<Blocker[]> {
  const { session, names } = admin;
  const { rows } = await session.query(
    `SELECT ${letterColumns}, e.status::text,
       CASE WHEN e.status = 'FAILED' THEN ${timeText('e.next_attempt_at')} END AS "nextAttemptAt",
       ${waitingBehind(admin)} AS "waitingBehind"
     FROM ${names.table} e WHERE e.event_id = ANY (ARRAY(
       SELECT event_id FROM (
         SELECT DISTINCT ON (${aggregateOf('b')}) b.event_id, b.relay_seq FROM ${names.table} b
         WHERE ${indexedStatusOf(admin, 'b')} <> 'PUBLISHED' AND b.status || '' IN ('FAILED', 'DEAD') ORDER BY ${aggregateOf('b')}, ${orderOf(admin, 'b')}
       ) first ORDER BY relay_seq LIMIT ${limit}))
     ORDER BY e.relay_seq`,
  );
  return rows as Blocker[];
}
