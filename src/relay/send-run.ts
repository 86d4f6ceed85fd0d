import type { Clock } from '../outbox/clock.ts';
import type { Message, Outcome } from '../outbox/sink.ts';
import type { Settings } from '../spec/settings.ts';
import type { Verdict } from './blame.ts';
import type { Outgoing } from './dispatch.ts';
import type { RecordFailure } from './failures.ts';
import type { Claim, Recorder } from './recorder.ts';
import type { Meter } from './signals.ts';
import { Write } from './write.ts';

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
  readonly recordFailure: RecordFailure;
  readonly meter: Meter;
  readonly clock: Clock;
  readonly stop: AbortSignal;
}

type Sendable = Outgoing & { readonly via: object };

export function createSender(parts: SenderParts): SendRun {
  const { settings, recorder, recordFailure, meter, clock, stop } = parts;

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
      let verdict: Verdict | undefined;
      if (first.via) {
        const { via, row, destination } = first;
        const write = new Write(now, row.spared || row.attempts > 0);
        destination.pace.enqueue(write);
        const entry = destination.gate.enter(write, now);
        const admitted = typeof entry === 'boolean' ? entry : await entry;
        outcome = admitted
          ? await via.publish(oneWrite(first, run), () => begin(claim, first, write))
          : destination.gate.refusal(clock.now());
        now = clock.now();
        verdict = noteAnswer(first, write, admitted, outcome, now);
      } else {
        outcome = first.outcome;
      }

      if (outcome.kind === 'NOT_STARTED') break;
      if (outcome.kind === 'CONFIRMED') {
        for (let count = 0; count < outcome.count; count++) {
          recordPublished(claim, events[run.confirmed++] as Outgoing, now);
        }
      } else {
        recordFailure(claim, first, outcome, verdict, now);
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
    const { pace, gate } = first.destination;
    const now = clock.now();
    pace.dequeue(write, now);
    const inTime = mayStart(claim, first, now);
    if (inTime) gate.begin(write, now);
    else if (claim.claimedAt > pace.overranAt) pace.overranAt = now;
    return inTime;
  }

  /** Notes what an answer shows about the destination, and says whose fault a failure is. */
  function noteAnswer(
    event: Sendable,
    write: Write,
    admitted: boolean,
    outcome: Outcome,
    now: number,
  ): Verdict | undefined {
    const { via, row, message, destination } = event;
    const { pace, gate } = destination;
    const { topic } = message;
    pace.dequeue(write, now);
    if (!admitted) return via.blame.turnedAway(row.eventId, topic, now);

    let verdict: Verdict | undefined;
    if (outcome.kind !== 'NOT_STARTED') meter.answered(via.name, (now - write.queuedAt) / 1000);
    if (outcome.kind === 'CONFIRMED') {
      via.blame.confirmed(row.eventId, topic, outcome.scope ?? topic, gate, write, now);
      via.recovered(topic);
      pace.failures.refill();
    } else if (outcome.kind !== 'NOT_STARTED') {
      verdict = via.blame.failed({ row, topic, gate, write, outcome }, now);
      if (verdict.troubled) via.troubled(topic, outcome, now);
    }
    gate.leave(write, outcome, now);
    return verdict;
  }

  function recordPublished(claim: Claim, { row }: Outgoing, now: number): void {
    recorder.record(claim, { status: 'PUBLISHED', eventId: row.eventId });
    meter.confirmed((row.ageMs + now - claim.claimedAt) / 1000);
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
