import type { Message, Sink } from '../../outbox/sink.ts';
import { checksumMatches, metadataHeaders } from './canonical.ts';
import { addRowHeaders } from './headers.ts';
import { isJson } from './json.ts';
import type { Route } from './routing.ts';
import { type SoundRow, Unfit } from './unfit.ts';

export interface FormatOptions {
  readonly verifyChecksum: boolean;
  /** CloudEvents' `source`. */
  readonly source: string;
}

/** Throws Unfit where the row cannot be put into its route's format. */
export function toMessage(
  row: SoundRow,
  { topic, legacy }: Route,
  sink: Pick<Sink, 'reservesHeader'>,
  options: FormatOptions,
): Message {
  // biome-ignore format: a name and its value per line
  const headers = [
    'event-id', row.eventId,
    'event-type', row.eventType,
    'aggregate-id', row.aggregateId,
    'occurred-at', row.occurredAt,
    'idempotency-key', row.idempotencyKey,
    'x-correlation-id', row.correlationId,
    'content-type', row.canonical?.content_type ?? 'application/json',
  ];
  let key: string;
  let value: Message['value'];
  if (legacy) {
    if (row.payload !== null && !isJson(row.payload)) throw new Unfit('payload is not valid JSON');
    key = legacy.key;
    value = legacy.format === 'Envelope' ? envelope(row) : row.payload;
  } else {
    key = row.canonical?.partition_key ?? '';
    value = row.envelope;
    if (!/^\p{ASCII}*$/u.test(key)) throw new Unfit('partition_key is not US-ASCII');
    if (options.verifyChecksum && !(value && checksumMatches(value, row.canonical?.envelope_sha256 ?? ''))) {
      throw new Unfit('envelope_sha256 is not the SHA-256 of envelope_bytes');
    }
    for (const [name, column] of metadataHeaders) {
      const text = row.canonical?.[column];
      if (text != null) headers.push(name, text);
    }
  }
  if (row.headers !== null) {
    addRowHeaders(headers, row.headers, (name) => sink.reservesHeader(name) || (!legacy && metadataHeaders.has(name)));
  }
  const cloudEvent = legacy?.format === 'CloudEvents' ? attributes(row, options.source) : null;
  return {
    eventId: row.eventId,
    occurredAt: row.occurredAt,
    replays: row.replays,
    topic,
    key,
    value,
    headers,
    cloudEvent,
  };
}

/** The payload is spliced in as text, so that numbers and key order arrive as they were stored. */
function envelope(row: SoundRow): string {
  // `join` makes one string. A template would leave a tree of twenty for the collector to copy while it waits.
  // biome-ignore format: a field per line
  return [
    '{"eventId":"', escaped(row.eventId),
    '","occurredAt":"', row.occurredAt,
    '","aggregateId":"', escaped(row.aggregateId),
    '","eventType":"', escaped(row.eventType),
    '","correlationId":"', escaped(row.correlationId),
    '","idempotencyKey":"', escaped(row.idempotencyKey),
    '","payload":', row.payload ?? 'null',
    '}',
  ].join('');
}

/** The inside of a JSON string. Most ids are that already, and need no copy. */
const escaped = (text: string): string => (/[^ !#-[\]-~]/.test(text) ? JSON.stringify(text).slice(1, -1) : text);

function attributes(row: SoundRow, source: string): string[] {
  if (row.eventType === '') throw new Unfit('a CloudEvent needs an event_type');
  // biome-ignore format: a name and its value per line
  const list = [
    'specversion', '1.0',
    'id', row.eventId,
    'source', source,
    'type', row.eventType,
    'time', row.occurredAt,
    'correlationid', row.correlationId,
    'idempotencykey', row.idempotencyKey,
  ];
  // CloudEvents lets the subject be absent, but not empty.
  if (row.aggregateId !== '') list.push('subject', row.aggregateId);
  return list;
}
