// Records as Kafka Connect's converters write what Debezium's outbox router gives them.
import type { Row } from '../../outbox/store.ts';
import { type ConnectSpec, wholeNumber } from '../../spec/connect.ts';
import { isJson } from './json.ts';
import { isJsonType, jsonType, payloadOf } from './payload.ts';
import { Unfit } from './unfit.ts';
import { wrap, wrapBase64 } from './wrap.ts';

export interface Converters {
  key(key: string | null): string | null;
  value(row: Row, contentType: string): string | Buffer | null;
  /** The media type of what `value` gives, where that is not the payload's own. */
  readonly contentType: string | undefined;
}

type Schema = NonNullable<ConnectSpec['keySchema'] | ConnectSpec['valueSchema']>;

// The columns of the router's own table, and its payload as `bytea`.
const textKey = { type: 'string', optional: false } as const;
const jsonPayload: Schema = { type: 'string', optional: true, name: 'io.debezium.data.Json', version: 1 };
const bytesPayload: Schema = { type: 'bytes', optional: true };

const byteEncodings = {
  Base64: (bytes: Buffer): string => bytes.toString('base64'),
  // Java pads this one too.
  Base64Url: (bytes: Buffer): string => bytes.toString('base64url').padEnd(4 * Math.ceil(bytes.length / 3), '='),
  Hex: (bytes: Buffer): string => bytes.toString('hex'),
};

export function createConverters(spec: ConnectSpec): Converters {
  const convert = valueConverter(spec);
  const forNull = defaultOf(spec.valueSchema);
  const convertKey = keyConverter(spec);
  const asText = spec.bytesAs && byteEncodings[spec.bytesAs];
  return {
    key: (key) => convertKey(key ?? spec.keySchema?.default ?? null),
    value(stored, contentType) {
      const row = stored.payload === null && stored.payloadBytes === null ? { ...stored, ...forNull } : stored;
      if (spec.tombstoneOnEmpty && isEmpty(row)) return null;
      const payload = payloadOf(row, contentType);
      if (!asText || !Buffer.isBuffer(payload)) return convert(payload, contentType);
      return spec.tombstoneOnEmpty && payload.length === 0 ? null : convert(asText(payload), contentType);
    },
    contentType: spec.value === 'String' ? asText && 'text/plain' : jsonType,
  };
}

/** The router is given the column's default in place of NULL. */
function defaultOf(schema: Schema | undefined): Partial<Row> {
  if (schema?.default === undefined) return {};
  return schema.type === 'bytes'
    ? { payloadBytes: Buffer.from(schema.default, 'base64') }
    : { payload: schema.default };
}

/** The router trims as Java does, which takes every character up to the space for blank. */
const isEmpty = ({ payload, payloadBytes }: Row): boolean => payloadBytes === null && !/[^\0- ]/.test(payload ?? '');

function keyConverter({ key: converter, keySchema = textKey }: ConnectSpec): Converters['key'] {
  if (converter === 'String') return (key) => key;
  const [head, tail] = frame(converter, keySchema);
  // A key that is NULL shows that its column may be, whatever the resource says.
  const [nullHead] = frame(converter, { ...keySchema, optional: true });
  return (key) => {
    if (key === null) return `${nullHead}null${tail}`;
    if (keySchema.type === 'string') return [head, '"', escaped(key), '"', tail].join('');
    if (!wholeNumber.test(key)) throw new Unfit(`the key is not the ${keySchema.type} that connect.keySchema names`);
    return [head, key, tail].join('');
  };
}

function valueConverter({ value: converter, valueSchema, expandJson }: ConnectSpec) {
  const textSchema = valueSchema ?? jsonPayload;
  const [head, tail] = frame(converter, textSchema);
  const [bytesHead] = frame(converter, valueSchema ?? bytesPayload);
  // Debezium infers a schema from each expanded payload, and bends the payload to fit. JsonConverter also reads none.
  const [expandedHead] = frame(converter, null);

  return (payload: string | Buffer | null, contentType: string): string | Buffer | null => {
    if (converter === 'String') return payload;
    if (payload === null) {
      if (!textSchema.optional) {
        throw new Unfit('the payload is NULL, and connect.valueSchema.optional is false');
      }
      return `${head}null${tail}`;
    }
    if (typeof payload !== 'string' || textSchema.type === 'bytes') {
      return wrapBase64(`${bytesHead}"`, payload, `"${tail}`);
    }
    // The router leaves any other text a string, arrays and JSON that begins with white space included.
    if (expandJson && payload.startsWith('{') && (isJsonType(contentType) || isJson(payload))) {
      return expandedHead + payload + tail;
    }
    return wrap(`${head}"`, payload.length, (start, end) => escaped(payload.slice(start, end)), `"${tail}`);
  };
}

/** What a converter writes before a value and after it. */
function frame(converter: ConnectSpec['key'], schema: Schema | null): [head: string, tail: string] {
  if (converter !== 'JsonWithSchema') return ['', ''];
  return [`{"schema":${schema ? schemaJson(schema) : 'null'},"payload":`, '}'];
}

function schemaJson({ type, optional, name, version, default: fallback }: Schema): string {
  let json = `{"type":"${type}","optional":${optional}`;
  if (name !== undefined) json += `,"name":"${escaped(name)}"`;
  if (version !== undefined) json += `,"version":${version}`;
  if (fallback !== undefined) json += `,"default":${type.startsWith('int') ? fallback : `"${escaped(fallback)}"`}`;
  return `${json}}`;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these have no short escape
const writtenInHex = /([\0-\x07\v\x0e-\x1f\ud800-\udfff])/;

/** The inside of a JSON string as Jackson writes it: with hex in upper case, and both halves of a surrogate pair in hex. */
function escaped(text: string): string {
  // Splitting on a group leaves the other text at the even positions.
  return text
    .split(writtenInHex)
    .map((part, index) =>
      index % 2 === 0
        ? part && JSON.stringify(part).slice(1, -1)
        : `\\u${part.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`,
    )
    .join('');
}
