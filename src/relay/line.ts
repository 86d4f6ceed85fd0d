import { AggregateMap } from './aggregate-map.ts';
import type { Destination } from './destination.ts';
import { tuning } from './tuning.ts';

/** An aggregate that is worth claiming. Times are by the database's clock. */
export interface Candidate {
  readonly aggregateId: string;
  /** Where its next event goes, as far as is known. */
  destination: Destination;
  /** Its place in the line: when its next event came due, or an earlier time such as that event's insert. */
  since: number;
  /** When the last of its known rows came due. */
  until: number;
  /** How many rows are known. */
  rows: number;
  /** Once the database has refused a claim that it was in: the most candidates that may share its next. */
  maxCompany: number | undefined;
  /** A run of this process went before it, so other relays may have passed it by as blocked. */
  followsRun: boolean;
}

/** Adds what `other` knows about the same aggregate. The two may have seen the same rows. */
export function merge(candidate: Candidate, other: Candidate): void {
  candidate.rows = other.since > candidate.until ? candidate.rows + other.rows : Math.max(candidate.rows, other.rows);
  candidate.until = Math.max(candidate.until, other.until);
  candidate.followsRun ||= other.followsRun;
  if (other.since >= candidate.since) return;
  candidate.since = other.since;
  candidate.destination = other.destination;
}

/**
 * Gives the most rows that a run of one of these candidates may take. Busy aggregates share a claim evenly, and so stay
 * in step: their rows were written side by side, and the database reads them far more cheaply together.
 */
export function longestRunAmong(candidates: readonly Candidate[], batchRows: number): (each: Candidate) => number {
  const busy = new Map<Destination, number>();
  for (const { destination, rows } of candidates) {
    if (rows > tuning.runs.minShare) busy.set(destination, (busy.get(destination) ?? 0) + 1);
  }
  return ({ destination }) => destination.longestRun(batchRows, busy.get(destination) ?? 1);
}

/** The candidates that wait for a claim, oldest first, with at most one for each aggregate. */
export class Line {
  private candidates: Candidate[] = [];
  private sorted = true;
  private byAggregate = new AggregateMap<Candidate>();
  /** For each destination in the line, the `since` of its first candidate. */
  private readonly oldest = new Map<Destination, number>();
  private readonly batch: number;

  constructor(batchSize: number) {
    this.batch = Math.max(batchSize, tuning.line.minBatch);
  }

  get size(): number {
    return this.candidates.length;
  }

  [Symbol.iterator](): Iterator<Candidate> {
    return this.candidates.values();
  }

  has(aggregateId: string): boolean {
    return this.byAggregate.get(aggregateId) !== undefined;
  }

  oldestOf(destination: Destination): number {
    return this.oldest.get(destination) ?? Number.POSITIVE_INFINITY;
  }

  /** As with its room, a destination may take half as much of the line as its sink has free. */
  isFull({ waiting, sink }: Destination): boolean {
    const { perDestination, perSink } = tuning.line;
    return waiting >= Math.min(perDestination * this.batch, (perSink * this.batch - sink.waiting) / 2);
  }

  /** Whether so few of its candidates are left that it is worth looking for more. */
  runsLow({ waiting, sink }: Destination): boolean {
    const free = tuning.line.perSink * this.batch - sink.waiting;
    return free >= this.batch && waiting < Math.min(this.batch, free / 6);
  }

  /** How many candidates are for destinations that want runs now, counted no further than `enough`. */
  claimable(now: number, enough: number): number {
    let count = 0;
    for (const destination of this.oldest.keys()) {
      if (destination.runsWanted(now) > 0) count += destination.waiting;
      if (count >= enough) break;
    }
    return count;
  }

  add(candidate: Candidate): void {
    const known = this.byAggregate.get(candidate.aggregateId);
    if (known) {
      if (candidate.since < known.since) this.sorted = false;
      this.uncount(known);
      merge(known, candidate);
      this.count(known);
      return;
    }
    if (candidate.since < (this.candidates.at(-1)?.since ?? 0)) this.sorted = false;
    this.candidates.push(candidate);
    this.byAggregate.set(candidate.aggregateId, candidate);
    this.count(candidate);
  }

  /** Takes the oldest candidates whose destinations want runs, up to about `batchRows` rows. */
  take(now: number, batchRows: number): Candidate[] {
    if (!this.sorted) this.candidates.sort((one, other) => one.since - other.since);
    this.sorted = true;
    this.oldest.clear();
    const longest = longestRunAmong(this.candidates, batchRows);
    const wanted = new Map<Destination, number>();
    const taken: Candidate[] = [];
    const left: Candidate[] = [];
    let rows = 0;
    let maxCompany = Number.POSITIVE_INFINITY;
    let full = false;
    for (const candidate of this.candidates) {
      const { destination } = candidate;
      const runs: number = full ? 0 : (wanted.get(destination) ?? destination.runsWanted(now));
      const runRows = runs > 0 ? Math.min(candidate.rows, longest(candidate)) : 0;
      if (runs > 0) {
        maxCompany = Math.min(maxCompany, candidate.maxCompany ?? maxCompany);
        full = taken.length >= maxCompany || rows + runRows > batchRows;
      }
      if (runs > 0 && !full) {
        wanted.set(destination, runs - 1);
        taken.push(candidate);
        rows += runRows;
      } else {
        left.push(candidate);
        if (!this.oldest.has(destination)) this.oldest.set(destination, candidate.since);
      }
    }
    this.candidates = left;
    for (const candidate of taken) {
      this.byAggregate.delete(candidate.aggregateId);
      this.uncount(candidate);
    }
    return taken;
  }

  clear(): void {
    for (const candidate of this.candidates) this.uncount(candidate);
    this.candidates = [];
    this.byAggregate = new AggregateMap();
  }

  private count({ destination, since }: Candidate): void {
    destination.addWaiting(1);
    if (since < this.oldestOf(destination)) this.oldest.set(destination, since);
  }

  private uncount({ destination }: Candidate): void {
    destination.addWaiting(-1);
    if (destination.waiting === 0) this.oldest.delete(destination);
  }
}
