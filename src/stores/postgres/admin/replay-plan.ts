import type { Held, Moment, PinnedTimes, ReplayFilters, Suffix } from '../../../outbox/admin-store.ts';
import { isHeld } from '../waits.ts';
import { condition, Parameters } from './filters.ts';
import { type Admin, hold } from './session.ts';
import { aggregateOf, indexedStatusOf, orderOf, timeText } from './sql.ts';

/** Conditions on the row `e`. The status tests match no index: a replay reads the table through. */
export const isConfirmed =
  "(e.status || '' = 'PUBLISHED' AND e.published_at IS NOT NULL AND e.skipped_at IS NULL AND e.relay_seq IS NOT NULL)";

/** Whether the row `e` is in the suffix `s`. */
export function inSuffix(admin: Admin): string {
  return `(${orderOf(admin, 'e')}) >= (${orderOf(admin, 's')})`;
}

export async function pinTimes(
  { session }: Admin,
  { since, until, publishedBefore }: ReplayFilters,
): Promise<PinnedTimes> {
  async function pin(moment: Moment): Promise<string> {
    const parameters = new Parameters();
    const { rows } = await session.query(`SELECT ${timeText(parameters.moment(moment))} AS at`, parameters.values);
    return rows[0]?.at;
  }
  return {
    ...(since && { since: await pin(since) }),
    ...(until && { until: await pin(until) }),
    publishedBefore: await pin(publishedBefore ?? { agoMs: 0 }),
  };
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
     SELECT s.aggregate, s.occurred_at::text AS "firstOccurredAt", s.relay_seq::text AS "firstSeq",
       s.relay_seq IS NULL AS unordered,
       count(*) FILTER (WHERE ${inSuffix(admin)} AND ${isConfirmed})::float8 AS confirmed,
       count(*) FILTER (WHERE ${inSuffix(admin)} AND e.status = 'PUBLISHED' AND NOT ${isConfirmed})::float8 AS unconfirmed,
       coalesce(bool_or(${isHeld}), false) AS held, bool_or(e.status = 'IN_FLIGHT') AS "inFlight"
     FROM s JOIN ${names.table} e ON ${aggregateOf('e')} = s.aggregate
     GROUP BY s.aggregate, s.occurred_at, s.relay_seq`,
    parameters.values,
  );
}
