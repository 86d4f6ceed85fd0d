import type { Clock } from '../../outbox/clock.ts';
import { beginning, isBefore } from '../../outbox/place.ts';
import type { Due, Finder, Head, Overlooked, Place, Progress } from '../../outbox/store.ts';
import { Lap } from './lap.ts';
import { LateCommits } from './late-commits.ts';
import type { DuePage, Reads } from './reads.ts';
import { restFor, tuning } from './tuning.ts';

type Found = Omit<Overlooked, 'restMs'>;

/** One way to find what was overlooked. */
interface Search {
  readonly dueAt: number;
  step(): Promise<Found>;
}

const nothing: Found = { heads: [], from: null };
const never = Number.POSITIVE_INFINITY;

/**
 * Finds work in any database that can list its due rows, oldest first. `findDue` goes forward through that list.
 * What becomes free behind it is found by three searches: laps, the stretches of late commits, and unlisted heads.
 */
export class DueFinder implements Finder {
  private lap = new Lap(tuning.lap.maxShare);
  private passedOverLap = new Lap(tuning.lap.passedOverShare);
  private lateCommits = new LateCommits();
  private writersAt = 0;
  private stretchAt = 0;
  private unlistedAt = 0;
  private orphansAt = 0;
  /** Where the last read ended, if that was the present. To go on from there is a poll. */
  private present: Place | undefined;
  private lookBackMs: number = tuning.lookBack.maxMs;
  /** Set while there are so few due rows that polls make the laps. */
  private shortLapAt: number | undefined;
  private uncheckedReads = 0;
  private sparse = false;
  private foundAt = Number.NEGATIVE_INFINITY;
  private readonly reads: Reads;
  private readonly clock: Clock;
  private readonly pageRows: number;

  constructor(reads: Reads, clock: Clock, batchSize: number) {
    this.reads = reads;
    this.clock = clock;
    this.pageRows = Math.max(batchSize, tuning.minRows);
  }

  async startFinding(): Promise<readonly Head[]> {
    this.lap = new Lap(tuning.lap.maxShare);
    this.passedOverLap = new Lap(tuning.lap.passedOverShare);
    this.lateCommits = new LateCommits();
    this.present = this.shortLapAt = undefined;
    this.unlistedAt = this.orphansAt = this.uncheckedReads = 0;
    await this.lookAtWriters();
    // The caller is about to read all that has been committed so far.
    this.lateCommits.advance(null);
    return (await this.findUnlisted(!this.reads.listsOrphans)).heads;
  }

  async findDue(asked: Place): Promise<Due> {
    const isPoll = this.present !== undefined && !isBefore(asked, this.present);
    // A poll whose look back is full ends before the present, and the next call must get past that.
    if (isPoll) this.present = undefined;
    const { page, from } = await (isPoll ? this.poll(asked) : this.readOn(asked));
    if (page.heads.length > 0) this.foundAt = this.clock.now();
    const upTo = page.last ?? { at: page.now, tie: 0 };
    if (!page.last) this.present = upTo;
    return { heads: page.heads, from, upTo, end: !page.last };
  }

  async findOverlooked(progress: Progress): Promise<Overlooked> {
    const next = (): Search => this.searches(progress).reduce((one, other) => (other.dueAt < one.dueAt ? other : one));
    const search = next();
    const found = search.dueAt <= this.clock.now() ? await search.step() : nothing;
    // Which searches are needed can change meanwhile.
    return { ...found, restMs: Math.min(next().dueAt - this.clock.now(), tuning.lap.minPeriodMs) };
  }

  private async readOn(from: Place): Promise<{ page: DuePage; from: Place }> {
    const check = this.uncheckedReads === 0;
    const maxRows = this.sparse ? Math.max(this.pageRows, tuning.sparseRows) : this.pageRows;
    const page = await this.reads.due({ from, to: null, maxRows, check });
    this.sparse = page.last !== null && page.heads.length < page.rows / 8;
    if (page.last) this.shortLapAt = undefined;
    if (!page.last) this.uncheckedReads = 0;
    else if (!check) this.uncheckedReads--;
    else if (page.exact > 0.9 * page.rows) this.uncheckedReads = tuning.uncheckedReads;
    return { page, from };
  }

