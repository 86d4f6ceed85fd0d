import { now } from './sql.ts';

/** PENDING and not yet due. */
const isLater = `e.next_attempt_at > ${now} AND e.status = 'PENDING'`;

const hasFailed = 'LENGTH(e.last_error) > 0';

/** Whether a replay holds the row `e` back. */
export const isHeld = `(${isLater} AND e.replay_count > 0)`;

/**
 * The `Wait` of the row `e`, or NULL. A row that has failed waits for its retry until one succeeds, or a destination
 * that hangs would hide it for most of the time.
 */
export const waitOf = `CASE
  WHEN e.status = 'DEAD' THEN 'person'
  WHEN ${isHeld} THEN 'replay'
  WHEN e.status = 'FAILED' OR e.status <> 'PUBLISHED' AND ${hasFailed} THEN 'retry'
  WHEN ${isLater} THEN 'schedule' END`;

/** GREATEST is NULL if any of its arguments is. */
const latestOf = (...times: string[]): string =>
  `GREATEST(${times.map((time) => `IFNULL(${time}, TIMESTAMP '1970-01-01 00:00:00')`).join(', ')})`;

/** Since when the unpublished row `e` counts as lag, or NULL if it does not yet. */
export const lagsSince = `CASE
  WHEN e.status <> 'PENDING' OR ${hasFailed} OR e.replay_count > 0 THEN ${latestOf('e.inserted_at', 'e.relay_came_due')}
  WHEN (e.next_attempt_at > ${now}) IS NOT TRUE THEN ${latestOf('e.inserted_at', 'e.relay_came_due', 'e.next_attempt_at')} END`;
