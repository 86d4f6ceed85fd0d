import type { Admin } from '../admin/session.ts';
import { readOwnership } from '../admin/state.ts';
import { isQueued } from '../indexed.ts';
import { fail, faultsOr, type Note, warn } from './finding.ts';

export interface Expected {
  /** `namespace/name` of the manifest's resource. */
  readonly owner: string;
  readonly takeOverFrom: string | undefined;
  readonly suspended: boolean;
}

export async function checkRelay(admin: Admin, expected: Expected): Promise<Note[]> {
  const { owner, lease } = await readOwnership(admin);
  const foreign = owner !== null && owner !== expected.owner && owner !== expected.takeOverFrom;
  return faultsOr(lease ? `${lease.holder} holds the lease` : 'suspended, and none is running', [
    foreign &&
      fail(
        `the table belongs to the OutboxRelay ${owner}, not to ${expected.owner}`,
        `give the manifest that namespace and name, or stop that relay and set database.takeOverFrom: ${owner}`,
      ),
    !lease &&
      !expected.suspended &&
      warn(
        'no relay holds the lease, so none is running',
        'start one, or read why it stopped in its log or the status of its resource',
      ),
  ]);
}

export async function checkDeadLetters({ session, names, schema: { indexed } }: Admin): Promise<Note[]> {
  const { rows } = await session.query(
    `SELECT count(*)::float8 AS dead FROM ${names.table} WHERE ${indexed.status} = 'DEAD'`,
  );
  const dead = rows[0]?.dead;
  return faultsOr('none', [dead > 0 && warn(`${dead} DEAD, each blocking its aggregate`, 'outbox-relay dead list')]);
}

export interface SampledEvent {
  eventType: string;
  aggregateId: string;
  logicalDestination: string | null;
}

/** One event of each type and destination, among those that have waited longest and those published last. */
export async function sampleEvents({ session, names, schema: { indexed } }: Admin): Promise<SampledEvent[]> {
  const columns = `left(event_type::text, 1000) AS "eventType", left(aggregate_id::text, 1000) AS "aggregateId",
    left(logical_destination, 1000) AS "logicalDestination"`;
  const { rows } = await session.query(
    `SELECT DISTINCT ON ("eventType", "logicalDestination") * FROM (
       (SELECT ${columns} FROM ${names.table} WHERE ${isQueued(indexed)}
        ORDER BY ${indexed.dueAt} LIMIT 10000)
       UNION ALL
       (SELECT ${columns} FROM ${names.table} WHERE ${indexed.status} <> 'PUBLISHED' AND status || '' = 'FAILED' LIMIT 1000)
       UNION ALL
       (SELECT ${columns} FROM ${names.table} WHERE ${indexed.status} = 'PUBLISHED' ORDER BY occurred_at DESC LIMIT 1000)
     ) sample`,
  );
  return rows as SampledEvent[];
}
