import { AggregateMap } from './aggregate-map.ts';
import type { Destination } from './destination.ts';
import type { Outgoing } from './dispatch.ts';
import { type Candidate, merge } from './line.ts';
import type { Claim } from './recorder.ts';
import type { Sending } from './send-run.ts';
import { tuning } from './tuning.ts';

const none: readonly never[] = [];

/**
 * One aggregate's rows in one claim. It is `asked` for, is `claimed` and may wait for the run ahead of it, is `sending`
 * until each row has an outcome, is then `sent`, and is `released` once those are recorded.
 */
export class Run implements Sending {
  readonly aggregateId: string;
  /** Where its first event was expected to go. */
  readonly destination: Destination;
  stage: 'asked' | 'claimed' | 'sending' | 'sent' | 'released' = 'asked';
  claim: Claim | undefined;
  events: readonly Outgoing[] = none;
  admitted = 0;
  confirmed = 0;
  failed = false;
  /** None of its events has failed or gone back, so far. */
  whole = true;
  /** The same aggregate's run before this one, if that was still held when this one was asked for. */
  ahead: Run | undefined;
  behind: Run | undefined;
  /** When the aggregate's newest claimed row was written. */
  claimedUpTo = Number.NEGATIVE_INFINITY;
  /** What to claim of the aggregate once that is possible. */
  next: Candidate | undefined;

  constructor(aggregateId: string, destination: Destination) {
    this.aggregateId = aggregateId;
    this.destination = destination;
  }

  /** Whether the aggregate's next run may be claimed before this one is released. It pays only where runs are long. */
  get letsClaimAhead(): boolean {
    return this.stage === 'sending' && this.whole && this.admitted >= tuning.claims.minRowsToClaimAhead;
  }

  /** Of the runs ahead that are still in flight in the database. */
  tokensAhead(): readonly string[] {
    let tokens: readonly string[] = none;
    for (let run = this.ahead; run && run.stage !== 'released'; run = run.ahead) {
      if (run.claim) tokens = [...tokens, run.claim.token];
    }
    return tokens;
  }

  /** Its events' content is no longer needed. */
  markSent(): void {
    this.stage = 'sent';
    this.whole &&= this.confirmed === this.events.length;
    this.events = none;
  }

  keep(candidate: Candidate): void {
    if (this.next) merge(this.next, candidate);
    else this.next = candidate;
  }
}

/** The aggregates that this process holds, each with its latest run. */
export class Holdings {
  private readonly latest = new AggregateMap<Run>();

  get size(): number {
    return this.latest.size;
  }

  aggregateIds(): Iterable<string> {
    return this.latest.keys();
  }

  of(aggregateId: string): Run | undefined {
    return this.latest.get(aggregateId);
  }

  open(aggregateId: string, destination: Destination): Run {
    const run = new Run(aggregateId, destination);
    const ahead = this.latest.get(aggregateId);
    if (ahead) {
      run.ahead = ahead;
      run.claimedUpTo = ahead.claimedUpTo;
      run.next = ahead.next;
      ahead.behind = run;
      ahead.next = undefined;
    }
    this.latest.set(aggregateId, run);
    return run;
  }

  /** A run that got no rows can be released before the one ahead of it, which then holds the aggregate again. */
  release(run: Run): void {
    const { aggregateId, ahead } = run;
    run.stage = 'released';
    run.ahead = undefined;
    if (this.latest.get(aggregateId) !== run) return;
    if (ahead && ahead.stage !== 'released') {
      ahead.behind = undefined;
      this.latest.set(aggregateId, ahead);
    } else {
      this.latest.delete(aggregateId);
    }
  }
}
