import type { Clock } from '../outbox/clock.ts';
import type { ClaimedRun, Row } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import type { Begin, Call } from './call.ts';
import type { Dispatch, Outgoing } from './dispatch.ts';
import type { Holdings, Run } from './holdings.ts';
import type { Intake } from './intake.ts';
import type { Candidate } from './line.ts';
import type { Claim, Recorder } from './recorder.ts';
import type { SendRun } from './send-run.ts';
import { tuning } from './tuning.ts';

export interface RunParts {
  readonly holdings: Holdings;
  readonly intake: Intake;
  readonly dispatch: Dispatch;
  readonly sendRun: SendRun;
  readonly recorder: Recorder;
  readonly settings: Settings;
  readonly clock: Clock;
  readonly begin: Begin;
  readonly wake: () => void;
}

const following = { maxCompany: undefined, followsRun: true } as const;

/** Takes each run from its claim to its release. */
export class Runs {
  private readonly ended: Run[] = [];
  private readonly recording: (Call<void> & { readonly runs: readonly Run[] })[] = [];
  private readonly parts: RunParts;

  constructor(parts: RunParts) {
    this.parts = parts;
  }

  /** Sends the rows that a claim has brought, or has them wait for the run ahead. */
  claimed(run: Run, candidate: Candidate, claim: Claim, { rows, next }: ClaimedRun): void {
    const { dispatch } = this.parts;
    const { aggregateId, until, rows: known } = candidate;
    run.stage = 'claimed';
    run.claim = claim;
    run.events = rows.map(dispatch.prepare);
    run.admitted = this.admit(run);
    run.whole = run.admitted === rows.length;
    for (const { writtenAt } of rows) run.claimedUpTo = Math.max(run.claimedUpTo, writtenAt);
    if (run.next && run.next.until <= run.claimedUpTo) run.next = undefined;
    if (next) {
      const destination = dispatch.destinationOf(aggregateId, next);
      const left = { until: Math.max(until, next.since), rows: Math.max(1, known - rows.length) };
      if (run.next) Object.assign(run.next, { destination, since: next.since });
      run.keep({ aggregateId, destination, since: next.since, ...left, ...following });
    }
    this.sendInTurn(run);
  }

  /** The same for a lone event, which was claimed as it was found. */
  claimedLone(row: Row, claim: Claim): void {
    const event = this.parts.dispatch.prepare(row);
    const { destination } = event;
    destination.runAskedFor(claim.claimedAt);
    destination.hold(this.weigh(event));
    const run = this.parts.holdings.open(row.aggregateId, destination);
    run.stage = 'claimed';
    run.claim = claim;
    run.events = [event];
    run.admitted = 1;
    run.claimedUpTo = Math.max(run.claimedUpTo, row.writtenAt);
    this.sendInTurn(run);
  }

  /** Lets go of a run for which nothing was claimed. */
  abandon(run: Run): void {
    run.destination.runStarted();
    this.release(run);
  }

  /** Frees the room of the runs that have been sent, and the aggregates of those that have been recorded. */
  collect(): void {
    const { begin, recorder } = this.parts;
    if (this.ended.length > 0) {
      const runs = this.ended.splice(0);
      for (const run of runs) this.finish(run);
      this.recording.push(Object.assign(begin(recorder.flushed), { runs }));
    }
    while (this.recording[0]?.result) for (const run of this.recording.shift()?.runs ?? []) this.release(run);
  }

  /** A run stops short of an event for another destination, if that one is full or has older events waiting. */
  private admit({ events, destination: expected }: Run): number {
    const { intake, dispatch, clock } = this.parts;
    let admitted = 0;
    for (const event of events) {
      const { destination, row } = event;
      if (destination !== expected && destination !== dispatch.nowhere) {
        const inTurn = row.writtenAt <= intake.turnOf(destination);
        if (!inTurn || !destination.hasRoom(clock.now(), tuning.room.detour)) break;
      }
      destination.hold(this.weigh(event));
      admitted++;
    }
    return admitted;
  }

  private sendInTurn(run: Run): void {
    if (run.ahead?.stage !== 'sending' && run.ahead?.stage !== 'claimed') this.send(run);
  }

  private send(run: Run): void {
    // Rows behind a run that was not confirmed whole are no longer next, and must not be sent.
    if (run.ahead && !run.ahead.whole) {
      this.free(run);
      run.admitted = 0;
      run.whole = false;
    }
    run.stage = 'sending';
    run.destination.runStarted();
    void this.parts.sendRun(run.claim as Claim, run, this.noteEnd);
    if (run.letsClaimAhead) this.offerNext(run);
  }

  private readonly noteEnd = (run: Run): void => {
    this.ended.push(run);
    this.parts.wake();
  };

  private finish(run: Run): void {
    const { events, confirmed, aggregateId, claimedUpTo } = run;
    this.free(run);
    run.markSent();
    const unsent = events[confirmed];
    // A failed event is found again when it is due, and that claim tells of the rest.
    if (unsent && !run.failed) {
      const { destination, row } = unsent;
      const rows = events.length - confirmed;
      if (run.next) run.next.destination = destination;
      run.keep({ aggregateId, destination, since: row.writtenAt, until: claimedUpTo, rows, ...following });
    }
    if (run.behind?.stage === 'claimed') this.send(run.behind);
  }

  /** Gives back the room that the admitted events took. */
  private free({ events, admitted }: Run): void {
    for (let index = 0; index < admitted; index++) {
      const event = events[index] as Outgoing;
      event.destination.hold(-this.weigh(event));
    }
  }

  private release(run: Run): void {
    this.parts.holdings.release(run);
    run.destination.runReleased();
    this.offerNext(run);
  }

  private offerNext(run: Run): void {
    const { next } = run;
    run.next = undefined;
    if (next) this.parts.intake.offer(next);
  }

  /** In batches. The content of a row that is too large to send was never read. */
  private weigh({ row }: Outgoing): number {
    const { batchSize, maxEventBytes } = this.parts.settings;
    return Math.max(1 / batchSize, row.bytes > maxEventBytes ? 0 : row.bytes / tuning.batchBytes);
  }
}
