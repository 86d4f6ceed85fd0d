import { Gate, type SharedByGates } from './gate.ts';
import { Pace } from './pace.ts';
import { Ration } from './ration.ts';
import { tuning } from './tuning.ts';
import { Window } from './window.ts';

/** What the destinations of one sink have in common. */
export class SinkShare {
  /** In batches: claimed rows that have no outcome yet. */
  held = 0;
  /** Candidates in the line. */
  waiting = 0;
  /** Spent while the sink cannot be reached at all. */
  readonly failures = new Ration(tuning.failures);
  readonly gates: SharedByGates;
  /** A destination of any sink adds itself when it gets a run. */
  readonly busy: Set<Destination>;

  constructor(publishTimeout: number, busy: Set<Destination>) {
    this.busy = busy;
    this.gates = { window: new Window(publishTimeout), publishTimeout, lastOrder: 0 };
  }
}

/** One topic of one sink, and how much of the relay it takes up. Only the scheduler's loop changes the counts. */
export class Destination {
  readonly sink: SinkShare;
  readonly pace = new Pace();
  readonly gate: Gate;
  /** Candidates in the line. */
  waiting = 0;
  /** Runs, from when they are asked for until their outcomes are recorded. */
  private runs = 0;
  /** Those of them that have not been given to the sink yet. */
  private unsent = 0;
  private busySince = 0;
  /** In batches: claimed rows that have no outcome yet. */
  private held = 0;

  constructor(sink: SinkShare) {
    this.sink = sink;
    this.gate = new Gate(sink.gates);
  }

  get idle(): boolean {
    return this.runs === 0 && this.waiting === 0 && this.held < 1e-6;
  }

  /** A destination may hold half as much as its sink has free. So a slow one never takes it all, and neither do several. */
  hasRoom(now: number, extraBatches = 0): boolean {
    return (
      this.held < (tuning.room.perSink - this.sink.held) / 2 + extraBatches &&
      this.pace.failures.allows(now) &&
      this.sink.failures.allows(now)
    );
  }

  /** How many runs may be claimed for it now. */
  runsWanted(now: number): number {
    const { queued, queueLimit, overranAt } = this.pace;
    // After an overrun all its rows go back first, so that they are claimed again oldest first.
    const handingBack = this.runs > 0 && this.busySince <= overranAt;
    const free = queueLimit - queued - this.unsent;
    return !handingBack && free >= queueLimit / 2 && this.hasRoom(now) ? free : 0;
  }

  /** The most rows that one run may take, where `sharing` long runs are to fit into a batch of `batchRows`. */
  longestRun(batchRows: number, sharing: number): number {
    const batches = this.pace.takesRunsWhole ? tuning.runs.sharedInOneWrite : tuning.runs.shared;
    const share = Math.floor(batchRows / Math.max(sharing, (this.runs + this.waiting) / batches));
    return Math.min(Math.max(share, tuning.runs.minShare), this.pace.runLimit, batchRows);
  }

  addWaiting(candidates: number): void {
    this.waiting += candidates;
    this.sink.waiting += candidates;
  }

  hold(batches: number): void {
    this.held += batches;
    this.sink.held += batches;
  }

  runAskedFor(now: number): void {
    if (this.runs++ === 0) {
      this.busySince = now;
      this.sink.busy.add(this);
    }
    this.unsent++;
  }

  runStarted(): void {
    this.unsent--;
  }

  runReleased(): void {
    this.runs--;
  }
}
