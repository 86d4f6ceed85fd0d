import type { Bench } from './bench.ts';
import { capture } from './capture.ts';
import { eventBytes, type Shape } from './events.ts';

/** What the table holds when a trial starts. Counts are before scaling. */
export interface Dataset {
  /** Waiting events that can be published. */
  readonly events: number;
  /** By default each event is its own aggregate. */
  readonly aggregates?: number;
  readonly bytes?: number;
  /** Older events that cannot: each of these aggregates has a DEAD head, and they share the `waiting` rows. */
  readonly blocked?: { readonly aggregates: number; readonly waiting: number };
  /** PUBLISHED rows over twice the default retention, so that half are the reaper's. */
  readonly retained?: number;
  /** The planner last saw the table before the waiting events came, and autovacuum is off. */
  readonly stale?: boolean;
  /** Each event has a type of its own, and beside them are rows that are far too large or too deep to send. */
  readonly hostile?: boolean;
  /** The events are written to an application's table, and a capture copies them. */
  readonly captured?: boolean;
}

export function shapeOf(bench: Bench, dataset: Dataset): Shape {
  const events = dataset.events && bench.scaled(dataset.events);
  return { events, aggregates: Math.min(dataset.aggregates ?? events, events), bytes: dataset.bytes ?? eventBytes };
}

export const rowsPerTransaction = 1000;

/** What a dataset adds to the relay's spec. */
export const specOf = ({ captured }: Dataset): object => (captured ? { capture } : {});
