import { type CanonicalEvent, canonicalRow } from './canonical.ts';
import { type Dialect, dialectOf, type TableOptions, type Write } from './dialect.ts';
import { OutboxError } from './errors.ts';
import { invalid } from './fields.ts';
import type { Row } from './insert.ts';
import { type LegacyEvent, legacyRow } from './legacy.ts';
import type { Connection } from './transaction.ts';

export interface OutboxOptions extends TableOptions {
  /** Default: `outbox_event`. */
  readonly table?: string | undefined;
  /** Adds the canonical appends. Turn on the relay's `routing.canonical` first, or those events wait. */
  readonly canonical?: boolean | undefined;
  /** Whether a given `envelopeSha256` must match the bytes. Set it as on the relay. Default: true. */
  readonly verifyChecksum?: boolean | undefined;
}

export interface Outbox {
  /** Writes one event in `tx`, and gives its id. */
  append(tx: Connection, event: LegacyEvent): Promise<string>;
  /** Writes the events in array order, and gives their ids. If one is invalid, none is written. */
  appendAll(tx: Connection, events: readonly LegacyEvent[]): Promise<string[]>;
}

export interface CanonicalOutbox extends Outbox {
  /** Writes one canonical event in `tx`, and gives its id. */
  appendCanonical(tx: Connection, event: CanonicalEvent): Promise<string>;
  /** Writes the canonical events in array order, and gives their ids. If one is invalid, none is written. */
  appendAllCanonical(tx: Connection, events: readonly CanonicalEvent[]): Promise<string[]>;
}

/** Holds no connection, so make one and share it. */
export function createOutbox(options: OutboxOptions & { readonly canonical: true }): CanonicalOutbox;
export function createOutbox(options?: OutboxOptions): Outbox;
export function createOutbox(options: OutboxOptions = {}): Outbox | CanonicalOutbox {
  const dialect = dialectOf(options);
  const write = dialect.outbox(options.schema ?? 'public', options.table ?? 'outbox_event');
  const legacy = appends(dialect, write, legacyRow);
  const outbox = { append: legacy.one, appendAll: legacy.all };
  if (options.canonical !== true) return outbox;
  const canonical = appends(dialect, write, (event: CanonicalEvent) =>
    canonicalRow(event, options.verifyChecksum !== false),
  );
  return { ...outbox, appendCanonical: canonical.one, appendAllCanonical: canonical.all };
}

function appends<Event>(dialect: Dialect, write: Write, rowOf: (event: Event) => Row) {
  const toRow = (event: Event): Row => {
    const row = rowOf(event);
    dialect.checkRow?.(row);
    return row;
  };
  const toRowAt = (event: Event, index: number): Row => {
    try {
      return toRow(event);
    } catch (error) {
      throw error instanceof OutboxError ? invalid(`events[${index}]:`, error.message) : error;
    }
  };
  return {
    async one(tx: Connection, event: Event): Promise<string> {
      const row = toRow(event);
      await write(tx, [row]);
      return row.event_id;
    },
    async all(tx: Connection, events: readonly Event[]): Promise<string[]> {
      if (!Array.isArray(events)) throw invalid('events', 'must be an array');
      const rows = Array.from(events, toRowAt);
      await write(tx, rows);
      return rows.map((row) => row.event_id);
    },
  };
}
