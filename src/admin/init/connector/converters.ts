import type { ColumnShape } from '../../../outbox/survey.ts';
import { type Draft, quoted } from '../draft.ts';
import type { Encoding, Wishes } from '../wishes.ts';
import { familyOf } from './family.ts';
import type { Routing } from './router.ts';
import { type Settings, simpleName } from './settings.ts';
import type { Connector } from './sources.ts';

const path = 'spec.routing.legacy.connect';

/** Converters that write text or bytes as they are. */
const plain = /^(String|ByteArray|BinaryData|ByteBuffer)(Converter)?$/;
const json = /^(org\.apache\.kafka\.connect\.json\.)?Json(Converter)?$/;

/** The key's and the payload's columns, where the table could be read. */
export interface Columns {
  readonly key: ColumnShape | undefined;
  readonly payload: ColumnShape | undefined;
}

/** Sets how keys and values are written, and returns the value's encoding. */
export function translateConverters(
  draft: Draft,
  connector: Connector,
  routing: Routing,
  stored: Columns,
  wishes: Wishes,
): Encoding {
  draft.set('spec.routing.legacy.format', 'Payload');
  const columns = { ...stored, payload: translateBinaryMode(draft, connector, stored.payload) };
  const key = chooseEncoding(draft, connector, 'key', wishes.keyConverter, columns.key);
  const value = chooseEncoding(draft, connector, 'value', wishes.valueConverter, columns.payload);
  checkHeaderConverter(draft, connector);

  if (columns.key && !['text', 'uuid', 'integer', 'enum'].includes(columns.key.kind)) {
    draft.unhonoured(routing.settings.nameOf('table.field.event.key'), 'a key of this type is sent as its text.');
  }
  if (key === 'JsonWithSchema' || (key === 'Json' && columns.key?.kind === 'integer') || fillsNull(columns.key)) {
    setSchema(draft, 'key', columns.key);
  }
  if (value === 'JsonWithSchema' || fillsNull(columns.payload)) {
    setSchema(draft, 'value', columns.payload);
  }
  if (!columns.key && (key !== 'String' || value === 'JsonWithSchema')) {
    const why =
      'the key is text that is NOT NULL, and the payload nullable JSON. Other columns give other bytes, ' +
      'and so other partitions: set DATABASE_URL, and init reads their types.';
    draft.guess(path, undefined, why, { loud: true });
  }

  if (routing.expands && columns.payload?.kind !== 'bytes') {
    if (value !== 'String') draft.set(`${path}.expandJson`, true);
    const consequences = {
      String: 'the value is the stored text, not Struct{…}.',
      Json: 'the value is the stored text. The router would drop its nulls and empty arrays, rewrite its numbers, and quote it if an array has mixed types.',
      JsonWithSchema: 'the payload is the stored text, under "schema": null. No schema is inferred.',
    };
    draft.unhonoured(routing.settings.nameOf('table.expand.json.payload'), consequences[value]);
  }
  // Without the table, the payload may be such a column.
  if (familyOf(connector.settings).compactsJson && !routing.expands && (stored.payload?.kind ?? 'json') === 'json') {
    const text = "A column of the type JSON is sent as the database's text, which has spaces that Debezium leaves out.";
    draft.note('spec.capture.payload', text, { loud: true });
  }
  if (routing.tombstones) draft.set(`${path}.tombstoneOnEmpty`, true);
  return value;
}

/** Debezium puts a column's default in place of NULL, whatever the converter. It reads no default of bytes. */
export const fillsNull = (column: ColumnShape | undefined): boolean =>
  column?.nullable === true && column.default !== undefined && column.kind !== 'bytes';

const binaryModes = new Map([
  ['base64', 'Base64'],
  ['base64-url-safe', 'Base64Url'],
  ['hex', 'Hex'],
]);

/** Gives the payload's column as the converter sees it. Where its type is not known, the setting is named later. */
function translateBinaryMode(draft: Draft, { settings }: Connector, payload?: ColumnShape): ColumnShape | undefined {
  const bytesAs = payload && binaryModes.get(settings.text('binary.handling.mode')?.toLowerCase() ?? '');
  if (!bytesAs || payload.kind !== 'bytes') return payload;
  draft.set(`${path}.bytesAs`, bytesAs);
  return { ...payload, kind: 'text', default: undefined };
}

