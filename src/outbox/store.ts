export const statuses = ['PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD'] as const;
export type Status = (typeof statuses)[number];

/** The first unpublished row of an aggregate, seen due. Only a hint: a claim looks again. */
export interface Head {
  readonly aggregateId: string;
  readonly eventType: string;
  /** Null on a legacy row. */
  readonly logicalDestination: string | null;
  /** Came due too long ago for `recent` to find it. */
  readonly overdue: boolean;
}

/** One step of a walk. `next` is where the following step starts, or null at the end. */
export interface Page {
  readonly heads: readonly Head[];
  readonly next: string | null;
}

/** The canonical columns by name, as text. On a corrupt row some are null. */
export type CanonicalColumns = Readonly<Record<string, string | null>>;

export interface Row {
  readonly eventId: string;
  readonly aggregateId: string;
  readonly eventType: string;
  /** RFC 3339 with microseconds, or null for a time that has no such form, such as infinity. */
  readonly occurredAt: string | null;
  readonly correlationId: string;
  readonly idempotencyKey: string;
  readonly payload: string | null;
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
  /** How long before the claim the row was written. */
  readonly ageMs: number;
  /** How long before the claim an outage last cost it an attempt. */
  readonly outageAgeMs: number | null;
}

export interface RunRequest {
  readonly aggregateId: string;
  readonly maxRows: number;
  /** Tokens of the caller's own claims on this aggregate, whose rows it will send first. The run starts behind them. */
  readonly behind: readonly string[];
}

/** An aggregate's first unpublished rows, in order and with no gap. Empty if none could be claimed. */
export interface Run {
  readonly rows: readonly Row[];
  /** More of the aggregate's rows may be due. */
  readonly more: boolean;
}

export type Settlement =
  | { readonly status: 'PUBLISHED'; readonly eventId: string }
  /** Handed back unsent: due at once, with no attempt used. */
  | { readonly status: 'PENDING'; readonly eventId: string }
  | Failure;

export interface Failure {
  readonly status: 'FAILED' | 'DEAD';
  readonly eventId: string;
  readonly cause: string;
  readonly usesAttempt: boolean;
  /** The attempt was lost to an outage. */
  readonly outage: boolean;
  readonly delayMs: number;
}

export interface Backlog {
  /** PUBLISHED is an estimate once it is large. */
  readonly counts: Readonly<Record<Status, number>>;
  /** Aggregates with a FAILED or DEAD row. */
  readonly blockedAggregates: number;
  /** The age of the oldest unpublished row, for a bounded number of event types, oldest first. */
  readonly lag: readonly { readonly eventType: string; readonly seconds: number }[];
  /** When the oldest unpublished row was written, in RFC 3339. */
  readonly oldest: string | undefined;
  /** The oldest snapshot that keeps the database from forgetting settled rows. */
  readonly oldestSnapshot: { readonly seconds: number; readonly transactions: number };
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
export interface Store {
  /** Checks the schema, and becomes or confirms the table's owner. Throws a Refusal where that cannot be. */
  open(): Promise<{ readonly schemaVersion: number; readonly adopted: boolean }>;
  /** One step of a rotation over all aggregates. */
  scan(after: string | null): Promise<Page>;
  /** Goes through the waiting rows in the order in which they came due. It may miss some, or take a follower for a head. */
  oldest(after: string | null, rows: number): Promise<Page>;
  /** Heads of the aggregates whose rows came due in the last few seconds. `partial` if there were too many. */
  recent(): Promise<{ readonly heads: readonly Head[]; readonly partial: boolean }>;
  /** One run per request. It stops at `maxBytes`, but takes at least one row. */
  claim(token: string, requests: readonly RunRequest[], maxBytes: number): Promise<readonly Run[]>;
  /** Changes only rows still in flight under `token`, and returns the ids of the others. All or nothing, but for RowsLocked. */
  settle(token: string, settlements: readonly Settlement[]): Promise<readonly string[]>;
  /** Takes or renews the lease, and says whether this process holds it. */
  holdLease(durationMs: number): Promise<boolean>;
  releaseLease(): Promise<void>;
  /** Deletes one bounded batch per step, and yields its size. */
  reap(retentionMs: number): AsyncIterable<number>;
  backlog(): Promise<Backlog>;
  /** Epoch milliseconds by the database's clock, once the store is open. */
  now(): number;
  close(): Promise<void>;
}
