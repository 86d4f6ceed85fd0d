// No statement here names an index, since doctor goes on where one is missing.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DueHeads, SampledEvent } from '../../../outbox/check.ts';
import type { Names } from '../names.ts';
import type { Ordering } from '../order.ts';
import type { Queryable } from '../server.ts';
import { among, now, type Seq } from '../sql.ts';
import { lagsSince, waitOf } from '../waits.ts';

export async function count(client: Queryable, rows: string): Promise<number> {
  return (await client.query<{ found: number }>(`SELECT COUNT(*) AS found FROM ${rows}`))[0]?.found ?? 0;
}

export const countDead = (client: Queryable, { table }: Names): Promise<number> =>
  count(client, `${table} WHERE relay_stage = 1`);

/** The numbers of the rows at this stage that have been there longest. */
export async function oldestAt(client: Queryable, { table }: Names, stage: 0 | 1, limit: number): Promise<Seq[]> {
  const sql = `SELECT relay_seq AS seq FROM ${table} WHERE relay_stage = ${stage} ORDER BY relay_at LIMIT ${limit}`;
  return (await client.query<{ seq: Seq }>(sql)).map(({ seq }) => seq);
}

export const isAmong = (seqs: readonly Seq[]): string => (seqs.length > 0 ? among('relay_seq', seqs) : 'false');

/** Whether it comes true within the time. It is asked once at least. */
export async function within(watchMs: number, holds: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = performance.now() + watchMs; ; await sleep(100)) {
    if (await holds()) return true;
    if (performance.now() > deadline) return false;
  }
}

/** Few enough to be the very next in line, so that newer events which overtake them do not count as progress. */
const watched = 100;

export async function readDueHeads(client: Queryable, { table }: Names, ordering: Ordering): Promise<DueHeads> {
  // MySQL 5.7 has no window functions. The least of these texts is that of the first row, and ends in its number.
  const byTime = `CONCAT(DATE_FORMAT(occurred_at, '%Y%m%d%H%i%s%f'), LPAD(CAST(relay_seq AS DECIMAL(20)) + ${10n ** 19n}, 20, '0'), '/', relay_seq)`;
  const first =
    ordering === 'OccurredAt' ? `CAST(SUBSTRING_INDEX(MIN(${byTime}), '/', -1) AS SIGNED)` : 'MIN(relay_seq)';
  const due = `(SELECT ${first} AS seq FROM ${table} WHERE relay_aggregate IS NOT NULL GROUP BY relay_aggregate) heads
    STRAIGHT_JOIN ${table} e ON e.relay_seq = heads.seq WHERE COALESCE(${waitOf}, 'retry') = 'retry'`;
  const oldest = await client.query<{ seq: Seq; micros: number | string }>(
    `SELECT e.relay_seq AS seq, TIMESTAMPDIFF(MICROSECOND, ${lagsSince}, ${now}) AS micros
     FROM ${due} ORDER BY micros DESC LIMIT ${watched}`,
  );
  const waiting = `${table} WHERE ${isAmong(oldest.map(({ seq }) => seq))} AND status <> 'PUBLISHED'`;
  return {
    aggregates: oldest.length < watched ? oldest.length : await count(client, due),
    longestWaitSeconds: Math.max(0, Number(oldest[0]?.micros ?? 0) / 1e6),
    watch: ({ observeMs }) => within(observeMs, async () => (await count(client, waiting)) < oldest.length),
  };
}

export async function sampleEvents(client: Queryable, { table }: Names): Promise<SampledEvent[]> {
  const columns = `LEFT(event_type, 1000) AS eventType, aggregate_id AS aggregateId,
    LEFT(logical_destination, 1000) AS logicalDestination, LEFT(route_topic, 1000) AS routeTopic, LEFT(route_key, 1000) AS routeKey`;
  const kinds = new Map<string, SampledEvent>();
  for (const rows of [
    'relay_stage = 0 ORDER BY relay_at LIMIT 10000',
    "relay_stage = 0 AND status = 'FAILED' LIMIT 1000",
    'relay_stage = 2 ORDER BY relay_at DESC LIMIT 1000',
  ]) {
    for (const event of await client.query<SampledEvent>(`SELECT ${columns} FROM ${table} WHERE ${rows}`)) {
      kinds.set(
        JSON.stringify([event.eventType, event.logicalDestination, event.routeTopic, event.routeKey === null]),
        event,
      );
    }
  }
  return [...kinds.values()];
}
