import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { createDispatch } from '../../../src/relay/dispatch.ts';
import { outboxRelaySchema } from '../../../src/spec/schema.ts';
import { manifest } from '../../support/manifest-cases.ts';

const occurredAt = '2026-06-11T09:30:00.123456Z';
const plainRow = {
  ...{ eventId: 'copy-1', shownId: 'e', aggregateId: '42', eventType: 't', correlationId: 'c', idempotencyKey: 'i' },
  ...{ payload: null, payloadBytes: null, contentType: null, routeTopic: null, routeKey: null },
  ...{ occurredAt, headers: null, canonical: null, bytes: 10 },
};

function prepare(legacy, row, others = {}) {
  const resource = outboxRelaySchema.parse(manifest({ 'spec.routing.legacy': legacy, ...others }));
  const via = { name: 'events', sink: { reservesHeader: () => false } };
  return createDispatch(resource, [via]).prepare({ ...plainRow, ...row });
}

/** The record, or why the row is unfit. */
function record(legacy, row) {
  const { message, outcome } = prepare(legacy, row);
  if (!message) return outcome.cause;
  const type = message.headers[message.headers.indexOf('content-type') + 1];
  return { key: message.key, value: message.value, type };
}

const bytes = Buffer.from([0xff, 0xfe, 0, 1]);
const ids = `{"eventId":"e","occurredAt":"${occurredAt}","aggregateId":"42","eventType":"t","correlationId":"c","idempotencyKey":"i"`;

describe('media types', () => {
  test.each([
    'application/json',
    'Application/JSON',
    'application/json; charset=utf-8',
    'application/json ;a="b;c"',
    'application/vnd.order.v2+JSON;v=2',
  ])('text of %s is checked, and spliced in', (contentType) => {
    expect(record({}, { contentType, payload: '1.10' }).value).toBe(`${ids},"payload":1.10}`);
    for (const format of ['Envelope', 'Payload', 'CloudEvents']) {
      expect(record({ format }, { contentType, payload: '1,"forged":1' })).toBe('payload is not valid JSON');
    }
  });

  test.each(['text/plain', 'application/json-seq', 'application/jsonl', 'text/plain; a="b+json"', 'a/b;c=d+json'])(
    'text of %s is not',
    (contentType) => {
      expect(JSON.parse(record({}, { contentType, payload: '{é' }).value)).toEqual({
        ...JSON.parse(`${ids}}`),
        contentType,
        payloadBase64: 'e8Op',
      });
    },
  );

  test('bytes are never taken for JSON', () => {
    const { value } = record({}, { contentType: 'application/json', payloadBytes: bytes });
    expect(value).toBe(`${ids},"contentType":"application/json","payloadBase64":"//4AAQ=="}`);
  });

  test.each([
    'avro',
    'text/',
    'text/plain\n',
    'text/plain\r\nX-Forged: 1',
    'text/plain; a="\r\nX-Forged: 1"',
    'text/plain, text/html',
    ' text/plain',
    'text/plain; ',
    'text/pläin',
    `text/${'x'.repeat(251)}`,
    `a/b${' ;'.repeat(120)}\0`,
  ])("%j is the row's own fault", (contentType) => {
    for (const format of ['Envelope', 'Payload', 'CloudEvents']) {
      expect(record({ format }, { contentType, payload: '1' })).toMatch(/^payload_content_type is not a media type/);
    }
  });

  test('a row with text and bytes loses neither', () => {
    expect(record({}, { payload: '1', payloadBytes: bytes })).toMatch(/both payload and payload_bytes/);
  });

  test.each([49_151, 49_152, 49_153, 98_304, 1_000_000])('%i bytes take the room of their base64', (length) => {
    const payloadBytes = randomBytes(length);
    const { row, message } = prepare({}, { payloadBytes, bytes: length, aggregateId: '東京' });
    expect(JSON.parse(message.value).payloadBase64).toBe(payloadBytes.toString('base64'));
    expect(row.bytes).toBeGreaterThan((length * 4) / 3);
    expect(record({ format: 'Payload' }, { payloadBytes }).value).toBe(payloadBytes);
  });
});

