/** PENDING and not yet due. One that is due at infinity is claimed at once, and goes DEAD. */
const isLater = "e.next_attempt_at > now() AND e.next_attempt_at < 'infinity' AND e.status || '' = 'PENDING'";

/** Whether a replay holds the row `e` back. */
export const isHeld = `(${isLater} AND e.replay_count > 0)`;

/**
 * The `Wait` of the row `e`, or NULL. A row that has failed waits for its retry until one succeeds, or a destination
 * that hangs would hide it for most of the time. No test here draws the planner to an index.
 */
export const waitOf = `CASE
  WHEN e.status = 'DEAD' THEN 'person'
  WHEN ${isHeld} THEN 'replay'
  WHEN e.status = 'FAILED' OR e.status <> 'PUBLISHED' AND e.last_error <> '' THEN 'retry'
  WHEN ${isLater} THEN 'schedule' END`;

/**
 * Since when the unpublished row `e` counts as lag, or NULL if it does not yet. An adopted row may have no
 * `inserted_at`.
 */
export const lagsSince = `CASE
  WHEN e.status <> 'PENDING' OR e.last_error <> '' OR e.replay_count > 0 OR e.next_attempt_at = 'infinity'
    THEN greatest(coalesce(e.inserted_at, e.occurred_at), e.relay_came_due)
  WHEN (e.next_attempt_at > now()) IS NOT TRUE THEN greatest(coalesce(e.inserted_at, e.occurred_at), e.relay_came_due, e.next_attempt_at) END`;
