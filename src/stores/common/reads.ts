import type { Allowance, Due, Head, Place } from '../../outbox/store.ts';

export interface DueRequest {
  readonly from: Place;
  /** The read ends at this time, or else at the present. */
  readonly to: number | null;
  readonly maxRows: number;
  /** Whether to make sure that each aggregate's head is free. Unchecked, every row is given as a head. */
  readonly check: boolean;
}

export interface DuePage {
  readonly heads: readonly Head[];
  readonly rows: number;
  /** Of a checked read: the aggregates whose first row in it is their head. */
  readonly headsFirst: number;
  /** The place of the last row, if the read was full. */
  readonly last: Place | null;
  /** By the database's clock. */
  readonly now: number;
}

export interface LoneRequest extends Allowance {
  readonly from: Place;
}

export interface LonePage extends DuePage {
  /** How many of its rows were alone in their aggregates, whether or not another relay got to them first. */
  readonly lone: number;
  readonly claimed: NonNullable<Due['claimed']>;
}

/** What a database can tell of late commits: who is writing, or else what has appeared. */
export interface Writers {
  /** The open transactions that have written to the table. */
  readonly ids: readonly string[];
  /** When the oldest of the rows that were committed since the last call came due. */
  readonly committedFrom?: number;
  readonly now: number;
}

/** What a database must offer for finding work. */
export interface Reads {
  /** Whether `due` shows an orphan. It does where a claim leaves its row in the index of due rows. */
  readonly listsOrphans: boolean;
  /** Goes through the rows that are due, in the order in which they came due. */
  due(request: DueRequest): Promise<DuePage>;
  readonly canClaimLone: boolean;
  /** A checked `due` up to the present, which claims the rows that are their aggregate's only unpublished one. */
  claimLone(request: LoneRequest): Promise<LonePage>;
  /**
   * The oldest free heads that `due` cannot show because their times are absurd, and with `orphans` those too, at the
   * cost of reading every waiting row. No other claim runs out within `orphanFreeMs`.
   */
  unlisted(request: { orphans: boolean; maxHeads: number }): Promise<{ heads: readonly Head[]; orphanFreeMs: number }>;
  /** Makes these aggregates' free heads come due now, so that `due` shows them at its end. */
  dueAnew(aggregateIds: readonly string[]): Promise<void>;
  writers(): Promise<Writers>;
}
