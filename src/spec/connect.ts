import { z } from 'zod';
import { text } from './fields.ts';
import { type Rule, withRules } from './rules.ts';

const converter = z.enum(['String', 'Json', 'JsonWithSchema']).default('String');

/** The fields of a Kafka Connect schema that a column's type, NOT NULL and DEFAULT decide. */
const columnFields = {
  optional: z.boolean().describe('Whether the column may be NULL.'),
  name: text(128).optional().describe('Such as `io.debezium.data.Uuid` or `io.debezium.data.Json`.'),
  version: z.int().min(0).max(1000).optional().describe('Debezium gives 1 to each schema that has a name.'),
  default: z
    .string()
    .max(1024)
    .optional()
    .describe("The column's default as Debezium reads it, written as text: digits for a number, base64 for bytes."),
};

/** A whole number as JSON and Java write it. */
export const wholeNumber = /^(0|-?[1-9][0-9]{0,18})$/;

const keySchema = withRules(
  z.strictObject({
    type: z.enum(['string', 'int16', 'int32', 'int64']).describe('A key of an integer type is written without quotes.'),
    ...columnFields,
  }),
  {
    path: 'default',
    message: 'the default of an integer type must be a whole number in quotes, such as "0"',
    holds: (schema) => schema.type === 'string' || schema.default === undefined || wholeNumber.test(schema.default),
    cel: `self.type == 'string' || !has(self.default) || self.default.matches('${wholeNumber.source}')`,
  },
);

const valueSchema = z.strictObject({
  type: z.enum(['string', 'bytes']).describe('Bytes are written as base64.'),
  ...columnFields,
});

const fields = z.strictObject({
  key: converter.describe(
    "The connector's `key.converter`. `String`: StringConverter. `Json`: JsonConverter with `schemas.enable=false`. `JsonWithSchema`: JsonConverter as it comes.",
  ),
  value: converter.describe(
    'The same for `value.converter`. `String` sends bytes as they are, as BinaryDataConverter and ByteArrayConverter do.',
  ),
  keySchema: keySchema
    .optional()
    .describe("The `schema` of the key's column, as in one of Debezium's records. By default it is text, NOT NULL."),
  valueSchema: valueSchema
    .optional()
    .describe('The same for the payload. By default it is nullable JSON, or bytes where a row has bytes.'),
  bytesAs: z
    .enum(['Base64', 'Base64Url', 'Hex'])
    .optional()
    .describe("The connector's `binary.handling.mode`: bytes are turned into this text before the converter."),
  expandJson: z
    .boolean()
    .default(false)
    .describe("The router's `table.expand.json.payload`: a JSON object is written as stored, without quotes."),
  tombstoneOnEmpty: z
    .boolean()
    .default(false)
    .describe("The router's `route.tombstone.on.empty.payload`: NULL and blank text are tombstones."),
});

export type ConnectSpec = z.output<typeof fields>;

export const connectSchema = withRules(
  fields,
  {
    path: 'keySchema',
    message:
      'String writes no schema, and uses only its default: set key to Json or JsonWithSchema, or remove keySchema',
    holds: ({ key, keySchema }) => key !== 'String' || !keySchema || keySchema.default !== undefined,
    cel: "self.key != 'String' || !has(self.keySchema) || has(self.keySchema.default)",
  },
  {
    path: 'valueSchema',
    message:
      'String writes no schema, and uses only its default: set value to Json or JsonWithSchema, or remove valueSchema',
    holds: ({ value, valueSchema }) => value !== 'String' || !valueSchema || valueSchema.default !== undefined,
    cel: "self.value != 'String' || !has(self.valueSchema) || has(self.valueSchema.default)",
  },
  {
    path: 'expandJson',
    message: 'String already writes the stored text: set value to Json or JsonWithSchema, or remove expandJson',
    holds: ({ value, expandJson }) => !expandJson || value !== 'String',
    cel: "!self.expandJson || self.value != 'String'",
  },
  {
    path: 'expandJson',
    message: 'bytes are never expanded: remove expandJson',
    holds: ({ valueSchema, expandJson }) => !expandJson || valueSchema?.type !== 'bytes',
    cel: "!self.expandJson || !has(self.valueSchema) || self.valueSchema.type != 'bytes'",
  },
);

interface Formats {
  readonly format: string;
  readonly rules: readonly { readonly format?: string | undefined }[];
  readonly connect?: unknown;
}

/** A rule on `routing.legacy`. */
export const connectNeedsPayload: Rule<Formats> = {
  path: 'connect',
  message: 'connect applies only to the Payload format: set format: Payload, or remove connect',
  holds: ({ connect, format, rules }) =>
    connect === undefined || format === 'Payload' || rules.some((rule) => rule.format === 'Payload'),
  cel: "!has(self.connect) || self.format == 'Payload' || self.rules.exists(r, has(r.format) && r.format == 'Payload')",
};
