import { prefixed } from '../support/init.ts';

/**
 * A connector, its table and some rows. A row is named by its `type`.
 *
 * `differs` lists, as `ROW: PART`, all that is not equal, and `init` must print each of `named`. A part is `partition`,
 * `key`, `value` or `header NAME`, and a row may be `*`.
 */
export interface Case {
  title: string;
  settings?: object;
  /** In place of the usual columns of the same names, or beside them. */
  columns?: Record<string, string>;
  rows: Record<string, object>;
  differs?: string[];
  named?: RegExp[];
  /** Where the value differs, ours is the stored text, as this wraps it. */
  stored?: (text: string) => string;
}

export const usualColumns = {
  id: 'uuid PRIMARY KEY DEFAULT gen_random_uuid()',
  aggregatetype: 'varchar(255) NOT NULL',
  aggregateid: 'varchar(255) NOT NULL',
  type: 'varchar(255) NOT NULL',
  payload: 'jsonb',
};

const json = 'org.apache.kafka.connect.json.JsonConverter';
const converters = {
  String: { '': 'org.apache.kafka.connect.storage.StringConverter' },
  Json: { '': json, '.schemas.enable': 'false' },
  // The worker's.
  JsonWithSchema: {},
  Binary: {
    '': 'io.debezium.converters.BinaryDataConverter',
    '.delegate.converter.type': json,
    '.delegate.converter.type.schemas.enable': 'false',
  },
};
const convert = (key: string, value: string) => ({
  ...prefixed('key.converter', converters[key]),
  ...prefixed('value.converter', converters[value]),
});
const router = (settings: object) => prefixed('transforms.outbox.', settings);
const tombstones = router({ 'route.tombstone.on.empty.payload': 'true' });
const expand = router({ 'table.expand.json.payload': 'true' });
const headers = (...columns: string[]) =>
  router({ 'table.fields.additional.placement': columns.map((column) => `${column}:header`).join() });

const controls = String.fromCharCode(...Array.from({ length: 31 }, (_, index) => index + 1), 0x7f, 0x85);
const odd = `é ß 日本語 😀 \u2028\ufeff\uffff "q" \\ / ' <&> ${controls}`;
const document = '{"b": 1.10, "a": [9007199254740993, null, []],  "c": null, "d": "\\u00e9\\n"}';

const rowsOf = (column: string, values: Record<string, unknown>) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { [column]: value }]));

const textKeys = rowsOf('aggregateid', { 'odd key': odd, 'empty key': '', 'long key': 'k'.repeat(255) });
const jsonRows = rowsOf('payload', {
  document,
  odd: JSON.stringify({ [odd]: odd }),
  array: '[1, 2]',
  string: '"text"',
  number: '1.10',
  'JSON null': 'null',
  'empty object': '{}',
  large: JSON.stringify({ text: 'é😀\n'.repeat(40_000) }),
  NULL: null,
});
const textRows = { ...jsonRows, ...rowsOf('payload', { plain: odd, empty: '', blank: ' \t\n', xml: '<a b="c"/>' }) };
const byteRows = rowsOf('payload', {
  'every byte': Buffer.from(Array.from({ length: 256 }, (_, index) => index)),
  'one byte': Buffer.from([255]),
  large: Buffer.alloc(100_001, 'abc\xff', 'latin1'),
  empty: Buffer.alloc(0),
  NULL: null,
});
const bigKeys = rowsOf('aggregateid', { least: '-9223372036854775808', most: '9223372036854775807', zero: '0' });
const nullKeys = rowsOf('aggregateid', { 'no key': null });

