import { isBefore } from '../outbox/place.ts';
import type { Allowance, Due, Finder, Head, Overlooked, Place } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { Bookmarks } from './bookmarks.ts';
import type { Begin, Call } from './call.ts';
import type { Claims } from './claims.ts';
import type { Destination } from './destination.ts';
import type { Dispatch } from './dispatch.ts';
import type { Holdings, Run } from './holdings.ts';
import type { Candidate, Line } from './line.ts';
import type { Problems } from './problems.ts';
import type { Recorder } from './recorder.ts';
import { Rewinds } from './rewinds.ts';
import { Shortcut } from './shortcut.ts';
import { tuning } from './tuning.ts';

export interface IntakeParts {
  readonly store: Finder;
  readonly dispatch: Dispatch;
  readonly line: Line;
  readonly holdings: Holdings;
  readonly recorder: Pick<Recorder, 'hurry'>;
  readonly problems: Problems;
  readonly settings: Settings;
  readonly begin: Begin;
  /** Gives a call's value, or reports its error and gives undefined. */
  readonly resultOf: <T>(call: Call<T>, activity: string) => T | undefined;
}

const never = Number.POSITIVE_INFINITY;

/**
 * In a backlog, more rows of an aggregate that is held are no reason to hurry, unless its runs will soon have taken all
 * that is in turn. That ends a little past the last row that was read.
 */
function isCatchingUp({ claimedUpTo }: Run, { since, until }: Head): boolean {
  return until + tuning.outOfTurnMs <= claimedUpTo + tuning.polls.readsAhead * (until - since);
}

/**
 * Keeps the line supplied with what the store finds. It is `paused` until the first call of `ask`, `starting` until the
 * store has answered that, and then `finding` until the next `pause`.
 */
export class Intake {
  private mode: 'paused' | 'starting' | 'finding' = 'paused';
  private readonly bookmarks = new Bookmarks();
  private readonly rewinds = new Rewinds();
  private starting: Call<readonly Head[]> | undefined;
  private due: (Call<Due> & { atFront?: boolean }) | undefined;
  private overlooked: Call<Overlooked> | undefined;
  /** The open call may or may not have seen these, so they are offered once it has ended. */
  private undecided: Candidate[] = [];
  /** The last call that came to the end of what was due. */
  private lastPoll: { readonly startedAt: number; readonly endedAt: number; readonly claimed: boolean } | undefined;
  private moreIsDue = false;
  private lookAheadAt = 0;
  private overlookedAt = 0;
  private foundAt = Number.NEGATIVE_INFINITY;
  private readonly shortcut: Shortcut;
  private readonly parts: IntakeParts;

  constructor(parts: IntakeParts) {
    this.parts = parts;
    this.shortcut = new Shortcut({ ...parts, busy: parts.dispatch.busy, only: parts.dispatch.only });
  }

  /** Anything may be overlooked meanwhile, so the next `ask` starts from the oldest event again. */
  pause(): void {
    this.mode = 'paused';
    this.starting = this.due = this.overlooked = undefined;
    this.undecided = [];
    this.lastPoll = undefined;
    this.moreIsDue = false;
    this.lookAheadAt = this.overlookedAt = 0;
    this.bookmarks.clear();
    this.parts.line.clear();
  }

  /** Starts again from the oldest event if another replica has fallen silent, which `silences` counts. */
  heed(silences: number, now: number): void {
    if (this.rewinds.isDue(silences, now, this.bookmarks.front, this.lastPoll !== undefined)) this.pause();
  }

  /** The newest that a row for this destination may be, if it is to overtake no older event that is free to go. */
  turnOf(destination: Destination): number {
    const oldest = Math.min(this.parts.line.oldestOf(destination), this.bookmarks.placeOf(destination).at);
    return oldest + tuning.outOfTurnMs;
  }

  /** Takes a candidate that a run has left behind. One that is not yet in turn will be found when it is. */
  offer(candidate: Candidate): void {
    const inTurn = candidate.since <= this.bookmarks.placeOf(candidate.destination).at + tuning.outOfTurnMs;
    if (inTurn) this.add(candidate, this.parts.holdings.of(candidate.aggregateId));
    else if (this.due) this.undecided.push(candidate);
  }

  /** Begins the calls that are due, and returns when to call it again at the latest. */
  ask(now: number, claims: Claims): number {
    const { lastClaimAt, lastRowsAt } = claims;
    const { store, dispatch, line, settings, begin } = this.parts;
    if (this.mode === 'paused') {
      this.mode = 'starting';
      this.starting = begin(() => store.startFinding());
    }
    if (this.mode === 'starting') return never;

    if (!this.overlooked && now >= this.overlookedAt) {
      this.overlooked = begin(() => store.findOverlooked(this.bookmarks.progress));
    }
    const wakeAt = this.overlooked ? never : this.overlookedAt;
    if (this.due || line.claimable(now, settings.batchSize) >= settings.batchSize) return wakeAt;

    // With one destination there is nothing to gain by passing over its events.
    if (dispatch.only && !line.runsLow(dispatch.only)) return wakeAt;
    const frontAt = Math.max(this.pollAt(lastRowsAt), Math.min(this.lookAheadAt, lastClaimAt + tuning.polls.busyMs));
    const marked = this.bookmarks.earliest((destination) => line.runsLow(destination));
    if (!marked && now < frontAt) return Math.min(wakeAt, frontAt);
    const allowance = this.bookmarks.any ? undefined : this.shortcut.consider(now, claims);
    if (typeof allowance === 'number') return Math.min(wakeAt, allowance);
    this.read(marked, allowance, claims);
    return wakeAt;
  }

