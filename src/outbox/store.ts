import type { CaptureHealth } from './capture-health.ts';
export const statuses = ['PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD'] as const;
export type Status = (typeof statuses)[number];

/** With its aggregate's id, what an event is routed by. */
export interface Routing {
  readonly eventType: string;
  /** Null on a legacy row. */
  readonly logicalDestination: string | null;
  readonly routeTopic: string | null;
  readonly routeKey: string | null;
}

/**
 * An aggregate that seems to have an event free to go. It is only a hint: the claim looks again, so a wrong one
 * costs time and never order. Times here are epoch milliseconds by the database's clock.
 */
export interface Head extends Routing {
  readonly aggregateId: string;
  /** When the first and the last of the aggregate's rows that were seen came due. */
  readonly since: number;
  readonly until: number;
  /** How many of its rows were seen. */
  readonly rows: number;
}

/** A place in the order in which events came due. */
export interface Place {
  readonly at: number;
  /** Orders the places of one moment, from 0. What it counts is the store's own affair. */
  readonly tie: number;
}

/** The heads of the events that came due between two places, oldest first. */
export interface Due {
  readonly heads: readonly Head[];
  /** It may lie before the place that was asked for, since an event can be committed after a newer one. */
  readonly from: Place;
  readonly upTo: Place;
  /** Nothing else is due yet. */
  readonly end: boolean;
  /** The lone events that were claimed in passing, oldest first. They are not among the heads. */
  readonly claimed?: { readonly token: string; readonly rows: readonly Row[] } | undefined;
}

/** How much may be claimed in passing. */
export interface Allowance {
  readonly maxRows: number;
  /** The claim stops there, but takes at least one row. */
  readonly maxBytes: number;
}

/** How far the caller has come with `findDue`. */
export interface Progress {
  /** It has taken every head before this place. */
  readonly takenTo: Place;
  /** It has seen those up to here, and will come back for some. */
  readonly seenTo: Place;
}

/** Heads that a caller who only goes forward would miss. */
export interface Overlooked {
  readonly heads: readonly Head[];
  /** From where `findDue` would give them too. Null if it would not, so that the caller must keep them. */
  readonly from: Place | null;
  /** When to ask again. */
  readonly restMs: number;
  /** The error of a part of the search that has failed, until that part has worked again. */
  readonly failure: unknown;
}

/** Finds the events that are free to go. It has one caller. */
export interface Finder {
  /** Begins, or begins again after a pause. Gives the heads that may be older than any that `findDue` gives. */
  startFinding(): Promise<readonly Head[]>;
  /**
   * A bounded number of heads from `from` on. An aggregate that this store has in flight counts as free. With an
   * allowance it may claim the lone events among them: those that are their aggregate's only unpublished one.
   */
  findDue(from: Place, allowance?: Allowance): Promise<Due>;
  /** Whether most events that were lately found were lone ones, so that an allowance would save a claim. */
  findsLoneEvents(): boolean;
  /** One step of the search for orphans, late commits and aggregates that have been unblocked. */
  findOverlooked(progress: Progress): Promise<Overlooked>;
  /** For a relay that stops: sees to it that the others soon find the aggregates that it had in hand. */
  handOver(aggregateIds: readonly string[]): Promise<void>;
}

/** The canonical columns by name, as text. On a corrupt row some are null. */
export type CanonicalColumns = Readonly<Record<string, string | null>>;

export interface Row {
  /** The row's key. Outcomes are recorded by it, and brokers' deduplication ids derive from it. */
  readonly eventId: string;
  /** The id that consumers see: the one that a capture has mapped, or else the key. */
  readonly shownId: string;
  readonly aggregateId: string;
  readonly eventType: string;
  /** RFC 3339 with microseconds, or null for a time that has no such form, such as infinity. */
  readonly occurredAt: string | null;
  readonly correlationId: string;
  readonly idempotencyKey: string;
  readonly payload: string | null;
  /** A binary payload, in place of `payload`. A row that has both is unfit. */
  readonly payloadBytes: Buffer | null;
  /** The payload's media type, unchecked. Null if the row names none, or an empty one. */
  readonly contentType: string | null;
  /** What `{topic}` and `{key}` stand for, if not for the event type and the aggregate id. */
  readonly routeTopic: string | null;
  readonly routeKey: string | null;
  /** JSON text, unchecked. */
  readonly headers: string | null;
  /** Null on a legacy row. */
  readonly canonical: CanonicalColumns | null;
  readonly envelope: Buffer | null;
  /** Over `maxEventBytes`, the row's content stays in the database and the fields above are cut short or null. */
  readonly bytes: number;
  /** Its next attempt was set for the end of time. */
  readonly neverDue: boolean;
  readonly attempts: number;
  readonly replays: number;
  /** Epoch milliseconds by the database's clock, and never after the claim. */
  readonly writtenAt: number;
  /** How long before the claim the row was written, or came due if it was scheduled. */
  readonly ageMs: number;
  /** It has failed before at no cost of an attempt. */
  readonly spared: boolean;
}

export interface RunRequest {
  readonly aggregateId: string;
  readonly maxRows: number;
  /** The run ends before the first row that was written after this time. */
  readonly writtenBy: number;
  /** Tokens of the caller's own claims on this aggregate, whose rows it will send first. The run starts behind them. */
  readonly behind: readonly string[];
}

