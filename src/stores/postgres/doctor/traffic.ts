import type { SampledEvent } from '../../../outbox/check.ts';
import type { Admin } from '../admin/session.ts';
import { isQueued } from '../indexed.ts';
import { optionalValue } from '../optional-columns.ts';

export async function countDead({ session, names, schema: { indexed } }: Admin): Promise<number> {
  const { rows } = await session.query(
    `SELECT count(*)::float8 AS dead FROM ${names.table} WHERE ${indexed.status} = 'DEAD'`,
  );
  return rows[0]?.dead;
}

export async function sampleEvents({ session, names, schema: { indexed, optional } }: Admin): Promise<SampledEvent[]> {
  const columns = `left(event_type::text, 1000) AS "eventType", left(aggregate_id::text, 1000) AS "aggregateId",
    left(logical_destination, 1000) AS "logicalDestination",
    left(${optionalValue(optional, 'route_topic')}, 1000) AS "routeTopic", left(${optionalValue(optional, 'route_key')}, 1000) AS "routeKey"`;
  const { rows } = await session.query(
    `SELECT DISTINCT ON ("eventType", "logicalDestination", "routeTopic", "routeKey" IS NULL) * FROM (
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
