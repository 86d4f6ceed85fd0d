import type { Backlog, Status } from '../../outbox/store.ts';
import type { Names } from './names.ts';
import type { Queryable } from './server.ts';
import { microsOf, now } from './sql.ts';
import { lagsSince, waitOf } from './waits.ts';

const maxEventTypes = 50;
const countPublishedUpTo = 1000;
/** The groups that are read, those that have waited longest first. A status has each event type once. */
const maxGroups = 4 * maxEventTypes;

const inStage = ({ table }: Names, stage: string): string =>
  `${table} e FORCE INDEX (relay_due) WHERE e.relay_stage ${stage}`;

interface Group {
  readonly status: Status;
  readonly eventType: Buffer;
  readonly events: number;
  readonly since: number | string | null;
  readonly blocks: number;
}

/** A row's times may be anything. One that is no date at all counts from 1970. */
const groupsSql = (names: Names): string => `
  SELECT status, eventType, events, blocks, IF(since IS NULL, NULL, IFNULL(${microsOf('since')}, 0)) AS since
  FROM (
    SELECT e.status, CAST(LEFT(e.event_type, 120) AS BINARY) AS eventType, COUNT(*) AS events,
      MIN(${lagsSince}) AS since, MAX(${waitOf} IS NOT NULL) AS blocks
    FROM ${inStage(names, '< 2')} GROUP BY 1, 2
  ) waiting ORDER BY waiting.since IS NULL, waiting.since LIMIT ${maxGroups}`;

const totalsSql = (names: Names): string => `
  SELECT e.status, COUNT(*) AS events, MAX(${waitOf} IS NOT NULL) AS blocks FROM ${inStage(names, '< 2')} GROUP BY 1`;

/** Reads the unpublished rows, and next to none of the retained ones. */
export async function readBacklog(client: Queryable, names: Names): Promise<Backlog> {
  const groups = await client.query<Group>(groupsSql(names));
  const totals = groups.length < maxGroups ? groups : await client.query<Group>(totalsSql(names));
  const counts = { PENDING: 0, IN_FLIGHT: 0, FAILED: 0, DEAD: 0, PUBLISHED: 0 };
  for (const { status, events } of totals) counts[status in counts ? status : 'PENDING'] += events;

  const onlyDead = totals.every(({ status, blocks }) => status === 'DEAD' || !Number(blocks));
  const [found] = (await client.query(`
    SELECT ${microsOf(now)} AS at,
      (SELECT COUNT(DISTINCT UNHEX(SHA2(e.relay_aggregate, 224))) FROM ${inStage(names, onlyDead ? '= 1' : '< 2')}
        AND ${waitOf} IS NOT NULL) AS blocked,
      (SELECT COUNT(*) FROM (SELECT 1 FROM ${inStage(names, '= 2')} LIMIT ${countPublishedUpTo}) few) AS published`)) as [
    { at: number; blocked: number; published: number },
  ];
  const waiting = Object.values(counts).reduce((sum, count) => sum + count);
  const estimate = found.published < countPublishedUpTo ? 0 : (await estimateRows(client, names)) - waiting;
  counts.PUBLISHED = Math.max(found.published, estimate);
  return { counts, blockedAggregates: found.blocked, ...lagOf(groups, found.at) };
}

function lagOf(groups: readonly Group[], at: number): Pick<Backlog, 'lag' | 'oldest'> {
  const began = new Map<string, number>();
  for (const { eventType, since } of groups) {
    if (since === null || began.size === maxEventTypes || began.has(eventType.toString())) continue;
    began.set(eventType.toString(), Math.max(0, Math.min(Number(since), at)));
  }
  const [first] = began.values();
  return {
    lag: [...began].map(([eventType, since]) => ({ eventType, seconds: (at - since) / 1e6 })),
    oldest: first === undefined ? undefined : `${new Date(first / 1000).toISOString().slice(0, 19)}Z`,
  };
}

/** The figure in information_schema may be a day old, and the optimizer's is not. */
async function estimateRows(client: Queryable, { table }: Names): Promise<number> {
  const [plan] = await client.query(`EXPLAIN FORMAT=TRADITIONAL SELECT attempt_count FROM ${table}`);
  return Number(plan?.rows ?? 0);
}
