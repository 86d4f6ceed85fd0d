import type { Message, Sink } from '../../outbox/sink.ts';
import { checksumMatches, metadataHeaders } from './canonical.ts';
import type { Converters } from './connect.ts';
import { addRowHeaders } from './headers.ts';
import { contentTypeOf, isJsonType, jsonType, payloadOf } from './payload.ts';
import type { Route } from './routing.ts';
import { type SoundRow, Unfit } from './unfit.ts';
import { wrapBase64 } from './wrap.ts';

export interface FormatOptions {
  readonly verifyChecksum: boolean;
  /** CloudEvents' `source`. */
  readonly source: string;
  /** They write the `Payload` format, if the resource names any. */
  readonly connect?: Converters | undefined;
}

/** Throws Unfit where the row cannot be put into its route's format. */
export function toMessage(
  row: SoundRow,
  { topic, legacy }: Route,
  sink: Pick<Sink, 'reservesHeader'>,
  options: FormatOptions,
): Message {
  const connect = legacy?.format === 'Payload' ? options.connect : undefined;
  const payloadType = legacy ? contentTypeOf(row) : (row.canonical?.content_type ?? jsonType);
  // biome-ignore format: a name and its value per line
  const headers = [
    'event-id', row.shownId,
    'event-type', row.eventType,
    'aggregate-id', row.aggregateId,
    'occurred-at', row.occurredAt,
    'idempotency-key', row.idempotencyKey,
    'x-correlation-id', row.correlationId,
    'content-type', legacy?.format === 'Envelope' ? jsonType : (connect?.contentType ?? payloadType),
  ];
  let key: string | null;
  let value: Message['value'];
  if (legacy && connect) {
    key = connect.key(legacy.key);
    value = connect.value(row, payloadType);
  } else if (legacy) {
    key = legacy.key;
    value = payloadOf(row, payloadType);
    if (legacy.format === 'Envelope') value = envelope(row, value, payloadType);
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
    shownId: row.shownId,
    occurredAt: row.occurredAt,
    replays: row.replays,
    topic,
    key: key ?? row.aggregateId,
    keyless: key === null || undefined,
    value,
    headers,
    cloudEvent,
  };
}

/** JSON is spliced in as text, so that numbers and key order arrive as they were stored. */
function envelope(row: SoundRow, payload: string | Buffer | null, contentType: string): string | Buffer {
  if (payload === null || (typeof payload === 'string' && isJsonType(contentType))) {
    return afterIds(row, '","payload":', payload ?? 'null', '}');
  }
  return wrapBase64(afterIds(row, '","contentType":"', escaped(contentType), '","payloadBase64":"'), payload, '"}');
}

/** An envelope up to the text of its last id, and then the three parts. */
function afterIds(row: SoundRow, name: string, value: string, end: string): string {
  // `join` makes one string. A template would leave a tree of twenty for the collector to copy while it waits.
  // biome-ignore format: a field per line
  return [
    '{"eventId":"', escaped(row.shownId),
    '","occurredAt":"', row.occurredAt,
    '","aggregateId":"', escaped(row.aggregateId),
    '","eventType":"', escaped(row.eventType),
    '","correlationId":"', escaped(row.correlationId),
    '","idempotencyKey":"', escaped(row.idempotencyKey),
    name, value, end,
  ].join('');
}

/** The inside of a JSON string. Most ids are that already, and need no copy. */
const escaped = (text: string): string => (/[^ !#-[\]-~]/.test(text) ? JSON.stringify(text).slice(1, -1) : text);

function attributes(row: SoundRow, source: string): string[] {
  if (row.eventType === '') throw new Unfit('a CloudEvent needs an event_type');
  // biome-ignore format: a name and its value per line
  const list = [
    'specversion', '1.0',
    'id', row.shownId,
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
