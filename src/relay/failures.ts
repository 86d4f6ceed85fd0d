import type { Log } from '../outbox/log.ts';
import type { Store } from '../outbox/store.ts';
import { messageOf } from '../spec/errors.ts';
import type { Settings } from '../spec/settings.ts';
import { type FailedOutcome, isSilence } from './answers.ts';
import type { Pardoned, Verdict } from './blame.ts';
import type { Outgoing } from './dispatch.ts';
import { failureOf } from './outcomes.ts';
import type { Problems } from './problems.ts';
import type { Claim, Recorder } from './recorder.ts';
import { errorCodes } from './signals.ts';

export interface FailureParts {
  readonly store: Pick<Store, 'pardon'>;
  readonly settings: Settings;
  readonly recorder: Recorder;
  readonly problems: Problems;
  readonly log: Log;
  readonly random: () => number;
}

/** Records and logs a failure. An event that never reached a sink has no verdict, and its outcome says it all. */
export type RecordFailure = (
  claim: Claim,
  event: Outgoing,
  outcome: FailedOutcome,
  verdict: Verdict | undefined,
  now: number,
) => void;

export function createFailures({ store, settings, recorder, problems, log, random }: FailureParts): RecordFailure {
  /** The charge may not be written yet, so this waits for it. */
  async function pardon({ eventId, attempts, refundable }: Pardoned): Promise<void> {
    try {
      await recorder.flushed();
      if (!(await store.pardon(eventId, attempts, refundable))) return;
      log.info({ event_id: eventId, attempts: refundable }, 'other events fail too, so an event has its attempts back');
    } catch (error) {
      log.warn({ event_id: eventId, cause: messageOf(error) }, 'an attempt could not be given back');
    }
  }

  return (claim, { row, via, destination }, outcome, verdict, now) => {
    const fault = outcome.kind === 'UNAVAILABLE' ? 'destination' : 'event';
    const judged = verdict ?? { fault, failingForMs: Number.POSITIVE_INFINITY };
    const failure = failureOf(row, outcome, judged, settings.retry, random());
    recorder.record(claim, failure);
    for (const pardoned of verdict?.pardoned ?? []) void pardon(pardoned);

    const ids = { event_id: row.eventId, ...(row.shownId !== row.eventId && { shown_id: row.shownId.slice(0, 200) }) };
    const fields = { ...ids, correlation_id: row.correlationId, sink: via?.name, cause: failure.cause };
    const attempt = row.attempts + 1;
    if (failure.status === 'DEAD') {
      log.error({ ...errorCodes.deadLetter, ...fields, attempt }, 'an event is DEAD, and blocks its aggregate');
    } else if (failure.usesAttempt) {
      const retry = { attempt, retry_in_ms: Math.round(failure.delayMs) };
      log.error({ ...errorCodes.publishFailed, ...fields, ...retry }, 'an event failed to publish; it will be retried');
    } else {
      (via && !via.reachable ? destination.sink : destination.pace).failures.spend(now);
      if (!via) problems.unrouted(outcome.cause, fields);
      else if (judged.fault === 'unknown') via.undecided(fields);
      // Any other answer ends in a dead letter, or in a destination that is down.
      const mayLast = outcome.kind === 'UNAVAILABLE' || isSilence(outcome);
      if (mayLast && verdict && !verdict.troubled && verdict.failingForMs >= settings.retry.baseDelay) {
        problems.blocked(row.eventId, failure.cause, failure.delayMs);
      }
    }
  };
}
