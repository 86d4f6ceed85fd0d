import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { types } from 'node:util';
import {
  headersJson,
  idOr,
  integer,
  invalid,
  maxCorrelationIdLength,
  maxEventIdLength,
  onlyFields,
  storable,
  text,
  time,
} from './fields.ts';
import { pending, type Row } from './insert.ts';

/** An event whose envelope the application has already serialised. The relay sends those bytes unchanged. */
export interface CanonicalEvent {
  /** At most 96 characters. Also the idempotency key. */
  readonly eventId: string;
  readonly aggregateId: string;
  /** Text keeps microseconds. The event is not published before this time. */
  readonly occurredAt: Date | string;
  /** Also the event type. */
  readonly contractId: string;
  readonly envelopeVersion: number;
  readonly payloadVersion: number;
  /** Selects one of the relay's `routing.canonical.destinations`. */
  readonly logicalDestination: string;
  readonly tenantScope: string;
  readonly aggregateType: string;
  readonly aggregateSequence: number | bigint;
  readonly eventIndex: number;
  /** The message key, in US-ASCII. */
  readonly partitionKey: string;
  /** The message value, in UTF-8. */
  readonly envelopeBytes: Uint8Array;
  readonly contentType: string;
  readonly schemaSetHash: string;
  readonly envelopeSchemaHash: string;
  readonly payloadSchemaHash: string;
  readonly contractCatalogRevision: string;
  readonly destinationBindingRevision: string;
  /** Hex, with or without `sha256:`. Default: computed from `envelopeBytes`. */
  readonly envelopeSha256?: string | undefined;
  /** At most 128 characters. If absent or empty, the event id. */
  readonly correlationId?: string | undefined;
  readonly causationId?: string | undefined;
  /** Sent as message headers, such as `traceparent`. */
  readonly headers?: Readonly<Record<string, string | undefined>> | undefined;
}

/** Fields that go to a column of their own after one check. */
const plainFields = [
  ['aggregateId', 'aggregate_id', text],
  ['contractId', 'contract_id', text],
  ['envelopeVersion', 'envelope_version', integer],
  ['payloadVersion', 'payload_version', integer],
  ['logicalDestination', 'logical_destination', text],
  ['tenantScope', 'tenant_scope', text],
  ['aggregateType', 'aggregate_type', text],
  ['aggregateSequence', 'aggregate_sequence', integer],
  ['eventIndex', 'event_index', integer],
  ['partitionKey', 'partition_key', ascii],
  ['contentType', 'content_type', text],
  ['schemaSetHash', 'schema_set_hash', text],
  ['envelopeSchemaHash', 'envelope_schema_hash', text],
  ['payloadSchemaHash', 'payload_schema_hash', text],
  ['contractCatalogRevision', 'contract_catalog_revision', text],
  ['destinationBindingRevision', 'destination_binding_revision', text],
] as const;

const fields = new Set<keyof CanonicalEvent>([
  'eventId',
  'occurredAt',
  'envelopeBytes',
  ...plainFields.map(([field]) => field),
  'envelopeSha256',
  'correlationId',
  'causationId',
  'headers',
]);

export function canonicalRow(event: CanonicalEvent, verifyChecksum: boolean): Row {
  onlyFields(event, fields);
  const eventId = text('eventId', event.eventId, maxEventIdLength);
  const occurredAt = time('occurredAt', event.occurredAt);
  if (!types.isUint8Array(event.envelopeBytes)) throw invalid('envelopeBytes', 'must be a Uint8Array or Buffer');
  // A copy, so that the caller cannot change the bytes between their checksum and their insert.
  const bytes = Buffer.from(event.envelopeBytes);
  if (!isUtf8(bytes)) throw invalid('envelopeBytes', 'is not valid UTF-8');
  return {
    event_id: eventId,
    ...Object.fromEntries(plainFields.map(([field, column, check]) => [column, check(field, event[field])])),
    event_type: event.contractId,
    payload: storable('envelopeBytes', bytes.toString('utf8')),
    occurred_at: occurredAt,
    correlation_id: idOr(eventId, 'correlationId', event.correlationId, maxCorrelationIdLength),
    idempotency_key: eventId,
    ...pending,
    next_attempt_at: occurredAt,
    envelope_bytes: bytes,
    envelope_sha256: checksum(bytes, event.envelopeSha256, verifyChecksum),
    causation_id: event.causationId === undefined ? undefined : text('causationId', event.causationId),
    headers: headersJson(event.headers),
  };
}

function ascii(field: string, value: unknown): string {
  const checked = text(field, value);
  if (/\P{ASCII}/u.test(checked)) throw invalid(field, 'must be US-ASCII');
  return checked;
}

function checksum(bytes: Uint8Array, given: string | undefined, verify: boolean): string {
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (given === undefined) return actual;
  const hex = text('envelopeSha256', given).replace(/^sha256:/, '');
  if (verify && hex.toLowerCase() !== actual) throw invalid('envelopeSha256', 'is not the SHA-256 of envelopeBytes');
  return given;
}
