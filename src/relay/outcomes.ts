import type { Outcome } from '../outbox/sink.ts';
import type { Failure, Row } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { tuning } from './tuning.ts';

export type FailedOutcome = Exclude<Outcome, { kind: 'CONFIRMED' | 'NOT_STARTED' }>;

/** What the relay has seen of the row's destination. Infinity is never. */
export interface History {
  readonly confirmedAgoMs: number;
  readonly troubledForMs: number;
}

const maxCauseLength = 1000;

/** What a failed write makes of the first row of its run. `random` is in [0, 1). */
export function judge(
  row: Pick<Row, 'eventId' | 'attempts' | 'outageAgeMs'>,
  outcome: FailedOutcome,
  history: History,
  retry: Settings['retry'],
  random: number,
): Failure {
  const failure = { eventId: row.eventId, cause: `${outcome.kind}: ${clean(outcome.cause)}`, outage: false };
  // Soon after a blip, and within baseDelay however long the trouble has lasted.
  const waitMs = Math.min(retry.baseDelay, Math.max(tuning.firstRetryMs, history.troubledForMs)) * (0.5 + random / 2);

  if (outcome.kind === 'UNAVAILABLE') {
    const askedMs = Math.min(outcome.retryAfterMs ?? 0, retry.maxDelay);
    return { ...failure, status: 'FAILED', usesAttempt: false, delayMs: Math.max(waitMs, askedMs) };
  }
  if (outcome.kind !== 'AMBIGUOUS') return { ...failure, status: 'DEAD', usesAttempt: true, delayMs: 0 };

  const sameOutage = outcome.outage && row.outageAgeMs !== null && history.confirmedAgoMs >= row.outageAgeMs;
  if (sameOutage) return { ...failure, status: 'FAILED', usesAttempt: false, delayMs: waitMs };

  const charged = { ...failure, usesAttempt: true, outage: outcome.outage };
  if (row.attempts + 1 >= retry.maxAttempts) return { ...charged, status: 'DEAD', delayMs: 0 };
  const backoffMs = Math.min(retry.maxDelay, retry.baseDelay * 2 ** row.attempts);
  return { ...charged, status: 'FAILED', delayMs: backoffMs + random * retry.baseDelay };
}

/** A cause may name a topic, which is users' text. A NUL or half a surrogate pair would make the outcome impossible to store. */
export function clean(cause: string): string {
  return cause.slice(0, maxCauseLength).replace(/[\p{Cc}\p{Cs}]/gu, '\uFFFD');
}
