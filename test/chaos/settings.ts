/** The relays' timings: short enough for hundreds of faults in a run, in about the proportions of the defaults. */
export const timings = { inFlightMs: 6000, publishMs: 3000, baseDelayMs: 2000, maxAttempts: 3 };

/** The promise: once a cause is mended, flow resumes within this. */
export const recoveryLimitMs = timings.inFlightMs + timings.baseDelayMs;

/** The promise: an event that is free to go is tried before those that are written this much later. */
export const overtakingLimitMs = 15_000;

/** The longest that a row's attempts can last: every try times out, and every backoff draws the most jitter. */
export const retryBudgetMs =
  timings.maxAttempts * timings.publishMs +
  (2 ** (timings.maxAttempts - 1) - 1 + (timings.maxAttempts - 1)) * timings.baseDelayMs;

/** Faults that concern one topic strike this one, so that the others can be seen to flow. */
export const sideTopic = 'side';

/** The side topic refuses a larger message. */
export const sideTopicMaxBytes = 65_536;