  private async poll(asked: Place): Promise<{ page: DuePage; from: Place }> {
    const { lookBack, shortLap } = tuning;
    const startedAt = this.clock.now();
    const isLap = startedAt >= (this.shortLapAt ?? never);
    const from = isLap ? beginning : { at: Math.max(0, asked.at - this.lookBackMs), tie: 0 };
    const page = await this.reads.due({ from, to: null, maxRows: this.pageRows, check: true });
    const tookMs = this.clock.now() - startedAt;
    if (isLap) {
      const short = !page.last && tookMs < shortLap.maxMs;
      const restMs = Math.max(shortLap.minPeriodMs, restFor(tookMs, shortLap.share));
      this.shortLapAt = short ? startedAt + restMs : undefined;
    } else if (page.rows > lookBack.fewRows) {
      this.lookBackMs = Math.max(lookBack.minMs, this.lookBackMs / 2);
    } else if (page.rows < lookBack.fewRows / 2) {
      this.lookBackMs = Math.min(lookBack.maxMs, this.lookBackMs * 2);
    }
    return { page, from };
  }

  private searches({ takenTo, seenTo }: Progress): Search[] {
    const now = this.clock.now();
    const passedOver = isBefore(takenTo, seenTo);
    const orphans = !this.reads.listsOrphans || this.lap.isSlow(now) || (passedOver && this.passedOverLap.isSlow(now));
    const searches: Search[] = [
      {
        dueAt: Math.min(this.unlistedAt, orphans ? this.orphansAt : never),
        step: () => this.findUnlisted(!this.reads.listsOrphans || (orphans && now >= this.orphansAt)),
      },
    ];
    if (this.lateCommits.next) searches.push({ dueAt: this.stretchAt, step: () => this.readStretch(seenTo) });
    if (this.shortLapAt !== undefined && !passedOver) return searches;

    searches.push({ dueAt: this.writersAt, step: () => this.lookAtWriters() });
    searches.push({ dueAt: this.lap.dueAt, step: () => this.readLap(this.lap, beginning, takenTo, !passedOver) });
    if (passedOver) {
      const lap = this.passedOverLap;
      searches.push({ dueAt: lap.dueAt, step: () => this.readLap(lap, takenTo, seenTo, false) });
    }
    return searches;
  }

  private async readLap(lap: Lap, start: Place, end: Place, coversAll: boolean): Promise<Found> {
    const startedAt = this.clock.now();
    const from = lap.from(start);
    const { heads, reached } = await this.reread(from, end);
    const now = this.clock.now();
    lap.advance(reached, startedAt, now, now - this.foundAt < tuning.lap.flowingMs);
    if (coversAll && lap.short && this.present) this.shortLapAt = now;
    return { heads, from };
  }

  private async lookAtWriters(): Promise<Found> {
    this.writersAt = this.clock.now() + tuning.writers.periodMs;
    const { ids, now } = await this.reads.writers();
    this.lateCommits.saw(ids, now);
    return nothing;
  }

  private async readStretch(seenTo: Place): Promise<Found> {
    const { lateCommits } = this;
    const startedAt = this.clock.now();
    const { from, to } = lateCommits.next as NonNullable<LateCommits['next']>;
    const { heads, reached } = await this.reread(from, to < seenTo.at ? { at: to, tie: never } : seenTo);
    lateCommits.advance(reached);
    this.stretchAt = this.clock.now() + restFor(this.clock.now() - startedAt, tuning.writers.share);
    return { heads, from };
  }

  /** `reached` is null once the read has come to `end`. */
  private async reread(from: Place, end: Place): Promise<{ heads: readonly Head[]; reached: Place | null }> {
    if (!isBefore(from, end)) return { heads: [], reached: null };
    const { heads, last } = await this.reads.due({ from, to: end.at, maxRows: tuning.sparseRows, check: true });
    return { heads, reached: last && isBefore(last, end) ? last : null };
  }

  private async findUnlisted(orphans: boolean): Promise<Found> {
    const { maxHeads, periodMs, share, minRestMs, maxShare } = tuning.unlisted;
    const startedAt = this.clock.now();
    // One that fails must leave the other searches their turns.
    this.unlistedAt = startedAt + periodMs;
    if (orphans) this.orphansAt = this.unlistedAt;
    const { heads, orphanFreeMs } = await this.reads.unlisted({ orphans, maxHeads });
    const now = this.clock.now();
    const soonestAt = now + Math.max(minRestMs, restFor(now - startedAt, maxShare));
    this.unlistedAt = heads.length > 0 ? soonestAt : now + Math.max(periodMs, restFor(now - startedAt, share));
    if (orphans) this.orphansAt = heads.length > 0 ? soonestAt : Math.max(soonestAt, startedAt + orphanFreeMs);
    return { heads, from: null };
  }
}
