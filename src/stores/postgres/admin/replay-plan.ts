import { condition, type Filters, type Moment, Parameters } from './filters.ts';
import { type Admin, type Held, hold } from './session.ts';
import { aggregateOf, indexedStatusOf, orderOf } from './sql.ts';

export interface ReplayFilters extends Filters {
  /** Passes over the aggregates that an earlier run, begun at this time, has replayed. */
  readonly publishedBefore?: Moment;
}

/** One aggregate's events, from the first that matches to its last. */
export interface Suffix {
  aggregate: string;
  /** Where it starts. */
  occurred_at: string;
  relay_seq: string | null;
  confirmed: number;
  /** Skipped, or marked PUBLISHED by something other than a relay. */
  unconfirmed: number;
  /** An interrupted replay has left it held back. */
  held: boolean;
  inFlight: boolean;
  /** A row that matches was history when the table was adopted. */
  unordered: boolean;
}

/** Conditions on the row `e`. The status tests match no index: a replay reads the table through. */
export const isConfirmed =
  "(e.status || '' = 'PUBLISHED' AND e.published_at IS NOT NULL AND e.skipped_at IS NULL AND e.relay_seq IS NOT NULL)";
export const isHeld = "(e.status || '' = 'PENDING' AND e.replay_count > 0 AND e.next_attempt_at > now())";

/** Whether the row `e` is in the suffix `s`. */
export function inSuffix(admin: Admin): string {
  return `(${orderOf(admin, 'e')}) >= (${orderOf(admin, 's')})`;
}

export async function planReplay(admin: Admin, filters: ReplayFilters): Promise<Held<Suffix>> {
  const { session, names } = admin;
  const parameters = new Parameters();
  const status = `${indexedStatusOf(admin, 'e')} = 'PUBLISHED'`;
  const published = filters.publishedBefore
    ? `${status} AND (e.relay_seq IS NULL OR e.published_at < ${parameters.moment(filters.publishedBefore)})`
    : status;
  // No index leads from an aggregate to its published rows, so a loop would read the table once for each.
  await session.query('SET LOCAL enable_nestloop = off');
  return hold(
    session,
    `WITH s AS (
       SELECT DISTINCT ON (1) ${aggregateOf('e')} AS aggregate, e.occurred_at, e.relay_seq
       FROM ${names.table} e WHERE (${published} OR ${isHeld}) AND ${condition(filters, parameters)}
       ORDER BY 1, e.relay_seq IS NOT NULL, ${orderOf(admin, 'e')}
     )
     SELECT s.aggregate, s.occurred_at::text, s.relay_seq::text, s.relay_seq IS NULL AS unordered,
       count(*) FILTER (WHERE ${inSuffix(admin)} AND ${isConfirmed})::float8 AS confirmed,
       count(*) FILTER (WHERE ${inSuffix(admin)} AND e.status = 'PUBLISHED' AND NOT ${isConfirmed})::float8 AS unconfirmed,
       coalesce(bool_or(${isHeld}), false) AS held, bool_or(e.status = 'IN_FLIGHT') AS "inFlight"
     FROM s JOIN ${names.table} e ON ${aggregateOf('e')} = s.aggregate
     GROUP BY s.aggregate, s.occurred_at, s.relay_seq`,
    parameters.values,
  );
}