/** An aggregate's first unpublished rows, in order and with no gap. Empty if none could be claimed. */
export interface ClaimedRun {
  readonly rows: readonly Row[];
  /** The row behind the last one, if it is due. */
  readonly next: (Routing & Pick<Head, 'since'>) | null;
}

export interface Claimed {
  /** Marks the rows as this claim's. */
  readonly token: string;
  /** One for each request, or for the first few if the byte budget ran out. */
  readonly runs: readonly ClaimedRun[];
}

export type Settlement =
  | { readonly status: 'PUBLISHED'; readonly eventId: string }
  /** Handed back unsent: due at once, in its old place, with no attempt used. */
  | { readonly status: 'PENDING'; readonly eventId: string }
  | Failure;

export interface Failure {
  readonly status: 'FAILED' | 'DEAD';
  readonly eventId: string;
  readonly cause: string;
  readonly usesAttempt: boolean;
  /** The broker may have stored it. Where no attempt is used, nothing else would tell a replay so. */
  readonly mayHaveArrived: boolean;
  readonly delayMs: number;
}

export interface Backlog {
  /** PUBLISHED is an estimate once it is large. */
  readonly counts: Readonly<Record<Status, number>>;
  /** A large backlog was read in part: PENDING is an estimate, and the other counts and `blockedAggregates` may be too low. */
  readonly estimated?: true;
  /** Aggregates with a row that is dead, has failed, is scheduled, or is held by a replay. */
  readonly blockedAggregates: number;
  /** The longest wait of an unpublished row, for a bounded number of event types. A scheduled row's begins when it is due. */
  readonly lag: readonly { readonly eventType: string; readonly seconds: number }[];
  /** When the longest of those waits began, in RFC 3339. */
  readonly oldest: string | undefined;
  /** The longest wait, leaving out DEAD rows and the PENDING rows of their aggregates. 0 if no other row waits. */
  readonly liveLagSeconds: number;
  /** The oldest snapshot that keeps the database from forgetting settled rows, where the database shows it. */
  readonly oldestSnapshot?: { readonly seconds: number; readonly transactions: number };
}

/** The database refused a write because of some row in it, so that the same write will be refused again. */
export class RowRefused extends Error {}

/** Another transaction keeps some of these rows locked. The outcomes of all other rows were written. */
export class RowsLocked extends Error {
  readonly eventIds: readonly string[];

  constructor(eventIds: readonly string[]) {
    super('another transaction keeps them locked');
    this.eventIds = eventIds;
  }
}

/** Errors have messages fit to show. */
export interface Store extends Finder {
  /** Checks the schema, and becomes or confirms the table's owner. Throws a Refusal for another resource's table. */
  open(): Promise<{ readonly schemaVersion: number; readonly adopted: boolean }>;
  /**
   * Checks again all that the other calls assume about the table. From when it throws a SchemaFault until it passes,
   * they throw that too, but for the lease's and `settle`: what has been sent is still recorded.
   */
  verify(): Promise<void>;
  /** Makes the runs IN_FLIGHT. It stops at `maxBytes`, but takes at least one row. */
  claim(requests: readonly RunRequest[], maxBytes: number): Promise<Claimed>;
  /**
   * Changes only rows still in flight under the token, or under any of several, and returns the ids of the others.
   * All or nothing, but for RowsLocked.
   * Under `reaper.deleteOnPublish` it deletes a confirmed row, unless a replay is running or the database refuses that.
   */
  settle(token: string | readonly string[], settlements: readonly Settlement[]): Promise<readonly string[]>;
  /** Why the database refuses those deletes, if it does. */
  undeleted?(): string | undefined;
  /** Gives back some attempts to a row that is FAILED with `attempts` used, and makes it due. Says whether it did. */
  pardon(eventId: string, attempts: number, giveBack: number): Promise<boolean>;
  /** Takes or renews the lease, and says whether this process holds it. */
  holdLease(durationMs: number): Promise<boolean>;
  /** Tells the other relays that this process still runs, as `holdLease` does, but leaves the lease alone. */
  announce(durationMs: number): Promise<void>;
  releaseLease(): Promise<void>;
  /** Why the table is not this relay's, as `open` or `holdLease` last found. Meanwhile it gets no lease and no row. */
  conflict(): string | undefined;
  /** How often `holdLease` has found that another of the table's relays fell silent without having stopped. */
  silences(): number;
  /** Deletes one bounded batch per step, and yields its size. */
  reap(retentionMs: number): AsyncIterable<number>;
  backlog(): Promise<Backlog>;
  /** A lower bound of the rows that were lately deleted unsent. Call it at a steady pace: a loss shows a few calls later. */
  countVanished(): Promise<number>;
  /** For a resource with a capture. It records each gap that it finds. */
  watchCapture(): Promise<CaptureHealth>;
  /**
   * For a capture with `cleanup: Delete`. Deletes a bounded batch of the application's rows whose events are published.
   * It says whether more are due, and why some cannot be deleted. Until one is, `reap` leaves its event.
   */
  cleanUp(): Promise<{ readonly more: boolean; readonly problem: string | undefined }>;
  /** Epoch milliseconds by the database's clock, once the store is open. */
  now(): number;
  close(): Promise<void>;
}
