import { randomUUID } from 'node:crypto';
import { headersJson, idOr, maxCorrelationIdLength, maxEventIdLength, onlyFields, text, time } from './fields.ts';
import { pending, type Row } from './insert.ts';
import { payloadText } from './payload.ts';

/** An ordinary event, which the relay wraps and routes by its type. */
export type LegacyEvent = {
  /** Events with the same aggregate id are published in the order of their appends. */
  readonly aggregateId: string;
  readonly eventType: string;
  /** At most 96 characters. Default: a new UUIDv7. */
  readonly eventId?: string | undefined;
  /** Text keeps microseconds. Default: the database's clock at the insert. */
  readonly occurredAt?: Date | string | undefined;
  /** At most 128 characters. If absent or empty, the event id. */
  readonly correlationId?: string | undefined;
  /** What consumers dedupe on, so unique to this event. If absent or empty, the event id. */
  readonly idempotencyKey?: string | undefined;
  /** Sent as message headers, such as `traceparent`. */
  readonly headers?: Readonly<Record<string, string | undefined>> | undefined;
} & (
  | {
      /** A value, which is written with JSON.stringify; or the UTF-8 bytes of JSON text, which are written as they are. */
      readonly payload: unknown;
      readonly payloadJson?: never;
    }
  | {
      /** JSON text, written as it is. `null` is SQL NULL, which the Payload format sends as a tombstone. */
      readonly payloadJson: string | null;
      readonly payload?: never;
    }
);

const fields = new Set([
  'aggregateId',
  'eventType',
  'payload',
  'payloadJson',
  'eventId',
  'occurredAt',
  'correlationId',
  'idempotencyKey',
  'headers',
]);

// now() is when the transaction began, which may be before it won the aggregate's lock.
const clock = { sql: 'clock_timestamp()' };

export function legacyRow(event: LegacyEvent): Row {
  onlyFields(event, fields);
  const eventId = text('eventId', event.eventId ?? uuidV7(), maxEventIdLength);
  return {
    event_id: eventId,
    aggregate_id: text('aggregateId', event.aggregateId),
    event_type: text('eventType', event.eventType),
    payload: payloadText(event.payload, event.payloadJson),
    occurred_at: event.occurredAt === undefined ? clock : time('occurredAt', event.occurredAt),
    correlation_id: idOr(eventId, 'correlationId', event.correlationId, maxCorrelationIdLength),
    idempotency_key: idOr(eventId, 'idempotencyKey', event.idempotencyKey),
    ...pending,
    next_attempt_at: clock,
    headers: headersJson(event.headers),
  };
}

/** Ids that rise with time keep the primary key's inserts on a few hot pages. */
function uuidV7(): string {
  const millis = Date.now().toString(16).padStart(12, '0');
  return `${millis.slice(0, 8)}-${millis.slice(8)}-7${randomUUID().slice(15)}`;
}