function chooseEncoding(
  draft: Draft,
  { settings, worker }: Connector,
  part: 'key' | 'value',
  wished: Encoding | undefined,
  column: ColumnShape | undefined,
): Encoding {
  const [setting, field] = [`${part}.converter`, `${path}.${part}`];
  const isOwn = settings.raw(setting) !== undefined;
  const found = wished ?? encodingOf(draft, isOwn ? settings : worker.settings, setting, column);
  const ignored = settings.under(`${setting}.`).unread();
  if (!isOwn && ignored.length > 0) {
    draft.note(field, `The connector sets no ${setting}, so Kafka Connect ignores its ${setting}.* settings.`, {
      loud: true,
    });
  }
  if (found !== undefined || worker.strimzi) draft.set(field, found ?? 'JsonWithSchema');
  else {
    const why = `the worker decides ${setting}, and comes with JsonConverter and schemas. If yours differs, pass --worker or --${part}-converter.`;
    draft.guess(field, 'JsonWithSchema', why, { loud: true });
  }
  return found ?? 'JsonWithSchema';
}

function encodingOf(draft: Draft, settings: Settings, setting: string, column?: ColumnShape): Encoding | undefined {
  const [type, options] = [settings.text(setting), settings.under(`${setting}.`)];
  // Strimzi fills in the class, and leaves its options to the user.
  if (type === undefined) return options.flag('schemas.enable') === false ? 'Json' : undefined;
  if (json.test(type)) {
    if (options.flag('replace.null.with.default') === false && column?.nullable && column.default) {
      draft.unhonoured(options.nameOf('replace.null.with.default'), "NULL is written as the column's default.");
    }
    return options.flag('schemas.enable') === false ? 'Json' : 'JsonWithSchema';
  }
  const name = simpleName(type);
  if (!plain.test(name)) {
    draft.unhonoured(setting, `the relay has no ${name} and no schema registry: the stored text or bytes are sent.`);
    return 'String';
  }
  if (name.startsWith('String') && column?.kind === 'bytes') {
    draft.unhonoured(setting, "the bytes are sent, not Java's name for their buffer.");
  }
  if (!/^(utf-?8)?$/i.test(options.raw('converter.encoding') ?? '')) {
    draft.unhonoured(options.nameOf('converter.encoding'), 'text is sent as UTF-8.');
  }
  // BinaryDataConverter hands on whatever is not bytes. Only a column of bytes makes sense with it, as a rule.
  const isDelegated =
    /^(BinaryData|ByteBuffer)/.test(name) && (column ? column.kind !== 'bytes' : setting.startsWith('key'));
  return (isDelegated && encodingOf(draft, options, 'delegate.converter.type', column)) || 'String';
}

function checkHeaderConverter(draft: Draft, { settings, worker }: Connector): void {
  const type = settings.text('header.converter') ?? worker.settings.text('header.converter');
  if (type !== undefined && !/^(SimpleHeader|String)(Converter)?$/.test(simpleName(type))) {
    draft.unhonoured('header.converter', `headers are plain text, not as ${simpleName(type)} writes them.`);
  }
}

/** The names of Debezium's own types, and what it takes for a default that only the database can compute. */
const types: Record<string, { name?: string; computed: string }> = {
  uuid: { name: 'io.debezium.data.Uuid', computed: '00000000-0000-0000-0000-000000000000' },
  json: { name: 'io.debezium.data.Json', computed: '{}' },
  xml: { name: 'io.debezium.data.Xml', computed: '' },
  text: { computed: '' },
  integer: { computed: '0' },
  bytes: { computed: '' },
};

/** The Kafka Connect schema that Debezium gives a column. */
function setSchema(draft: Draft, part: 'key' | 'value', column: ColumnShape | undefined): void {
  if (!column) return;
  const known = types[column.kind];
  const isFit = part === 'key' ? column.kind !== 'bytes' : column.kind !== 'integer';
  if (!known || !isFit) {
    draft.unhonoured(
      `${part}.converter`,
      `the schema of column ${quoted(column.name)} is not the one that Debezium writes.`,
    );
    return;
  }
  const stated = typeof column.default === 'object' ? column.default.constant : column.default && known.computed;
  draft.set(`${path}.${part}Schema`, {
    type: column.kind === 'integer' ? `int${column.bits}` : column.kind === 'bytes' ? 'bytes' : 'string',
    optional: column.nullable,
    ...(known.name && { name: known.name, version: 1 }),
    default: column.kind === 'bytes' ? undefined : stated,
  });
}
