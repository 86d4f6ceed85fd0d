import { type CanonicalEvent, canonicalRow } from './canonical.ts';
import { OutboxError } from './errors.ts';
import { invalid } from './fields.ts';
import { insertRows, type Row } from './insert.ts';
import { type LegacyEvent, legacyRow } from './legacy.ts';
import { qualifiedName } from './names.ts';
import { createColumnCheck } from './own-columns.ts';
import type { Transaction } from './transaction.ts';

export interface OutboxOptions {
  /** Default: `public`. */
  readonly schema?: string | undefined;
  /** Default: `outbox_event`. */
  readonly table?: string | undefined;
  /** Adds the canonical appends. Turn on the relay's `routing.canonical` first, or those events wait. */
  readonly canonical?: boolean | undefined;
  /** Whether a given `envelopeSha256` must match the bytes. Set it as on the relay. Default: true. */
  readonly verifyChecksum?: boolean | undefined;
}

export interface Outbox {
  /** Writes one event in `tx`, and gives its id. */
  append(tx: Transaction, event: LegacyEvent): Promise<string>;
  /** Writes the events in array order, and gives their ids. If one is invalid, none is written. */
  appendAll(tx: Transaction, events: readonly LegacyEvent[]): Promise<string[]>;
}

export interface CanonicalOutbox extends Outbox {
  /** Writes one canonical event in `tx`, and gives its id. */
  appendCanonical(tx: Transaction, event: CanonicalEvent): Promise<string>;
  /** Writes the canonical events in array order, and gives their ids. If one is invalid, none is written. */
  appendAllCanonical(tx: Transaction, events: readonly CanonicalEvent[]): Promise<string[]>;
}

/** Holds no connection, so make one and share it. */
export function createOutbox(options: OutboxOptions & { readonly canonical: true }): CanonicalOutbox;
export function createOutbox(options?: OutboxOptions): Outbox;
export function createOutbox(options: OutboxOptions = {}): Outbox | CanonicalOutbox {
  const [schema, name] = [options.schema ?? 'public', options.table ?? 'outbox_event'];
  const table = qualifiedName(schema, name);
  const checkColumns = createColumnCheck(schema, name, table);
  const write: Write = async (tx, rows) => {
    await insertRows(tx, table, rows);
    await checkColumns(tx, rows);
  };
  const legacy = appends(write, legacyRow);
  const outbox = { append: legacy.one, appendAll: legacy.all };
  if (options.canonical !== true) return outbox;
  const canonical = appends(write, (event: CanonicalEvent) => canonicalRow(event, options.verifyChecksum !== false));
  return { ...outbox, appendCanonical: canonical.one, appendAllCanonical: canonical.all };
}

type Write = (tx: Transaction, rows: readonly Row[]) => Promise<void>;

function appends<Event>(write: Write, toRow: (event: Event) => Row) {
  const toRowAt = (event: Event, index: number): Row => {
    try {
      return toRow(event);
    } catch (error) {
      throw error instanceof OutboxError ? invalid(`events[${index}]:`, error.message) : error;
    }
  };
  return {
    async one(tx: Transaction, event: Event): Promise<string> {
      const row = toRow(event);
      await write(tx, [row]);
      return row.event_id;
    },
    async all(tx: Transaction, events: readonly Event[]): Promise<string[]> {
      if (!Array.isArray(events)) throw invalid('events', 'must be an array');
      const rows = Array.from(events, toRowAt);
      await write(tx, rows);
      return rows.map((row) => row.event_id);
    },
  };
}
