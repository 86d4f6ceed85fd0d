import { isBefore } from '../../outbox/place.ts';
import type { Place } from '../../outbox/store.ts';
import { restFor, tuning } from './tuning.ts';

/**
 * Paces the rereading of a stretch of the due rows, round and round. It finds whatever has become free behind the
 * caller's back, for any reason, at a cost that grows with the rows that are blocked.
 */
export class Lap {
  dueAt = 0;
  /** The last one was a single quick read. */
  short = false;
  private place: Place | undefined;
  private startedAt = 0;
  private busyMs = 0;
  private last: { readonly busyMs: number; readonly tookMs: number } | undefined;
  private readonly maxShare: number;

  constructor(maxShare: number) {
    this.maxShare = maxShare;
  }

  /** Where the next read begins, on a stretch that now begins at `start`. */
  from(start: Place): Place {
    return this.place && isBefore(start, this.place) ? this.place : start;
  }

  /** Whether it takes too long to come round for orphans to be left to it. */
  isSlow(now: number): boolean {
    return Math.max(this.last?.tookMs ?? 0, this.place ? now - this.startedAt : 0) > tuning.lap.targetMs;
  }

  /** Notes a read that got to `reached`, or to the end of the stretch. */
  advance(reached: Place | null, startedAt: number, now: number, flowing: boolean): void {
    const { minPeriodMs, maxRestMs } = tuning.lap;
    const first = this.place === undefined;
    if (first) [this.startedAt, this.busyMs] = [startedAt, 0];
    this.busyMs += now - startedAt;
    this.place = reached ?? undefined;
    this.dueAt = now + Math.min(restFor(now - startedAt, this.share(flowing, now)), maxRestMs);
    this.short = first && !reached && this.busyMs < tuning.shortLap.maxMs;
    if (reached) return;
    this.last = { busyMs: this.busyMs, tookMs: now - this.startedAt };
    this.dueAt = Math.max(this.dueAt, this.startedAt + minPeriodMs);
  }

  /** While nothing is sent, nothing overtakes what the lap has yet to find. */
  private share(flowing: boolean, now: number): number {
    const { minShare, hurryAfterMs, targetMs } = tuning.lap;
    if (!flowing) return minShare;
    // A lap that has outgrown the last one is of unknown length again.
    if (this.last && this.busyMs < 2 * this.last.busyMs) {
      return Math.min(Math.max(this.last.busyMs / targetMs, minShare), this.maxShare);
    }
    return now - this.startedAt > hurryAfterMs ? this.maxShare : minShare;
  }
}
