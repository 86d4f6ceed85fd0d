import { isBefore } from '../../outbox/place.ts';
import { type Allowance, type Due, type Place, RowRefused } from '../../outbox/store.ts';
import type { DuePage, DueRequest, Reads } from './reads.ts';
import { tuning } from './tuning.ts';

export type Page = DuePage & Pick<Due, 'claimed'>;

/**
 * Makes the reads that go forward. In a wide backlog, and under most traffic, nearly every event is alone in its
 * aggregate, and one statement can find and claim it. Elsewhere that is wasted work, so this keeps track of which it is.
 */
export class LoneEvents {
  private seen = false;
  /** Plain reads that must pass before another try. */
  private rest = 0;
  private readonly reads: Reads;

  constructor(reads: Reads) {
    this.reads = reads;
  }

  get prevail(): boolean {
    return this.seen && this.rest === 0 && this.reads.canClaimLone;
  }

  async read(request: Omit<DueRequest, 'to'>, allowance: Allowance | undefined): Promise<Page> {
    const claiming = allowance && this.prevail ? await this.claim(request.from, allowance) : undefined;
    if (claiming) return claiming;
    const page = await this.reads.due({ ...request, to: null });
    if (this.rest > 0) this.rest--;
    if (request.check && page.heads.length > 0) {
      const found = page.last ? page.rows : page.heads.reduce((sum, { rows }) => sum + rows, 0);
      this.seen = page.headsFirst > tuning.lone.shareToStart * found;
    }
    return page;
  }

  private async claim(from: Place, allowance: Allowance): Promise<Page | undefined> {
    try {
      const page = await this.reads.claimLone({ from, ...allowance });
      const { lone, last, rows, heads, claimed } = page;
      // Its page may be too short to get past rows that someone keeps locked.
      const stuck = last !== null && !isBefore(from, last) && claimed.rows.length === 0;
      if (stuck || lone < (last ? rows - lone : heads.length)) this.giveUp();
      return page;
    } catch (error) {
      this.giveUp();
      // A claim of named aggregates can find out which row the database objects to.
      if (error instanceof RowRefused) return undefined;
      throw error;
    }
  }

  private giveUp(): void {
    this.seen = false;
    this.rest = tuning.lone.restReads;
  }
}
