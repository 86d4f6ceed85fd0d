import type { Log } from '../outbox/log.ts';
import type { Message, Outcome } from '../outbox/sink.ts';
import type { Settings } from '../spec/settings.ts';
import type { Parcel } from './dispatch.ts';
import { type FailedOutcome, judge } from './outcomes.ts';
import type { Claim, Recorder } from './recorder.ts';
import { errorCodes, type Meter, rateLimited } from './signals.ts';

/** One aggregate's claimed rows, in order. */
export interface Packed {
  readonly claim: Claim;
  readonly parcels: readonly Parcel[];
}

/**
 * Sends the parcels in order, each wave only once the one before it is confirmed. Every parcel gets an outcome or is
 * handed back, and `done` is then told how many were confirmed.
 *
 * Thousands of runs wait at once, and an async function's frame and promises would double the collector's work on each.
 */
export type SendRun = <Run extends Packed>(
  run: Run,
  mayStart: () => boolean,
  done: (run: Run, confirmed: number) => void,
) => void;

export interface WaveParts {
  readonly settings: Settings;
  readonly recorder: Recorder;
  readonly log: Log;
  readonly meter: Meter;
  /** A row has no route, and so no sink whose trouble that would be. */
  readonly onUnrouted: (cause: string) => void;
}

export function createWaves({ settings, recorder, log, meter, onUnrouted }: WaveParts): SendRun {
  const complainOfRoute = rateLimited((fields, message) => log.error(fields, message));

  function fail(claim: Claim, parcel: Parcel, outcome: FailedOutcome): void {
    const { row, outlet } = parcel;
    const now = performance.now();
    let history = { confirmedAgoMs: Number.POSITIVE_INFINITY, troubledForMs: Number.POSITIVE_INFINITY };
    if (outlet) {
      const { topic } = parcel.message;
      if (outcome.kind === 'UNAVAILABLE') outlet.troubled(topic, outcome.cause, outcome.retryAfterMs ?? 0, now);
      if (outcome.kind === 'AMBIGUOUS' && outcome.outage) outlet.troubled(topic, outcome.cause, 0, now);
      history = outlet.history(topic, ('scope' in outcome && outcome.scope) || topic, now);
    }
    const outageAgeMs = row.outageAgeMs === null ? null : row.outageAgeMs + (now - claim.claimedAt);
    const failure = judge({ ...row, outageAgeMs }, outcome, history, settings.retry, Math.random());
    recorder.record(claim, failure);

    const fields = {
      event_id: row.eventId,
      correlation_id: row.correlationId,
      sink: outlet?.name,
      cause: failure.cause,
    };
    const attempt = row.attempts + 1;
    if (failure.status === 'DEAD') {
      log.error({ ...errorCodes.deadLetter, ...fields, attempt }, 'an event is DEAD, and blocks its aggregate');
    } else if (failure.usesAttempt) {
      const retry = { attempt, retry_in_ms: Math.round(failure.delayMs) };
      log.error({ ...errorCodes.publishFailed, ...fields, ...retry }, 'an event failed to publish; it will be retried');
    } else {
      parcel.destination.refused(now);
      if (outlet) return;
      onUnrouted(outcome.cause);
      complainOfRoute({ ...errorCodes.sinkUnavailable, ...fields }, 'an event has no route; it waits');
    }
  }

  /** Records the outcome of the wave that began at `start`, and returns how many parcels it has answered for. */
  function record({ claim, parcels }: Packed, start: number, outcome: Outcome, startedAt: number): number {
    if (outcome.kind === 'NOT_STARTED') return 0;
    const first = parcels[start] as Parcel;
    const now = performance.now();
    if (first.outlet) meter.answered(first.outlet.name, (now - startedAt) / 1000);
    if (outcome.kind !== 'CONFIRMED') {
      fail(claim, first, outcome);
      return 1;
    }
    first.outlet?.confirmed(first.message.topic, outcome.scope ?? first.message.topic, now);
    first.destination.recovered();
    for (let index = start; index < start + outcome.count; index++) {
      const { row } = parcels[index] as Parcel;
      recorder.record(claim, { status: 'PUBLISHED', eventId: row.eventId });
      meter.confirmed((row.ageMs + now - claim.claimedAt) / 1000);
    }
    return outcome.count;
  }

  function handBack({ claim, parcels }: Packed, start: number): void {
    for (let index = start; index < parcels.length; index++) {
      recorder.record(claim, { status: 'PENDING', eventId: (parcels[index] as Parcel).row.eventId });
    }
  }

  return function sendRun(run, mayStart, done, confirmed = 0): void {
    const first = run.parcels[confirmed];
    if (!first || !mayStart()) {
      handBack(run, confirmed);
      done(run, confirmed);
      return;
    }
    const startedAt = performance.now();
    const answer = first.outlet
      ? first.outlet.publish(waveFrom(first, run.parcels, confirmed), mayStart)
      : Promise.resolve(first.outcome);
    void answer.then((outcome) => {
      const answered = confirmed + record(run, confirmed, outcome, startedAt);
      if (outcome.kind === 'CONFIRMED') return sendRun(run, mayStart, done, answered);
      handBack(run, answered);
      done(run, confirmed);
    });
  };
}

/** The messages from `first`, which is at `start`, on that share a sink and a topic. */
function waveFrom(first: Parcel & { outlet: object }, parcels: readonly Parcel[], start: number): Message[] {
  const wave = [first.message];
  for (let index = start + 1; index < parcels.length; index++) {
    const parcel = parcels[index];
    if (parcel?.outlet !== first.outlet || parcel.message.topic !== first.message.topic) break;
    wave.push(parcel.message);
  }
  return wave;
}
