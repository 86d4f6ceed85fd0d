import type { Clock } from '../outbox/clock.ts';
import type { Log } from '../outbox/log.ts';
import type { Message, Outcome } from '../outbox/sink.ts';
import type { Settings } from '../spec/settings.ts';
import type { Outgoing } from './dispatch.ts';
import { type FailedOutcome, judge } from './outcomes.ts';
import type { Problems } from './problems.ts';
import type { Claim, Recorder } from './recorder.ts';
import { errorCodes, type Meter } from './signals.ts';

export interface Sent {
  /** How many of the run's first events were confirmed. */
  readonly confirmed: number;
  /** The event after them is now FAILED or DEAD. */
  readonly failed: boolean;
}

/** Sends the first `count` of one aggregate's claimed events. Each event gets an outcome, or is handed back. */
export type SendRun = (claim: Claim, events: readonly Outgoing[], count: number) => Promise<Sent>;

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

  async function sendRun(claim: Claim, events: readonly Outgoing[], count: number): Promise<Sent> {
    const startedAt = clock.now();
    let confirmed = 0;
    let failed = false;
    let writes = 0;

    // Each write waits for the confirmation of the one before it, and any other answer ends the run.
    while (confirmed < count && !failed) {
      const first = events[confirmed] as Outgoing;
      if (!mayStart(claim, first, clock.now())) break;
      const outcome = first.via ? await write(claim, first, oneWrite(first, events, confirmed, count)) : first.outcome;
      if (outcome.kind === 'NOT_STARTED') break;
      writes++;
      if (outcome.kind === 'CONFIRMED') {
        for (const end = confirmed + outcome.count; confirmed < end; confirmed++) {
          recordPublished(claim, events[confirmed] as Outgoing);
        }
      } else {
        recordFailure(claim, first, outcome);
        failed = true;
      }
    }

    for (let index = confirmed + Number(failed); index < events.length; index++) {
      recorder.record(claim, { status: 'PENDING', eventId: (events[index] as Outgoing).row.eventId });
    }
    if (confirmed > 0) events[0]?.destination.pace.ran(confirmed, writes, clock.now() - startedAt);
    return { confirmed, failed };
  }

  /**
   * A write must end before its claim does, or another relay could send the same rows meanwhile. And once older rows
   * have gone back for that reason, those that were claimed behind them must not go first.
   */
  function mayStart({ claimedAt }: Claim, { destination }: Outgoing, now: number): boolean {
    return !stop.aborted && now < claimedAt + settings.startWithin && claimedAt > destination.pace.overranAt;
  }

  /** Gives the sink one write, and notes what its answer shows about the destination. */
  function write(claim: Claim, first: Sendable, messages: readonly Message[]): Promise<Outcome> {
    const { via, message, destination } = first;
    const { pace } = destination;
    const queuedAt = clock.now();
    let place = pace.enqueue();
    const leaveQueue = (now: number): void => {
      if (place > 0) pace.dequeue(place, now - queuedAt);
      place = 0;
    };
    const begin = (): boolean => {
      const now = clock.now();
      leaveQueue(now);
      if (mayStart(claim, first, now)) return true;
      if (claim.claimedAt > pace.overranAt) pace.overranAt = now;
      return false;
    };
    return via.publish(messages, begin).then((outcome) => {
      const now = clock.now();
      leaveQueue(now);
      if (outcome.kind !== 'NOT_STARTED') meter.answered(via.name, (now - queuedAt) / 1000);
      if (outcome.kind === 'CONFIRMED') {
        via.confirmed(message.topic, outcome.scope ?? message.topic, now);
        pace.failures.refill();
      } else if (outcome.kind === 'UNAVAILABLE') {
        via.troubled(message.topic, outcome.cause, outcome.retryAfterMs ?? 0, now);
      } else if (outcome.kind === 'AMBIGUOUS' && outcome.outage) {
        via.troubled(message.topic, outcome.cause, 0, now);
      }
      return outcome;
    });
  }

  function recordPublished(claim: Claim, { row }: Outgoing): void {
    recorder.record(claim, { status: 'PUBLISHED', eventId: row.eventId });
    meter.confirmed((row.ageMs + clock.now() - claim.claimedAt) / 1000);
  }

  function recordFailure(claim: Claim, event: Outgoing, outcome: FailedOutcome): void {
    const { row, via, destination } = event;
    const now = clock.now();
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

/** The messages from `first`, which is at `start`, on that share its sink and topic. */
function oneWrite(first: Sendable, events: readonly Outgoing[], start: number, end: number): Message[] {
  const messages = [first.message];
  for (let index = start + 1; index < end; index++) {
    const event = events[index];
    if (event?.via !== first.via || event.message.topic !== first.message.topic) break;
    messages.push(event.message);
  }
  return messages;
}