test("consumers see the shown id in every place, and the row's key in none", () => {
  const { message } = prepare({ format: 'CloudEvents' }, {});
  expect([message.eventId, message.shownId]).toEqual(['copy-1', 'e']);
  expect([message.headers.slice(0, 2), message.cloudEvent.slice(2, 4)]).toEqual([
    ['event-id', 'e'],
    ['id', 'e'],
  ]);
});

// The escapes and the order of a schema's fields are those that Kafka 4.4's JsonConverter wrote.
describe("Connect's converters", () => {
  const convert = (connect, row) => record({ format: 'Payload', connect }, row);
  const json = '{"type":"string","optional":true,"name":"io.debezium.data.Json","version":1}';
  const type = 'application/json';

  test('String changes nothing', () => {
    expect(convert({}, { payload: '{"a": 1}' })).toEqual({ key: '42', value: '{"a": 1}', type });
    expect(convert({}, { payloadBytes: bytes })).toEqual({ key: '42', value: bytes, type: 'application/octet-stream' });
    expect(convert({}, {}).value).toBe(null);
  });

  test('Json quotes', () => {
    const connect = { key: 'Json', value: 'Json' };
    expect(convert(connect, { payload: '{"a": 1}' })).toEqual({ key: '"42"', value: '"{\\"a\\": 1}"', type });
    expect(convert(connect, { payloadBytes: bytes })).toEqual({ key: '"42"', value: '"//4AAQ=="', type });
    expect(convert(connect, {}).value).toBe('null');
    expect(convert(connect, { payload: '{' })).toBe('payload is not valid JSON');
  });

  test("JsonWithSchema takes the router's own table by default", () => {
    const connect = { key: 'JsonWithSchema', value: 'JsonWithSchema' };
    expect(convert(connect, { payload: '[]' })).toEqual({
      key: '{"schema":{"type":"string","optional":false},"payload":"42"}',
      value: `{"schema":${json},"payload":"[]"}`,
      type,
    });
    expect(convert(connect, {}).value).toBe(`{"schema":${json},"payload":null}`);
    expect(convert(connect, { payloadBytes: bytes }).value).toBe(
      '{"schema":{"type":"bytes","optional":true},"payload":"//4AAQ=="}',
    );
  });

  test('text is escaped as Jackson does, also where a large one is cut in a surrogate pair', () => {
    const text = '\u0001\b\t\n\v\f\r\u001f"/\\u001f\u007fé\u2028😀';
    const written = `${String.raw`\u0001\b\t\n\u000B\f\r\u001F\"/\\u001f`}\u007fé\u2028\\uD83D\\uDE00`;
    const row = { contentType: 'text/plain', payload: text, aggregateId: text };
    expect(convert({ key: 'Json', value: 'Json' }, row)).toEqual({ key: `"${written}"`, value: `"${written}"`, type });
    const { value } = convert({ value: 'Json' }, { ...row, payload: `é${'😀'.repeat(60_000)}` });
    expect(String(value)).toBe(`"é${'\\uD83D\\uDE00'.repeat(60_000)}"`);
  });

  test('an integer key has no quotes, and no other key passes for one', () => {
    const keySchema = { default: '0', optional: false, type: 'int64' };
    expect(convert({ key: 'Json', keySchema }, {}).key).toBe('42');
    expect(convert({ key: 'JsonWithSchema', keySchema }, { aggregateId: '9223372036854775807' }).key).toBe(
      '{"schema":{"type":"int64","optional":false,"default":0},"payload":9223372036854775807}',
    );
    for (const aggregateId of ['', '042', '1,"a":1', '1\n']) {
      expect(convert({ key: 'Json', keySchema }, { aggregateId })).toMatch(/not the int64/);
    }
  });

  test('NULL follows the schema', () => {
    const written = (valueSchema) => convert({ value: 'JsonWithSchema', valueSchema }, {});
    expect(written({ type: 'bytes', optional: true }).value).toBe(
      '{"schema":{"type":"bytes","optional":true},"payload":null}',
    );
    expect(written({ type: 'string', optional: true, default: '{}' }).value).toBe(
      '{"schema":{"type":"string","optional":true,"default":"{}"},"payload":"{}"}',
    );
    expect(written({ type: 'string', optional: false })).toMatch(/NULL, and connect.valueSchema.optional is false/);
  });

  test("a column's default stands in for NULL before anything else is decided", () => {
    const valueSchema = { type: 'string', optional: true, default: '{}' };
    expect(convert({ valueSchema, tombstoneOnEmpty: true }, {}).value).toBe('{}');
    expect(convert({ valueSchema, value: 'Json', expandJson: true }, {}).value).toBe('{}');
    expect(convert({ valueSchema: { type: 'bytes', optional: true, default: '//4AAQ==' } }, {}).value).toEqual(bytes);
  });

  test('expandJson splices in an object, and only a valid one', () => {
    const written = (payload, value = 'Json') =>
      convert({ value, expandJson: true }, { payload, contentType: 'text/plain' }).value;
    const stored = '{"a": 1.10, "b": null}';
    expect([stored, '[]', '1', '{', null].map((payload) => written(payload))).toEqual([
      stored,
      '"[]"',
      '"1"',
      '"{"',
      'null',
    ]);
    expect(written(stored, 'JsonWithSchema')).toBe(`{"schema":null,"payload":${stored}}`);
  });

  test.each(['String', 'Json', 'JsonWithSchema'])('tombstoneOnEmpty with %s', (value) => {
    const isTombstone = (row) => convert({ value, tombstoneOnEmpty: true }, row).value === null;
    expect([null, '', ' \n', '{}'].map((payload) => isTombstone({ payload }))).toEqual([true, true, true, false]);
    expect(isTombstone({ payloadBytes: Buffer.alloc(0) })).toBe(false);
  });

  test('a route of another format is left alone', () => {
    const legacy = { format: 'Payload', connect: { key: 'Json' }, rules: [{ eventType: 't', format: 'Envelope' }] };
    expect(record(legacy, {})).toEqual({ key: '42', value: `${ids},"payload":null}`, type });
  });
});

