import type { Place } from '../../outbox/store.ts';
import { tuning } from './tuning.ts';

/** A stretch of the due rows to read once more. */
export interface Stretch {
  from: Place;
  readonly to: number;
}

/**
 * Knows where a late commit's rows can be, from which transactions were seen writing. So it costs the same beside any
 * number of blocked rows that are older than the transaction. Times are by the database's clock.
 */
export class LateCommits {
  /** For each open writer, a time before its first row. */
  private writers = new Map<string, number>();
  private lookedAt = 0;
  /** The newest is read first, so that a long one delays no other. */
  private readonly stretches: Stretch[] = [];

  get next(): Stretch | undefined {
    return this.stretches.at(-1);
  }

  /** Takes the writers that are open `now`. Any other transaction has ended, and its rows can be seen. */
  saw(ids: readonly string[], now: number, committedFrom = Number.POSITIVE_INFINITY): void {
    const open = new Map(ids.map((id) => [id, this.writers.get(id) ?? this.lookedAt]));
    let from = Math.min(this.lookedAt, committedFrom);
    for (const [id, since] of this.writers) if (!open.has(id)) from = Math.min(from, since);
    this.stretches.push({ from: { at: Math.max(0, from - tuning.writers.marginMs), tie: 0 }, to: now });
    this.writers = open;
    this.lookedAt = now;
  }

  /** Forgets the stretches, for a caller who is about to read everything. */
  clear(): void {
    this.stretches.length = 0;
  }

  /** Notes that `next` has been read up to `reached`, or to its end. */
  advance(reached: Place | null): void {
    if (!reached) this.stretches.pop();
    else if (this.next) this.next.from = reached;
  }
}
