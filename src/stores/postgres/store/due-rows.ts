import type { Head } from '../../../outbox/store.ts';
import type { DuePage, DueRequest } from '../../common/reads.ts';
import { optionalValue } from '../optional-columns.ts';
import { orderColumns } from '../queryable.ts';
import { aggregateKey, type Checked, isDue, microsOf, opaqueStatus, timeOf } from './outbox.ts';
import { isOwnToken } from './tokens.ts';

// The parts of the statements that go through the due rows.

/** What `packed` needs of a row. */
export const routedBy = ({ optional }: Checked): string[] => [
  'event_type',
  'logical_destination',
  `${optionalValue(optional, 'route_topic')} AS route_topic`,
  `${optionalValue(optional, 'route_key')} AS route_key`,
];

/** One value for all heads is much cheaper to send and to parse than a row each. Names are cut to bound it. */
export const packed = (...times: string[]): string => `json_build_array(
  aggregate, substr(event_type::text, 1, 1000), substr(logical_destination::text, 1, 1000),
  substr(route_topic, 1, 1000), substr(route_key, 1, 1000), ${times.join(', ')})`;

export type Packed = [
  aggregateId: string,
  eventType: string,
  logicalDestination: string | null,
  routeTopic: string | null,
  routeKey: string | null,
  since: number,
  until?: number,
  rows?: number,
];

export function unpack(heads: Packed[] | null): Head[] {
  return (heads ?? []).map(
    ([aggregateId, eventType, logicalDestination, routeTopic, routeKey, since, until = since, rows = 1]) => ({
      aggregateId,
      eventType,
      logicalDestination,
      routeTopic,
      routeKey,
      since: since / 1000,
      until: until / 1000,
      rows,
    }),
  );
}

/** The first unpublished row of the aggregate `named.aggregate`, past those that this process has in flight. */
export function headOf(outbox: Checked): string {
  const { names, ordering, indexed, tokens } = outbox;
  return `
    SELECT ${routedBy(outbox).join(', ')}, ${isDue} AS free, ${indexed.dueAt} AS at FROM ${names.table}
    WHERE ${aggregateKey} = named.aggregate AND ${indexed.status} <> 'PUBLISHED'
      AND (${opaqueStatus} = 'IN_FLIGHT' AND next_attempt_at > now() AND ${isOwnToken(tokens)}) IS NOT TRUE
    ORDER BY ${orderColumns(ordering).join(', ')} LIMIT 1`;
}

/**
 * A B-tree keeps equal keys in the order of their rows' pages, so a time and a page are a place to go on from, however
 * many rows came due at one moment. Without the index the rows are sorted, and must be put in that order.
 */
export function dueRows({ names, indexed, hasDueIndex }: Checked, moreColumns: readonly string[]): string {
  const { dueAt } = indexed;
  const from = timeOf('$1');
  return `
    SELECT ${[`${aggregateKey} AS aggregate`, `${dueAt} AS at`, 'ctid AS tid', ...moreColumns].join(', ')}
    FROM ${names.table} listed
    WHERE ${indexed.status} IN ('PENDING', 'FAILED') AND ${isDue}
      AND ${dueAt} >= ${from} AND ${dueAt} <= least(${timeOf('$3')}, now()) AND (${dueAt} > ${from} OR (ctid >= $2::tid) IS TRUE)
    ORDER BY ${dueAt}${hasDueIndex ? '' : ', ctid'} LIMIT $4::int`;
}

/** The parameters of `dueRows`. The second is an id before those of all the rows on one page of the table. */
export function dueValues({ from, to, maxRows }: Omit<DueRequest, 'check'>): unknown[] {
  return [Math.round(from.at * 1000), `(${from.tie},0)`, to === null ? null : Math.round(to * 1000), maxRows];
}

/** Of the aggregates of `rows`, those whose head is free. */
export function freeHeads(outbox: Checked, rows: string): string {
  return `
    SELECT json_agg(${packed(microsOf('since'), microsOf('until'), 'rows')} ORDER BY since) AS heads,
      count(*) FILTER (WHERE head.at = since)::int AS "headsFirst"
    FROM (SELECT aggregate, min(at) AS since, max(at) AS until, count(*) AS rows FROM ${rows} GROUP BY 1) named,
      LATERAL (${headOf(outbox)}) head
    WHERE free`;
}

/** A `Summary` of the rows in `due`, with the heads that `found` gives. */
export function summary(found: string): string {
  return `
    SELECT heads, "headsFirst", (SELECT count(*)::int FROM due) AS rows, ${microsOf('now()')}::float8 AS now,
      (SELECT json_build_array(${microsOf('at')}, tid) FROM (SELECT at, tid FROM due OFFSET $4::int - 1) final) AS last
    FROM (${found}) found`;
}

export interface Summary {
  readonly heads: Packed[] | null;
  readonly headsFirst: number;
  readonly rows: number;
  readonly now: number;
  readonly last: [micros: number, tid: string] | null;
}

export function toPage({ heads, headsFirst, rows, now, last }: Summary): DuePage {
  const place = last && { at: last[0] / 1000, tie: Number.parseInt(last[1].slice(1), 10) };
  return { heads: unpack(heads), headsFirst, rows, now: now / 1000, last: place };
}
