import type { BlockerGroup } from './admin-store.ts';
import type { CaptureHealth } from './capture-health.ts';
import type { OwnerRecord } from './ownership.ts';

/** One thing that a check found. */
export interface Note {
  /** `fail` stops events or endangers their order. `warn` deserves a look. */
  readonly level: 'ok' | 'warn' | 'fail';
  readonly message: string;
  /** The SQL, setting or command that mends it. */
  readonly fix?: string;
}

export interface Check {
  readonly name: string;
  /** Changes nothing. If it throws a SchemaFault or a DatabaseFault, the next check can still run. */
  run(): Promise<readonly Note[]>;
}

export interface ExaminationOptions {
  /** A transaction that is older than this is reported. */
  readonly snapshotAgeMs: number;
  /** Ends the connection. The call that is under way, and every later one, throws the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

/** A connection on which `doctor` looks a database over. One call may be under way at a time. */
export interface Examination {
  /**
   * The checks of the server and the table, which differ between databases. Run each before taking the next, since
   * they end early where the table is locked or cannot be read.
   */
  checks(): Iterable<Check>;
  /** Undefined unless the checks have found that the table can be read. */
  traffic(): Traffic | undefined;
  close(): Promise<void>;
}

/** What goes on in a table. Unlike an AdminStore, this works where an index is missing. */
export interface Traffic {
  ownership(): Promise<OwnerRecord>;
  countDead(): Promise<number>;
  /** One group for each thing that some aggregate waits for. */
  groupBlockers(): Promise<readonly BlockerGroup[]>;
  dueHeads(): Promise<DueHeads>;
  /** For a resource with a capture. */
  captureHealth(): Promise<CaptureHealth>;
  /** Watches for up to `observeMs` for something other than a relay that claims or publishes events. */
  watchForRival(options: { readonly observeMs: number }): Promise<readonly Note[]>;
  /** Begins to watch for rows that are deleted unsent. The function that it gives ends the watch, and judges. */
  watchForVanishing(): Promise<Check['run']>;
  /** One event of each type and destination, among those that have waited longest and those published last. */
  sampleEvents(): Promise<readonly SampledEvent[]>;
}

/** The aggregates whose first unpublished event waits for nothing but a relay and its destination. */
export interface DueHeads {
  readonly aggregates: number;
  readonly longestWaitSeconds: number;
  /** Whether one of those that have waited longest is delivered within `observeMs`. */
  watch(options: { readonly observeMs: number }): Promise<boolean>;
}

export interface SampledEvent {
  readonly eventType: string;
  readonly aggregateId: string;
  readonly logicalDestination: string | null;
  readonly routeTopic: string | null;
  readonly routeKey: string | null;
}
