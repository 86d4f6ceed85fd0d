import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import { expect, test, vi } from 'vitest';
import { createInbox, createOutbox } from '../../../src/client/index.ts';
import { canonicalEvent, envelope, legacyEvent } from '../../support/client-events.ts';

const outbox = createOutbox({ canonical: true });
const transaction = () => ({ query: vi.fn(async () => ({ rows: [] })), getTransactionStatus: () => 'T' });
const circular = { marker: 'MARKER' };
circular.self = circular;

class Money {
  #cents = 1;
  get cents() {
    return this.#cents;
  }
}

async function expectRefusal(append, message) {
  const tx = transaction();
  const error = await append(tx).catch((thrown) => thrown);
  expect(error).toMatchObject({
    name: 'OutboxError',
    code: 'INVALID_EVENT',
    message: expect.stringContaining(message),
  });
  expect(error.stack).not.toContain('MARKER');
  expect(tx.query).not.toHaveBeenCalled();
}

test.for([
  [{ aggregateId: '' }, 'aggregateId must not be empty'],
  [{ aggregateId: 42 }, 'aggregateId must be a string'],
  [{ eventType: undefined }, 'eventType must be a string'],
  [{ aggregateId: 'MARKER\0' }, 'aggregateId contains U+0000'],
  [{ aggregateId: 'MARKER\ud800' }, 'aggregateId contains a lone surrogate'],
  [{ eventId: `${'x'.repeat(96)} ` }, 'eventId must be at most 96 characters'],
  [{ correlationId: 'x'.repeat(129) }, 'correlationId must be at most 128 characters'],
  [{ idempotencyKey: 0 }, 'idempotencyKey must be a string'],
  [{ idempotency_key: 'k' }, '"idempotency_key" is not a field'],
  [{ occurredAt: '2026-06-11T09:30:00' }, 'occurredAt must be a valid Date'],
  [{ occurredAt: 'infinity' }, 'occurredAt must be a valid Date'],
  [{ occurredAt: new Date(Number.NaN) }, 'occurredAt must be a valid Date'],
  [{ payload: undefined }, 'needs exactly one of payload'],
  [{ payloadJson: '{}' }, 'needs exactly one of payload'],
  [{ payloadBytes: Buffer.alloc(0) }, 'needs exactly one of payload'],
  [{ payload: undefined, payloadBytes: 'MARKER' }, 'payloadBytes must be a Uint8Array'],
  [{ payload: undefined, payloadBytes: null }, 'payloadBytes must be a Uint8Array'],
  [{ payload: undefined, payloadText: 'MARKER' }, 'payloadText needs a contentType'],
  [{ payload: undefined, payloadText: 'MARKER\0', contentType: 'text/plain' }, 'payloadText contains U+0000'],
  [{ payload: undefined, payloadText: 'MARKER', contentType: 'a/B+Json; c=d' }, 'payloadText is not the JSON'],
  [{ payload: '<MARKER/>', contentType: 'application/xml' }, 'contentType is not a JSON type'],
  [{ contentType: 'application/json\r\nMARKER: 1' }, 'contentType must be a media type'],
  [{ contentType: 'json' }, 'contentType must be a media type'],
  [{ aggregateId: undefined }, 'needs an aggregateId, or unordered: true'],
  [{ aggregateId: undefined, key: 'k', unordered: false }, 'needs an aggregateId, or unordered: true'],
  [{ aggregateId: undefined, unordered: 'false' }, 'unordered must be true or false'],
  [{ unordered: true }, 'takes no aggregateId'],
  [{ topic: '' }, 'topic must not be empty'],
  [{ key: 42 }, 'key must be a string'],
  [{ publishAt: '2030-01-01T00:00:00' }, 'publishAt must be a valid Date'],
  [{ payload: undefined, payloadJson: '{"a":MARKER}' }, 'payloadJson is not valid JSON'],
  [{ payload: { total: 1n } }, 'payload field "total" is a BigInt'],
  [{ payload: { total: Number.NaN } }, 'payload field "total" is not a finite number'],
  [{ payload: { at: new Date(Number.NaN) } }, 'payload field "at" is an invalid Date'],
  [{ payload: { tags: new Set(['MARKER']) } }, 'payload field "tags" is a Map or Set'],
  [{ payload: Promise.resolve({}) }, 'payload is a promise'],
  [{ payload: Buffer.from([0x22, 0xff, 0x22]) }, 'payload is bytes that are not valid UTF-8'],
  [{ payload: Buffer.from('MARKER') }, 'payload is bytes that are not valid JSON'],
  [{ payload: Buffer.from('\ufeff{}') }, 'payload is bytes that are not valid JSON'],
  [{ payload: new ArrayBuffer(0) }, 'payload is bytes that are not valid JSON'],
  [{ payload: { file: Buffer.from('{}') } }, 'payload field "file" is bytes'],
  [{ payload: { file: new ArrayBuffer(1) } }, 'payload field "file" is bytes'],
  [{ payload: { file: { toJSON: () => new Uint8Array(1) } } }, 'payload field "file" is a typed array'],
  [{ payload: new Float32Array(1) }, 'payload is a typed array'],
  [{ payload: { ids: [1, undefined] } }, 'item 1 of an array in payload is undefined'],
  [{ payload: [() => {}] }, 'item 0 of an array in payload is a function'],
  [{ payload: { state: Symbol('MARKER') } }, 'payload field "state" is a symbol'],
  [{ payload: { total: Object(Number.NaN) } }, 'payload field "total" is not a finite number'],
  [{ payload: { reason: new Error('MARKER') } }, 'payload field "reason" is an Error'],
  [{ payload: { 'MARKER@example.org': 1n } }, 'a payload field is a BigInt'],
  ...[/MARKER/, [1].values(), new URLSearchParams('a=1'), new Blob(['a']), new WeakMap(), new Money()].map((held) => [
    { payload: { held } },
    'payload field "held" is an object whose data JSON cannot see',
  ]),
  [{ payload: circular }, 'payload cannot be written as JSON'],
  [{ payload: () => {} }, 'payload cannot be written as JSON'],
  [{ headers: new Map([['a', 'b']]) }, 'headers must be a plain object'],
  [{ headers: { retries: 1 } }, 'headers["retries"] must be a string'],
  [{ headers: { Tenant: 'MARKER', tenant: 'b' } }, 'headers has two names that differ only in case'],
  [{ headers: { a: 'é'.repeat(32_768) } }, 'headers must be at most 65536 bytes'],
])('a legacy event is refused before any write: $1', ([change, message]) =>
  expectRefusal((tx) => outbox.append(tx, { ...legacyEvent, ...change }), message),
);