  /** In a backlog of lone events, begins the next read as soon as one has ended. Says whether it did. */
  readAhead(now: number, claims: Claims): boolean {
    if (this.due || !this.moreIsDue || this.bookmarks.any || claims.unplaced === 0) return false;
    const allowance = this.shortcut.consider(now, claims);
    if (typeof allowance === 'object') this.read(undefined, allowance, claims);
    return this.due !== undefined;
  }

  private read(marked: Place | undefined, allowance: Allowance | undefined, claims: Claims): void {
    this.due = this.parts.begin(() => this.parts.store.findDue(marked ?? this.bookmarks.front, allowance));
    this.due.atFront = !marked;
    if (allowance) claims.adopt(this.due);
  }

  /** Puts into the line what the ended calls have found. */
  collect(): void {
    const { resultOf, problems } = this.parts;
    if (this.starting?.result) {
      // If this fails, findOverlooked gives the same heads later, which is better than to send nothing.
      this.receive(resultOf(this.starting, 'search') ?? [], null);
      this.starting = undefined;
      this.mode = 'finding';
    }
    if (this.due?.result) {
      const call = this.due;
      this.due = undefined;
      const due = resultOf(call, 'find');
      if (due) this.collectDue(due, call);
      for (const candidate of this.undecided.splice(0)) this.offer(candidate);
    }
    // Overlooked heads can set a bookmark. An open findDue may not have seen them, and would move it past them.
    if (this.overlooked?.result && !this.due) {
      const { result } = this.overlooked;
      const found = result.ok ? result.value : undefined;
      problems.database('search', result.ok ? result.value.failure : result.error);
      if (found) this.receive(found.heads, found.from);
      this.overlookedAt = this.overlooked.endedAt + (found?.restMs ?? tuning.claims.afterErrorMs);
      this.overlooked = undefined;
    }
  }

  private collectDue(due: Due, call: NonNullable<Intake['due']>): void {
    const { startedAt, endedAt, atFront } = call;
    this.bookmarks.advance(due);
    const claimed = (due.claimed?.rows.length ?? 0) > 0;
    this.moreIsDue = !due.end;
    const fruitful = this.receive(due.heads, due.from) > 0 || claimed;
    if (due.end) this.lastPoll = { startedAt, endedAt, claimed };
    if (!atFront) return;
    if (fruitful) this.foundAt = endedAt;
    this.lookAheadAt = fruitful || due.end ? 0 : endedAt + (endedAt - startedAt) * tuning.polls.busyRestFactor;
  }

  /** There is traffic only if events are found and also claimed. A head that cannot be claimed is found again and again. */
  private pollAt(lastRowsAt: number): number {
    if (!this.lastPoll) return 0;
    const { startedAt, endedAt, claimed } = this.lastPoll;
    const quietMs = endedAt - Math.min(this.foundAt, lastRowsAt);
    // A poll that has claimed took its time to commit, and not to search, so it has earned no rest.
    if (claimed) return startedAt + Math.min(tuning.polls.minMs, this.parts.settings.pollInterval);
    const waitMs = Math.max(tuning.polls.minMs, quietMs * tuning.polls.shareOfQuiet, endedAt - startedAt);
    return endedAt + Math.min(waitMs, this.parts.settings.pollInterval);
  }

  /** Returns how many of the heads are news. Those that cannot be found again `from` some place are all kept. */
  private receive(heads: readonly Head[], from: Place | null): number {
    const { dispatch, line, holdings } = this.parts;
    let news = 0;
    for (const head of heads) {
      const { aggregateId, since, until, rows } = head;
      const run = holdings.of(aggregateId);
      // The store was asked while these very rows were being claimed.
      if (run && until <= run.claimedUpTo) continue;
      const destination = dispatch.destinationOf(aggregateId, head);
      const known = run?.next !== undefined || line.has(aggregateId);
      if (from && !known) {
        if (since > (this.bookmarks.markOf(destination)?.at ?? never)) continue;
        if (!run && line.isFull(destination)) {
          const place = { at: since, tie: 0 };
          this.bookmarks.mark(destination, isBefore(place, from) ? from : place);
          continue;
        }
      }
      if (run && this.moreIsDue ? isCatchingUp(run, head) : !known) news++;
      this.add(
        { aggregateId, destination, since, until, rows, maxCompany: undefined, followsRun: run !== undefined },
        run,
      );
    }
    return news;
  }

  /** An aggregate that is held waits with its run, unless it may be claimed ahead. */
  private add(candidate: Candidate, run: Run | undefined): void {
    const { line, recorder } = this.parts;
    if (run?.claim) recorder.hurry(run.claim);
    if (!run || run.letsClaimAhead || line.has(candidate.aggregateId)) line.add(candidate);
    else run.keep(candidate);
  }
}
