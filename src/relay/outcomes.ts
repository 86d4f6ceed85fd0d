import type { Failure, Row } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { type FailedOutcome, isFatal, retryAfterOf } from './answers.ts';
import type { Verdict } from './blame.ts';
import { tuning } from './tuning.ts';

const maxCauseLength = 1000;

/** What a failed write makes of the first row of its run. `random` is in [0, 1). */
export function failureOf(
  { eventId, attempts }: Pick<Row, 'eventId' | 'attempts'>,
  outcome: FailedOutcome,
  { fault, failingForMs }: Pick<Verdict, 'fault' | 'failingForMs'>,
  retry: Settings['retry'],
  random: number,
): Failure {
  const cause = `${fault === 'destination' ? 'UNAVAILABLE' : outcome.kind}: ${clean(outcome.cause)}`;
  const failure = { eventId, cause, mayHaveArrived: outcome.kind === 'AMBIGUOUS' };
  if (fault !== 'event') {
    // Soon after a blip. However long the trouble has lasted, a row that is turned away once goes within baseDelay.
    const waitMs = Math.min(retry.baseDelay / 2, Math.max(tuning.firstRetryMs, failingForMs)) * (0.5 + random / 2);
    const askedMs = Math.min(retryAfterOf(outcome), retry.maxDelay);
    return { ...failure, status: 'FAILED', usesAttempt: false, delayMs: Math.max(waitMs, askedMs) };
  }
  if (isFatal(outcome, attempts, retry.maxAttempts)) {
    return { ...failure, status: 'DEAD', usesAttempt: true, delayMs: 0 };
  }
  const backoffMs = Math.min(retry.maxDelay, retry.baseDelay * 2 ** attempts);
  return { ...failure, status: 'FAILED', usesAttempt: true, delayMs: backoffMs + random * retry.baseDelay };
}

/** A cause may name a topic, which is users' text. A NUL or half a surrogate pair would make the outcome impossible to store. */
export function clean(cause: string): string {
  return cause.slice(0, maxCauseLength).replace(/[\p{Cc}\p{Cs}]/gu, '\uFFFD');
}
