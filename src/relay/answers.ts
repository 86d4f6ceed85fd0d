import type { Outcome } from '../outbox/sink.ts';

export type FailedOutcome = Exclude<Outcome, { kind: 'CONFIRMED' | 'NOT_STARTED' }>;

/** Whether the answer by itself shows that the event can never be sent. */
export function isProof(outcome: Outcome): boolean {
  return outcome.kind === 'REJECTED_BEFORE_SEND' || (outcome.kind === 'REJECTED_AFTER_BROKER' && !outcome.unexplained);
}

/** A timeout, a disconnect, or a code that the broker calls retriable. */
export function isSilence(outcome: Outcome): boolean {
  return outcome.kind === 'AMBIGUOUS' && outcome.outage;
}

/** How long the destination has asked to be left alone. */
export function retryAfterOf(outcome: Outcome): number {
  return outcome.kind === 'UNAVAILABLE' ? (outcome.retryAfterMs ?? 0) : 0;
}

/** Whether the event goes DEAD if this answer is held against it, with `attempts` used before. */
export function isFatal(outcome: FailedOutcome, attempts: number, maxAttempts: number): boolean {
  return outcome.kind !== 'AMBIGUOUS' || attempts + 1 >= maxAttempts;
}
