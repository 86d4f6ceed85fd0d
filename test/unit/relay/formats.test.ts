import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMessage } from '../../../src/relay/message/formats.ts';
import { isJson } from '../../../src/relay/message/json.ts';

const seeded = { seed: 20261231, numRuns: 3000 };

function parses(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

test('isJson agrees with JSON.parse on documents with one edit', () => {
  const pieces = [...'{}[]",:\\/-+.eEu0189 \t\r\n\u0000\u001f\u00a0\ufeffx', '', 'true', 'null', '\\u12', '""'];
  const document = fc
    .tuple(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(1))
    .map(([value, indent]) => JSON.stringify(value, null, indent));
  const edited = fc.property(document, fc.nat(), fc.nat(2), fc.constantFrom(...pieces), (text, where, cut, piece) => {
    const at = where % (text.length + 1);
    const changed = text.slice(0, at) + piece + text.slice(at + cut);
    expect([isJson(text), isJson(changed)]).toEqual([true, parses(changed)]);
  });
  fc.assert(edited, seeded);
  const soup = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
  fc.assert(
    fc.property(soup, (text) => isJson(text) === parses(text)),
    seeded,
  );
});

test.each(['[1, ]', '{"a":1, }', '[1 2]', '{"a":1 "b":2}', '[,1]', '{"a"}', '[1,,2]', '[01]', '1\n2'])(
  'isJson refuses %j at any depth',
  (text) => {
    for (let depth = 0; depth < 7; depth++) expect(isJson('['.repeat(depth) + text + ']'.repeat(depth))).toBe(false);
  },
);

test('isJson tells the brackets of a deep document apart', () => {
  const [open, close] = ['[{"a":'.repeat(100_000), '}]'.repeat(100_000)];
  expect(isJson(`${open}1${close}`)).toBe(true);
  expect(isJson(`${open}1${close.slice(0, -1)}}`)).toBe(false);
  expect(isJson(`"${'\\n'.repeat(2_000_000)}${'x'.repeat(4_000_000)}"`)).toBe(true);
});

const occurredAt = '2026-06-11T09:30:00.123456Z';
const format = (row, name, reservesHeader = () => false) =>
  toMessage(
    { occurredAt, shownId: row.eventId, payloadBytes: null, contentType: null, headers: null, canonical: null, ...row },
    { topic: 't', legacy: { key: 'k', format: name } },
    { reservesHeader },
    { source: '/orders' },
  );

test('no text in a row can change the shape of its envelope', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom('"', '\\', '\n', '}', '","payload":'), fc.string({ unit: 'binary', maxLength: 1 })),
  });
  const ids = fc.record({
    eventId: text,
    aggregateId: text,
    eventType: text,
    correlationId: text,
    idempotencyKey: text,
  });
  const property = fc.property(ids, fc.json(), (fields, payload) => {
    const { value } = format({ ...fields, payload }, 'Envelope');
    expect(JSON.parse(value)).toEqual({ ...fields, occurredAt, payload: JSON.parse(payload) });
    expect(value.endsWith(`,"payload":${payload}}`)).toBe(true);
  });
  fc.assert(property, { ...seeded, numRuns: 500 });
});

test("a row's headers override none of ours, the format's or the sink's", () => {
  const headers = JSON.stringify({
    'CONTENT-type': 'x',
    'Ce-Id': 'x',
    ce_type: 'x',
    cloudEvents_id: 'x',
    Host: 'x',
    Kept: 'y',
  });
  const row = {
    eventId: 'e',
    aggregateId: '',
    eventType: 't',
    correlationId: 'c',
    idempotencyKey: 'i',
    payload: '1',
    headers,
  };
  const message = format(row, 'CloudEvents', (name) => name === 'host');
  expect(message.headers.slice(12)).toEqual(['content-type', 'application/json', 'Kept', 'y']);
  expect(message.cloudEvent.join(' ')).toBe(
    `specversion 1.0 id e source /orders type t time ${occurredAt} correlationid c idempotencykey i`,
  );
});

test("a header's number keeps its digits, and digits in a string or a name stay as they are", () => {
  const headers = String.raw`{"a\"1":"\\","b":1.0E+3,"c":"2 \" 3","d":-0,"e":true,"f":null,"F":"kept"}`;
  const message = format({ payload: '1', headers }, 'Payload');
  expect(message.headers.slice(14).join('|')).toBe('a"1|\\|b|1.0E+3|c|2 " 3|d|-0|e|true|F|kept');
});