test.for([
  [{ envelopeBytes: Buffer.from([0x7b, 0xff, 0x7d]) }, 'envelopeBytes is not valid UTF-8'],
  [{ envelopeBytes: Buffer.from([0xed, 0xa0, 0x80]) }, 'envelopeBytes is not valid UTF-8'],
  [{ envelopeBytes: Buffer.from('MARKER\0') }, 'envelopeBytes contains U+0000'],
  [{ envelopeBytes: '{}' }, 'envelopeBytes must be a Uint8Array'],
  [{ partitionKey: 'commande-é' }, 'partitionKey must be US-ASCII'],
  [{ aggregateSequence: 2 ** 53 }, 'aggregateSequence must be an integer'],
  [{ envelopeSha256: 'ab'.repeat(32) }, 'envelopeSha256 is not the SHA-256'],
  [{ idempotencyKey: 'other' }, '"idempotencyKey" is not a field'],
  ...Object.keys(canonicalEvent).map((field) => [{ [field]: undefined }, `${field} must be`]),
])('a canonical event is refused before any write: $1', ([change, message]) =>
  expectRefusal((tx) => outbox.appendCanonical(tx, { ...canonicalEvent, ...change }), message),
);

test('one bad event, even past the first statement, stops the whole batch and is named', () =>
  expectRefusal(
    (tx) => outbox.appendAll(tx, [...Array(1500).fill(legacyEvent), { ...legacyEvent, eventType: '' }]),
    'events[1500]: eventType must not be empty',
  ));

test('what JSON writes whole is taken', async () => {
  class Pinged {}
  class Paid extends Money {
    id = 1;
    describe = () => 'paid';
  }
  const tx = transaction();
  const values = [new Pinged(), new Paid(), Object.create(null), { absent: undefined }, new Date(0), new URL('a:b')];
  await outbox.append(tx, { ...legacyEvent, payload: values });
  expect(tx.query.mock.calls[0][1]).toContain('[{},{"id":1},{},{},"1970-01-01T00:00:00.000Z","a:b"]');
});

test.for([
  [new Error('Failed: MARKER', { cause: new Error('Connection terminated') }), 'failed: Connection terminated'],
  [Object.assign(new Error('MARKER'), { code: 'EPIPE', sql: 'MARKER' }), 'failed: EPIPE'],
  [{ code: 'P2010', meta: { code: '40001', message: 'MARKER' } }, 'run it again (SQLSTATE 40001)'],
  [Object.assign(circular, { cause: circular }), 'the driver gave no code'],
  ['MARKER', 'the driver gave no code'],
])("another driver's error keeps its cause and loses its values: $1", async ([thrown, message]) => {
  const tx = { ...transaction(), query: () => Promise.reject(thrown) };
  const error = await outbox.append(tx, legacyEvent).catch((caught) => caught);
  expect(error.message).toContain(message);
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain('MARKER');
});

test('a given checksum is stored as given, and goes unchecked only on request', async () => {
  const right = `sha256:${createHash('sha256').update(envelope).digest('hex').toUpperCase()}`;
  const unchecked = createOutbox({ canonical: true, verifyChecksum: false });
  for (const [writer, envelopeSha256] of [
    [outbox, right],
    [unchecked, 'of-another-form'],
  ]) {
    const tx = transaction();
    await writer.appendCanonical(tx, { ...canonicalEvent, envelopeSha256 });
    expect(tx.query.mock.calls[0][1]).toContain(envelopeSha256);
  }
});

test('the canonical appends exist only when turned on', () => {
  expect(Object.keys(createOutbox())).toEqual(['append', 'appendAll']);
  expect(Object.keys(outbox)).toEqual(['append', 'appendAll', 'appendCanonical', 'appendAllCanonical']);
});

test('a name that PostgreSQL would cut short, and a nameless consumer, are refused', () => {
  expect(() => createOutbox({ table: 'é'.repeat(32) })).toThrow('table must be a name of 1 to 63 bytes');
  expect(() => createInbox({ consumer: '' })).toThrow('consumer must be a name');
});

test.for([undefined, '', Buffer.from('key')])('the inbox refuses the key %o', (key) =>
  expectRefusal((tx) => createInbox({ consumer: 'billing' }).once(tx, key, () => {}), 'idempotencyKey must'),
);
