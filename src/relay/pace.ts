import { tuning } from './tuning.ts';

/** Spreads out the claims of rows that will only be marked FAILED. */
export class FailureRation {
  private spentUntil = 0;

  spend(now: number): void {
    this.spentUntil = Math.max(this.spentUntil, now) + 1000 / tuning.failures.perSecond;
  }

  refill(): void {
    this.spentUntil = 0;
  }

  allows(now: number): boolean {
    return this.spentUntil - now < (tuning.failures.burst * 1000) / tuning.failures.perSecond;
  }
}

/** One call of a sink. */
export interface Write {
  readonly queuedAt: number;
  /** Its place in the queue when it was made, from 1. Zero once it has left the queue. */
  place: number;
}

/**
 * How fast one destination takes writes. Sending writes it, and the scheduler reads it to claim no more than will
 * soon be tried: a row that waits in this process is a row that another relay cannot send in its turn.
 */
export class Pace {
  readonly failures = new FailureRation();
  /** Writes that the sink has been given and has not begun. */
  queued = 0;
  queueLimit: number = tuning.queue.first;
  runLimit: number = tuning.runs.firstLength;
  /** When a write was last given up because its claim had run out in the sink's queue. */
  overranAt = Number.NEGATIVE_INFINITY;

  enqueue(now: number): Write {
    return { queuedAt: now, place: ++this.queued };
  }

  /** Notes that the write has begun, or has been answered without beginning. Only the first call counts. */
  dequeue(write: Write, now: number): void {
    if (write.place === 0) return;
    const { min, targetMs } = tuning.queue;
    const waitedMs = now - write.queuedAt;
    if (waitedMs < targetMs / 2) this.queueLimit++;
    else if (waitedMs > targetMs) this.queueLimit = Math.max(min, Math.floor((write.place * targetMs) / waitedMs));
    this.queued--;
    write.place = 0;
  }

  /** A run that went in one write would have taken no longer had it been longer. */
  ran(rows: number, writes: number, tookMs: number): void {
    const { targetMs } = tuning.runs;
    if (writes > 1 && tookMs > targetMs) this.runLimit = Math.ceil((rows * targetMs) / tookMs);
    else this.runLimit = Math.max(this.runLimit, 2 * rows);
  }
}