export const cases: Case[] = [
  { title: "the router's table and every default", rows: { ...jsonRows, ...textKeys } },
  { title: 'String, jsonb', settings: convert('String', 'String'), rows: { ...jsonRows, ...textKeys } },
  {
    title: 'Json, json',
    settings: convert('Json', 'Json'),
    columns: { payload: 'json' },
    rows: { ...jsonRows, ...textKeys, spaced: { payload: ' {"a":1,"a":2}\n' } },
  },
  {
    title: 'String, text, a bigint key',
    settings: convert('String', 'String'),
    columns: { payload: 'text', aggregateid: 'bigint NOT NULL' },
    rows: { ...textRows, ...bigKeys },
  },
  {
    title: 'Json, text, a bigint key, tombstones',
    settings: { ...convert('Json', 'Json'), ...tombstones },
    columns: { payload: 'text', aggregateid: 'bigint NOT NULL' },
    rows: { ...textRows, ...bigKeys },
  },
  {
    title: 'JsonWithSchema, text, a bigint key',
    columns: { payload: 'text', aggregateid: 'bigint NOT NULL' },
    rows: { ...textRows, ...bigKeys },
  },
  {
    title: 'JsonWithSchema, json, a uuid key, tombstones',
    settings: tombstones,
    columns: { payload: 'json', aggregateid: 'uuid NOT NULL' },
    rows: jsonRows,
  },
  {
    title: 'String, text, a uuid key, tombstones',
    settings: { ...convert('String', 'String'), ...tombstones },
    columns: { payload: 'text', aggregateid: 'uuid NOT NULL' },
    rows: textRows,
  },
  {
    title: 'BinaryDataConverter, bytea',
    settings: convert('String', 'Binary'),
    columns: { payload: 'bytea' },
    rows: byteRows,
  },
  {
    title: 'Json, bytea, a uuid key, tombstones',
    settings: { ...convert('Json', 'Json'), ...tombstones },
    columns: { payload: 'bytea', aggregateid: 'uuid NOT NULL' },
    rows: byteRows,
  },
  { title: 'JsonWithSchema, bytea', columns: { payload: 'bytea' }, rows: byteRows },
  ...Object.entries({ base64: 'String', 'base64-url-safe': 'JsonWithSchema', hex: 'Json' }).map(
    ([mode, converter]) => ({
      title: `binary.handling.mode ${mode}, ${converter}, a NULL key`,
      settings: { ...convert(converter, converter), 'binary.handling.mode': mode, ...(mode === 'hex' && tombstones) },
      columns: { payload: 'bytea', aggregateid: 'text' },
      rows: { ...byteRows, ...nullKeys },
    }),
  ),
  {
    title: 'columns with defaults',
    settings: headers('tenant'),
    columns: { payload: `jsonb DEFAULT '{"a": 1}'`, aggregateid: "text DEFAULT 'none'", tenant: "text DEFAULT 'main'" },
    rows: { ...jsonRows, ...nullKeys, 'no tenant': { tenant: null } },
    differs: ['no tenant: header tenant'],
    named: [/header "tenant" is left out where the column is NULL. Debezium sends the column's default/],
  },
  {
    title: 'a key with a default, String',
    settings: convert('String', 'String'),
    columns: { aggregateid: 'bigint DEFAULT 7' },
    rows: nullKeys,
  },
  {
    title: 'columns of a fixed width',
    settings: { ...convert('String', 'String'), ...headers('region') },
    columns: { aggregateid: 'char(8) NOT NULL', region: "char(4) NOT NULL DEFAULT 'eu'", payload: 'char(12)' },
    rows: {},
  },
  {
    title: 'a routing field, other column names and added headers',
    settings: {
      ...convert('String', 'Json'),
      ...router({
        'table.field.event.id': 'number',
        'table.field.event.key': 'Customer',
        'table.field.event.payload': 'body',
        'route.by.field': 'channel',
        // biome-ignore lint/suspicious/noTemplateCurlyInString: this is Java's syntax for a named group.
        'route.topic.replacement': '${routedByValue}.events',
        'table.fields.additional.placement':
          'type:header:eventType,note:header,big:header,small:header,flag:header,id:header:uuid,extra:header,mood:header',
      }),
      transforms: 'outbox,source',
      ...prefixed('transforms.source.', {
        type: 'org.apache.kafka.connect.transforms.InsertHeader',
        header: 'source',
        'value.literal': 'shop {eu}',
      }),
    },
    columns: {
      number: 'bigserial',
      Customer: 'serial',
      body: 'jsonb',
      channel: 'text NOT NULL',
      note: "text NOT NULL DEFAULT 'plain'",
      big: 'bigint NOT NULL DEFAULT 9007199254740993',
      small: 'smallint NOT NULL DEFAULT -1',
      flag: 'boolean NOT NULL DEFAULT true',
      extra: `jsonb NOT NULL DEFAULT '{"a": [1.10]}'`,
      mood: "mood NOT NULL DEFAULT 'glad'",
    },
    rows: { odd: { note: odd, flag: false }, empty: { note: '' }, numeric: { note: '007' } },
  },
  {
    title: 'headers that are NULL, times, decimals and bytes',
    settings: { ...convert('String', 'String'), ...headers('note', 'at', 'local', 'day', 'price', 'ratio', 'raw') },
    columns: {
      note: 'text',
      at: "timestamptz NOT NULL DEFAULT '2026-06-11 09:30:00.123456Z'",
      local: "timestamp NOT NULL DEFAULT '2026-06-11 09:30:00.123456'",
      day: "date NOT NULL DEFAULT '2026-06-11'",
      price: 'numeric(8, 2) NOT NULL DEFAULT 19.90',
      ratio: 'float8 NOT NULL DEFAULT 2',
      raw: "bytea NOT NULL DEFAULT '\\x00ff'",
    },
    rows: { noted: { note: 'text' } },
    differs: ['note', 'at', 'local', 'day', 'ratio', 'raw'].map((name) => `*: header ${name}`),
    named: ['note', 'at', 'local', 'day', 'ratio', 'raw'].map((name) => new RegExp(`NOT HONOURED: .*header "${name}"`)),
  },
  {
    title: 'JsonConverter for headers',
    settings: { ...headers('type'), ...prefixed('header.converter', converters.Json) },
    rows: {},
    differs: ['*: header id', '*: header type'],
    named: [/NOT HONOURED: header.converter/],
  },
  {
    title: 'StringConverter for headers',
    settings: { ...headers('type', 'big', 'flag'), ...prefixed('header.converter', converters.String) },
    columns: { big: 'bigint NOT NULL DEFAULT 7', flag: 'boolean NOT NULL DEFAULT true' },
    rows: { [odd]: {} },
  },
  {
    title: 'expanded JSON',
    settings: { ...convert('String', 'Json'), ...expand },
    columns: { payload: 'json' },
    rows: {
      ...jsonRows,
      ...rowsOf('payload', {
        compact: '{"a":1,"b":["c"]}',
        rewritten: '{"a": 1.10, "b": null, "c": []}',
        objects: '[{"a":1}]',
        'empty array': '[]',
        indented: ' {"a":1}',
      }),
    },
    differs: ['document: value', 'odd: value', 'large: value', 'rewritten: value'],
    named: [/NOT HONOURED: .*table.expand.json.payload/],
    stored: (text) => text,
  },
  {
    title: 'expanded JSON as a String',
    settings: { ...convert('String', 'String'), ...expand },
    rows: jsonRows,
    differs: ['*: value'],
    named: [/NOT HONOURED: .*table.expand.json.payload: .*not Struct/],
    stored: (text) => text,
  },
  {
    title: 'expanded JSON with a schema',
    settings: expand,
    rows: jsonRows,
    differs: ['*: value'],
    named: [/NOT HONOURED: .*table.expand.json.payload/],
    stored: (text) => `{"schema":null,"payload":${text}}`,
  },
];
