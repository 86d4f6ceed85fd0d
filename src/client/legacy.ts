import { randomUUID } from 'node:crypto';
import { type Content, contentCells, payloadFields } from './content.ts';
import {
  headersJson,
  idOr,
  invalid,
  maxCorrelationIdLength,
  maxEventIdLength,
  onlyFields,
  text,
  time,
} from './fields.ts';
import { pending, type Row, type Time } from './insert.ts';

/** An ordinary event, which the relay wraps and routes by its type. */
export type LegacyEvent = {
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
  /** What `{topic}` stands for in the relay's routing. Default: the event type. */
  readonly topic?: string | undefined;
  /** What `{key}` stands for in the relay's routing. Default: the aggregate id. */
  readonly key?: string | undefined;
  /** The event is not published before this time, and nor are the later events of its aggregate. */
  readonly publishAt?: Date | string | undefined;
} & Order &
  Content;

type Order =
  | {
      /** Events with the same aggregate id are published in the order of their appends. */
      readonly aggregateId: string;
      readonly unordered?: false | undefined;
    }
  | {
      /** The event waits for no other, and none waits for it. Its own id serves as its aggregate id. */
      readonly unordered: true;
      readonly aggregateId?: never;
    };

const fields = new Set([
  'aggregateId',
  'unordered',
  'eventType',
  ...payloadFields,
  'contentType',
  'eventId',
  'occurredAt',
  'correlationId',
  'idempotencyKey',
  'headers',
  'topic',
  'key',
  'publishAt',
]);

const clock: Time = {};

export function legacyRow(event: LegacyEvent): Row {
  onlyFields(event, fields);
  const eventId = text('eventId', event.eventId ?? uuidV7(), maxEventIdLength);
  return {
    event_id: eventId,
    aggregate_id: aggregateOf(event, eventId),
    event_type: text('eventType', event.eventType),
    ...contentCells(event),
    occurred_at: event.occurredAt === undefined ? clock : time('occurredAt', event.occurredAt),
    correlation_id: idOr(eventId, 'correlationId', event.correlationId, maxCorrelationIdLength),
    idempotency_key: idOr(eventId, 'idempotencyKey', event.idempotencyKey),
    ...pending,
    next_attempt_at: event.publishAt === undefined ? clock : notBefore(time('publishAt', event.publishAt)),
    headers: headersJson(event.headers),
    route_topic: event.topic === undefined ? undefined : text('topic', event.topic),
    route_key: event.key === undefined ? undefined : text('key', event.key),
  };
}

/** An aggregate id that is missing by mistake must never cost an event its order. */
function aggregateOf({ aggregateId, unordered = false }: Order, eventId: string): string {
  if (typeof unordered !== 'boolean') throw invalid('unordered', 'must be true or false');
  if (unordered) {
    if (aggregateId !== undefined) throw invalid('an unordered event', 'takes no aggregateId: give it a key instead');
    return eventId;
  }
  if (aggregateId === undefined) throw invalid('an event', 'needs an aggregateId, or unordered: true');
  return text('aggregateId', aggregateId);
}

/** A time that has passed would count as lag, and lie behind where the relay is reading. */
const notBefore = (publishAt: Time): Time => ({ ...publishAt, notPast: true });

/** Ids that rise with time keep the primary key's inserts on a few hot pages. */
function uuidV7(): string {
  const millis = Date.now().toString(16).padStart(12, '0');
  return `${millis.slice(0, 8)}-${millis.slice(8)}-7${randomUUID().slice(15)}`;
}
