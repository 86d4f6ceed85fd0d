import { hashOf } from '../../../spec/hash.ts';
import type { Names } from '../names.ts';
import { quote } from '../sql.ts';

/** What a capture puts beside the relay's table, by the suffix of its name. */
export const suffixes = {
  /** One row, which says what is installed. */
  record: 'relay_capture',
  /** The value of each column of the rows that could not be mapped. */
  kept: 'relay_kept',
  /** The procedure that shows the catalog as the trigger's definer sees it. */
  look: 'relay_look',
  /** These three last only as long as a backfill. */
  trail: 'relay_trail',
  stage: 'relay_stage',
  queue: 'relay_queue',
} as const;

export type CaptureNames = Readonly<Record<keyof typeof suffixes | 'table', string>>;

export function captureNamesOf(names: Names, qualify = names.qualify): CaptureNames {
  const own = Object.entries(suffixes).map(([what, suffix]) => [what, qualify(names.derive(suffix))]);
  return { table: qualify(names.bareTable), ...Object.fromEntries(own) };
}

/** The application's table. Its database is null if it is the relay's too, so that a dump can be restored under any name. */
export interface Source {
  readonly schema: string | null;
  readonly table: string;
}

export const sourceName = (names: Names, { schema, table }: Source): string =>
  schema === null ? names.qualify(table) : `${quote(schema)}.${quote(table)}`;

/** How the names of a capture's triggers begin. `home` is the relay's database. */
export const tagOf = (names: Names, source: Source, home: string): string =>
  `outbox_relay_${hashOf([source.schema === null ? '' : home, names.bareTable], 12)}`;

export const trailTrigger = (tag: string): string => `${tag}_trail`;

/** The `aggregate_id` of kept rows whose aggregate the mapping cannot read, because the table has changed under it. */
export const unknownAggregate = '(unknown)';

/** Backfilled rows are numbered from here. */
export const backfillBase = -(2 ** 40);
