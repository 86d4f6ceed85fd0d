import type { Clock } from '../outbox/clock.ts';
import type { Log } from '../outbox/log.ts';
import type { Message, Outcome } from '../outbox/sink.ts';
import type { Settings } from '../spec/settings.ts';
import type { Outgoing } from './dispatch.ts';
import { type FailedOutcome, judge } from './outcomes.ts';
import type { Write } from './pace.ts';
import type { Problems } from './problems.ts';
import type { Claim, Recorder } from './recorder.ts';
import { errorCodes, type Meter } from './signals.ts';

/** One aggregate's claimed events, in order, and what has become of them. */
export interface Sending {
  readonly events: readonly Outgoing[];
  /** How many of the first events may be sent. */
  readonly admitted: number;
  /** How many of them have been confirmed. */
  confirmed: number;
  /** The event after those is FAILED or DEAD. */
  failed: boolean;
}

/** Each event gets an outcome or is handed back, and then `done` is called. */
export type SendRun = <Run extends Sending>(claim: Claim, run: Run, done: (run: Run) => void) => Promise<void>;

export interface SenderParts {
  readonly settings: Settings;
  readonly recorder: Recorder;
  readonly problems: Problems;
  readonly log: Log;
  readonly meter: Meter;
  readonly clock: Clock;
  readonly random: () => number;
  readonly stop: AbortSignal;
}

type Sendable = Outgoing & { readonly via: object };

export function createSender(parts: SenderParts): SendRun {
  const { settings, recorder, problems, log, meter, clock, random, stop } = parts;

  const sendRun: SendRun = async (claim, run, done) => {
    const { events } = run;
    const startedAt = clock.now();
    let now = startedAt;
    let writes = 0;

    // Each write waits for the confirmation of the one before it, and any other answer ends the run.
    for (; run.confirmed < run.admitted && !run.failed; writes++) {
      const first = events[run.confirmed] as Outgoing;
      if (!mayStart(claim, first, now)) break;
      let outcome: Outcome;
      if (first.via) {
        const write = first.destination.pace.enqueue(now);
        outcome = await first.via.publish(oneWrite(first, run), () => begin(claim, first, write));
        now = clock.now();
        noteAnswer(first, write, outcome, now);
      } else {
        outcome = first.outcome;
      }

      if (outcome.kind === 'NOT_STARTED') break;
      if (outcome.kind === 'CONFIRMED') {
        for (let count = 0; count < outcome.count; count++) {
          recordPublished(claim, events[run.confirmed++] as Outgoing, now);
        }
      } else {
        recordFailure(claim, first, outcome, now);
        run.failed = true;
      }
    }

    for (let index = run.confirmed + Number(run.failed); index < events.length; index++) {
      recorder.record(claim, { status: 'PENDING', eventId: (events[index] as Outgoing).row.eventId });
    }
    if (run.confirmed > 0) events[0]?.destination.pace.ran(run.confirmed, writes, now - startedAt);
    done(run);
  };

  /**
   * A write must end before its claim does, or another relay could send the same rows meanwhile. And once older rows
   * have gone back for that reason, those that were claimed behind them must not go first.
   */
  function mayStart({ claimedAt }: Claim, { destination }: Outgoing, now: number): boolean {
    return !stop.aborted && now < claimedAt + settings.startWithin && claimedAt > destination.pace.overranAt;
  }

  /** The sink asks this when the write has come to the front of its queue. */
  function begin(claim: Claim, first: Outgoing, write: Write): boolean {
    const { pace } = first.destination;
    const now = clock.now();
    pace.dequeue(write, now);
    if (mayStart(claim, first, now)) return true;
    if (claim.claimedAt > pace.overranAt) pace.overranAt = now;
    return false;
  }

  /** Notes what an answer shows about the destination. */
  function noteAnswer({ via, message, destination }: Sendable, write: Write, outcome: Outcome, now: number): void {
    destination.pace.dequeue(write, now);
    if (outcome.kind !== 'NOT_STARTED') meter.answered(via.name, (now - write.queuedAt) / 1000);
    if (outcome.kind === 'CONFIRMED') {
      via.confirmed(message.topic, outcome.scope ?? message.topic, now);
      destination.pace.failures.refill();
    } else if (outcome.kind === 'UNAVAILABLE') {
      via.troubled(message.topic, outcome.cause, outcome.retryAfterMs ?? 0, now);
    } else if (outcome.kind === 'AMBIGUOUS' && outcome.outage) {
      via.troubled(message.topic, outcome.cause, 0, now);
    }
  }

  function recordPublished(claim: Claim, { row }: Outgoing, now: number): void {
    recorder.record(claim, { status: 'PUBLISHED', eventId: row.eventId });
    meter.confirmed((row.ageMs + now - claim.claimedAt) / 1000);
  }

  function recordFailure(claim: Claim, event: Outgoing, outcome: FailedOutcome, now: number): void {
    const { row, via, destination } = event;
    const history = via
      ? via.history(event.message.topic, ('scope' in outcome && outcome.scope) || event.message.topic, now)
      : { confirmedAgoMs: Number.POSITIVE_INFINITY, troubledForMs: Number.POSITIVE_INFINITY };
    const outageAgeMs = row.outageAgeMs === null ? null : row.outageAgeMs + (now - claim.claimedAt);
    const failure = judge({ ...row, outageAgeMs }, outcome, history, settings.retry, random());
    recorder.record(claim, failure);

    const fields = { event_id: row.eventId, correlation_id: row.correlationId, sink: via?.name, cause: failure.cause };
    const attempt = row.attempts + 1;
    if (failure.status === 'DEAD') {
      log.error({ ...errorCodes.deadLetter, ...fields, attempt }, 'an event is DEAD, and blocks its aggregate');
    } else if (failure.usesAttempt) {
      const retry = { attempt, retry_in_ms: Math.round(failure.delayMs) };
      log.error({ ...errorCodes.publishFailed, ...fields, ...retry }, 'an event failed to publish; it will be retried');
    } else {
      (via && !via.reachable ? destination.sink : destination.pace).failures.spend(now);
      if (!via) problems.unrouted(outcome.cause, fields);
    }
  }

  return sendRun;
}

/** The messages from `first`, the run's next, on that share its sink and topic. */
function oneWrite(first: Sendable, { events, confirmed, admitted }: Sending): Message[] {
  const messages = [first.message];
  for (let index = confirmed + 1; index < admitted; index++) {
    const event = events[index];
    if (event?.via !== first.via || event.message.topic !== first.message.topic) break;
    messages.push(event.message);
  }
  return messages;
}