describe("Connect's record of", () => {
  const captured = { 'spec.capture': { table: 'outbox', key: '{aggregateid}' } };
  const keyOf = (connect, others, legacy = {}) => {
    const { key, keyless } = prepare({ format: 'Payload', connect, ...legacy }, {}, others).message;
    return keyless ? null : key;
  };

  test.each([
    [{}, null],
    [{ key: 'Json' }, 'null'],
    [{ key: 'JsonWithSchema' }, '{"schema":{"type":"string","optional":true},"payload":null}'],
    [{ keySchema: { type: 'int64', optional: true, default: '7' } }, '7'],
  ])('a captured key that is NULL, with %j, has the key %j', (connect, key) => {
    expect(keyOf(connect, captured)).toBe(key);
  });

  test('any other row with no key has the aggregate id', () => {
    expect(keyOf({}, {})).toBe('42');
    expect(keyOf(undefined, captured)).toBe('42');
    expect(keyOf({}, captured, { key: 'k{key}' })).toBe('k42');
  });

  test.each([
    ['Base64', '//4AAQ=='],
    ['Base64Url', '__4AAQ=='],
    ['Hex', 'fffe0001'],
  ])('bytes as %s is text', (bytesAs, value) => {
    const legacy = { format: 'Payload', connect: { bytesAs } };
    expect(record(legacy, { payloadBytes: bytes })).toMatchObject({ value, type: 'text/plain' });
  });
});
