import type { Allowance, Finder } from '../outbox/store.ts';
import type { Claims } from './claims.ts';
import type { Destination } from './destination.ts';
import type { Line } from './line.ts';
import { tuning } from './tuning.ts';

export interface ShortcutParts {
  readonly store: Pick<Finder, 'findsLoneEvents'>;
  readonly line: Line;
  /** The destinations that have had runs, and may be short of room. */
  readonly busy: Set<Destination>;
  /** Where every event goes, if the routing knows one place alone. */
  readonly only: Destination | undefined;
}

/**
 * Says when the read at the front may claim the lone events that it finds, which then skip the line. Their destinations
 * are not known beforehand. So nothing may be waiting in the line, and every destination must have room.
 */
export class Shortcut {
  private blockedSince: number | undefined;
  private readonly parts: ShortcutParts;

  constructor(parts: ShortcutParts) {
    this.parts = parts;
  }

  /** Gives the allowance, or the time until which to wait for one, or undefined for a plain read. */
  consider(now: number, claims: Claims): Allowance | number | undefined {
    const { store, line, only } = this.parts;
    const { trafficMs, minRows, patienceMs } = tuning.shortcut;
    if (now > claims.lastRowsAt + trafficMs || !store.findsLoneEvents()) return undefined;
    const wanted = Math.max(0, this.runsWanted(now) - claims.unplaced);
    if (wanted > 0 && wanted < minRows) return undefined;
    if (wanted > 0 && line.size === 0 && claims.mayBegin) {
      this.blockedSince = undefined;
      return { maxRows: Math.min(wanted, claims.batchRows), maxBytes: tuning.batchBytes };
    }
    // While this waits, the events of other destinations are not found.
    if (only || (wanted > 0 && line.claimable(now, line.size) === line.size)) return now + tuning.sleep.waitingMs;
    this.blockedSince ??= now;
    return now < this.blockedSince + patienceMs ? this.blockedSince + patienceMs : undefined;
  }

  /** The fewest that any destination wants. */
  private runsWanted(now: number): number {
    const { busy, only } = this.parts;
    let fewest = only?.runsWanted(now) ?? Number.POSITIVE_INFINITY;
    for (const destination of busy) {
      const wanted = destination.runsWanted(now);
      fewest = Math.min(fewest, wanted);
      if (wanted === 0) break;
      if (destination.idle) busy.delete(destination);
    }
    return Number.isFinite(fewest) ? fewest : tuning.queue.first;
  }
}
