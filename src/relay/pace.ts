import { Ration } from './ration.ts';
import { tuning } from './tuning.ts';
import type { Write } from './write.ts';

/**
 * How fast one destination takes writes. Sending writes it, and the scheduler reads it to claim no more than will
 * soon be tried: a row that waits in this process is a row that another relay cannot send in its turn.
 */
export class Pace {
  /** Spreads out the claims of rows that will only be marked FAILED. */
  readonly failures = new Ration(tuning.failures);
  /** Writes that wait at the gate or in the sink, and have not begun. */
  queued = 0;
  queueLimit: number = tuning.queue.first;
  runLimit: number = tuning.runs.firstLength;
  /** The last run of several rows went in one write. */
  takesRunsWhole = false;
  /** When a write was last given up because its claim had run out in the sink's queue. */
  overranAt = Number.NEGATIVE_INFINITY;

  enqueue(write: Write): void {
    write.place = ++this.queued;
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
    if (rows > 1) this.takesRunsWhole = writes === 1;
    if (writes > 1 && tookMs > targetMs) this.runLimit = Math.ceil((rows * targetMs) / tookMs);
    else this.runLimit = Math.max(this.runLimit, 2 * rows);
  }
}
