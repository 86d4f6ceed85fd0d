import { z } from 'zod';
import { captureTemplatePattern } from './capture-template.ts';
import { identifier } from './database.ts';
import { matching } from './fields.ts';
import type { RoutingSpec } from './routing.ts';
import { exactlyOneOf, type Rule, withRules } from './rules.ts';

const template = matching(
  captureTemplatePattern,
  512,
  'write text with {column} or {column.field}, in quotes; a backslash makes a brace, a dot or a backslash plain',
);

// biome-ignore lint/suspicious/noControlCharactersInRegex: PostgreSQL's text cannot hold a NUL.
const withoutNul = /^[^\x00]*$/;

/** A plain pattern, because a rule in CEL would cost too much inside the lists. */
const storable = (maxLength: number) =>
  z.string().max(maxLength).regex(withoutNul, 'write text without a NUL character');

const column = storable(63).min(1);
const values = z.array(storable(1024)).min(1).max(100);

const oneTest = exactlyOneOf('in', 'notIn', 'isNull');

const condition = withRules(
  z.strictObject({
    column: column.describe('The column to test.'),
    in: values.optional().describe("It holds one of these values. They are text, read as the column's type."),
    notIn: values.optional().describe('It holds none of these values. NULL is none of them.'),
    isNull: z.boolean().optional().describe('It is NULL, or with `false` it is not.'),
  }),
  // `in` is a word of CEL's own, so Kubernetes spells the field otherwise.
  { ...oneTest, cel: oneTest.cel.replace('self.in)', 'self.__in__)') },
);

const conditions = z.array(condition).min(1).max(16);

const backfill = withRules(
  z.strictObject({
    none: z.boolean().optional().describe('With `true`, none of the rows that are there already is sent.'),
    all: z.boolean().optional().describe('With `true`, every one of them is sent. It needs no `orderBy`.'),
    where: conditions.optional().describe('Which of them are still to be sent. By default, all.'),
    orderBy: z.array(column).min(1).max(8).optional().describe('The columns that put them in order.'),
  }),
  {
    message:
      'write none: true alone, or else all: true or where to say which rows are sent, and orderBy for their order',
    holds: ({ none, all, where, orderBy }) =>
      (none === true) !== (all === true || where !== undefined || orderBy !== undefined) &&
      (all === undefined || none === true || all !== (where !== undefined)),
    cel: '(has(self.none) && self.none) != (has(self.all) && self.all || has(self.where) || has(self.orderBy)) && (!has(self.all) || has(self.none) && self.none || self.all != has(self.where))',
  },
);

const maxHeaders = 32;

const headers = z
  .record(z.string(), template)
  .refine((value) => Object.keys(value).length <= maxHeaders, `write at most ${maxHeaders} headers`)
  .meta({ maxProperties: maxHeaders });

const mapped = (what: string, otherwise: string) => template.optional().describe(`${what} By default ${otherwise}.`);

export const captureSchema = z.strictObject({
  schema: identifier
    .default('public')
    .describe("The schema of the application's table, written like `database.schema`."),
  table: identifier.describe("The application's table, unquoted. Case matters."),
  eventId: mapped(
    'The id that consumers see. Like the fields below, it is text with `{column}` or `{column.field}`.',
    'the column `event_id`, or else a new id',
  ),
  aggregateId: mapped(
    'Events that share it keep their order.',
    'the column `aggregate_id`, or else the key, or else each event is on its own',
  ),
  eventType: mapped("The event's type.", "the column `event_type`, or else the topic, or else the table's name"),
  payload: column.optional().describe('A column of text, JSON or bytes. By default `payload`.'),
  contentType: mapped("The payload's media type.", 'the column `payload_content_type`'),
  topic: mapped("What a route's `{topic}` stands for.", 'the column `route_topic`'),
  key: mapped("What a route's `{key}` stands for.", 'the column `route_key`'),
  correlationId: mapped('The correlation id.', 'the column `correlation_id`'),
  idempotencyKey: mapped('The idempotency key.', 'the column `idempotency_key`'),
  headers: headers.optional().describe('Headers by name, each a template. They win over those of `headersFrom`.'),
  headersFrom: storable(63)
    .optional()
    .describe('A column that holds headers as a JSON object, or `""` for none. By default `headers`.'),
  occurredAt: column
    .optional()
    .describe(
      'A column with a time, or with a number since 1970. By default `occurred_at`, or else the time of the insert.',
    ),
  scheduleFrom: storable(63)
    .optional()
    .describe(
      'A column with a time (on PostgreSQL, a `timestamptz`) before which the event is not sent, or `""` for none. By default `next_attempt_at`.',
    ),
  timeZone: matching(/^[A-Za-z][-+_/A-Za-z0-9]*$/, 64, 'write the name of a time zone, such as UTC or Europe/Paris')
    .default('UTC')
    .describe('The zone of an `occurredAt` that has none.'),
  where: conditions.optional().describe('Only rows that meet all of these conditions are events.'),
  backfill: backfill.optional().describe('What becomes of the rows that are there already. Needed if there are any.'),
  cleanup: z
    .enum(['Keep', 'Delete'])
    .default('Keep')
    .describe("`Delete`: the application's row is deleted once its event is published."),
});

export type CaptureSpec = z.output<typeof captureSchema>;
export type Condition = z.output<typeof condition>;

interface Capturing {
  readonly capture?: CaptureSpec | undefined;
  readonly database: { readonly schema: string; readonly table: string };
  readonly routing: RoutingSpec;
}

const notItself: Rule<Capturing> = {
  path: 'capture.table',
  message:
    "a capture cannot fill the table that it reads: give the relay's own table another name or place, in database.table or database.schema",
  holds: ({ capture, database }) => capture?.schema !== database.schema || capture.table !== database.table,
  cel: '!has(self.capture) || self.capture.schema != self.database.schema || self.capture.table != self.database.table',
};

/** A resource that was stored under an earlier CRD has that one's default written in, which ignores the row's own. */
function routed(field: 'topic' | 'key', formerDefault: string): Rule<Capturing> {
  const mark = `{${field}}`;
  const uses = (route: string): string =>
    ['topic', 'key'].map((part) => `(has(${route}.${part}) && ${route}.${part}.contains('${mark}'))`).join(' || ');
  return {
    path: `capture.${field}`,
    message: `no route uses it: set routing.legacy.${field}: "${mark}" (an older resource may have "${formerDefault}" there as its default)`,
    holds: ({ capture, routing: { legacy } }) =>
      capture?.[field] === undefined ||
      [legacy, ...legacy.rules].some(({ topic, key }) => topic?.includes(mark) || key?.includes(mark)),
    cel: `!has(self.capture) || !has(self.capture.${field}) || ${uses('self.routing.legacy')} || self.routing.legacy.rules.exists(r, ${uses('r')})`,
  };
}

/** What must hold between `spec.capture` and the rest of the spec. */
export const captureRules: readonly Rule<Capturing>[] = [
  notItself,
  routed('topic', '{eventType}'),
  routed('key', '{aggregateId}'),
];
