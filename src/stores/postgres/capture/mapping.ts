import pg from 'pg';
import { canonicalColumns } from '../../../outbox/columns.ts';
import type { CaptureSpec, Condition } from '../../../spec/capture.ts';
import { partsOf, type Reference } from '../../../spec/capture-template.ts';
import { canonicalType } from '../canonical-types.ts';
import type { CaptureNames } from './names.ts';
import { type Late, late, literal, textArray } from './text.ts';

// A mapping as SQL over a row named `r`: a function's argument, a table's alias or a kept row. No expression depends
// on a column's type, so each still holds when that changes. They must run under `pinnedSettings`.

/** All that bears on how a value is written as text, or read from it. */
export const pinnedSettings: Readonly<Record<string, string>> = {
  search_path: 'pg_catalog, pg_temp',
  TimeZone: 'UTC',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'iso_8601',
  bytea_output: 'hex',
  extra_float_digits: '1',
};

/** One column of the copy. */
export interface Field {
  readonly column: string;
  /** The field of the resource to blame when it fails. */
  readonly blame: string;
  /** NULL if nothing fills the column. It reads `v_defaults`, which holds the default columns that are taken. */
  readonly value: Late;
}

/** What a column must hold to serve. */
export type Kind = 'any' | 'document' | 'time' | 'bytes' | 'instant';

export interface Use {
  readonly column: string;
  readonly blame: string;
  readonly kind: Kind;
  /** It is not named, and is taken only if the table has it. */
  readonly byDefault: boolean;
  /** To read it as NULL would change the event's content, its destination, its place in the order, or whether it is one. */
  readonly vital: boolean;
}

export interface Mapping {
  /** Whether the row is an event. */
  readonly filter: string;
  /** What `filter` is made of. */
  readonly conditions: readonly Condition[];
  readonly fields: readonly Field[];
  readonly uses: readonly Use[];
}

const cell = (column: string): string => `r.${pg.escapeIdentifier(column)}`;

/** Beside a NULL, a domain gives way to its base type. */
export const typeOf = (value: string): string => `pg_typeof(coalesce(${value}, NULL))`;

const isBytes = (column: string): string => `${typeOf(cell(column))} = 'bytea'::regtype`;

/** The cast to text would drop the padding of a `char(n)`, which every client reads as part of the value. */
export const wholeText = (value: string): string =>
  `CASE WHEN ${typeOf(value)} = 'bpchar'::regtype AND ${value} IS NOT NULL THEN concat(${value}) ELSE ${value}::text END`;

const padded = (column: string): string => wholeText(cell(column));

const decoded = (column: string): string =>
  `CASE WHEN ${isBytes(column)} THEN convert_from(${cell(column)}::text::bytea, 'UTF8') ELSE ${padded(column)} END`;

/** The values are literals of no type, so the server reads them as the column's. A domain over an enum has no `=`, so it gives way. */
export function conditionsSql(conditions: readonly Condition[] = []): string {
  const tests = conditions.map(({ column, in: among, notIn, isNull }) => {
    const values = among ?? notIn;
    if (!values) return `${cell(column)}::text IS ${isNull ? '' : 'NOT '}NULL`;
    return `(coalesce(${cell(column)}, NULL) IN (${values.map(literal).join(', ')})) IS ${among ? '' : 'NOT '}TRUE`;
  });
  return tests.join(' AND ') || 'true';
}

const ifTaken = (column: string, sql: string): Late => ({
  yields: `CASE WHEN v_defaults ? ${literal(column)} THEN ${late`${sql}`.yields} END`,
});

const orNull = ({ yields }: Late): Late => ({ yields: `coalesce(${yields}, 'NULL')` });

type Templated = 'eventId' | 'aggregateId' | 'eventType' | 'topic' | 'key' | Descriptive;
type Descriptive = 'correlationId' | 'idempotencyKey' | 'contentType';

export function mappingOf(capture: CaptureSpec, { functions }: CaptureNames): Mapping {
  const uses: Use[] = [];
  const vital = new Set(['aggregateId', 'eventType', 'topic', 'key', 'payload', 'where', 'canonical']);
  const use = (blame: string, column: string, kind: Kind, byDefault = false): void => {
    uses.push({ column, blame, kind, byDefault, vital: vital.has(blame) });
  };
  const fail = (why: string): string => `${functions.fail}(${literal(why)})`;

  /** NULL if any part is. Where the fields are `needed`, JSON that lacks one is a fault. */
  function template(blame: string, text: string, needed: boolean): string {
    const read = ({ column, fields }: Reference): string => {
      use(blame, column, fields.length > 0 ? 'document' : 'any');
      if (fields.length > 0) return `${functions.field}(${decoded(column)}, ${textArray(fields)}, ${needed})`;
      // A key's bytes choose the partition, so they are not turned into hexadecimal.
      if (blame === 'key') return decoded(column);
      return blame === 'headers' ? padded(column) : `${cell(column)}::text`;
    };
    const parts = partsOf(text).map((part) => (typeof part === 'string' ? `${literal(part)}::text` : read(part)));
    return `(${parts.map((part) => `${part} COLLATE "C"`).join(' || ')})`;
  }

  function byDefault(blame: string, column: string, kind: Kind, sql: string): Late {
    use(blame, column, kind, true);
    return ifTaken(column, sql);
  }

  function templated(field: Templated, column: string, demand: 'nothing' | 'fields' | 'value'): Late {
    const text = capture[field];
    if (text === undefined) return byDefault(field, column, 'any', `${cell(column)}::text COLLATE "C"`);
    const sql = template(field, text, demand !== 'nothing');
    return late`${demand === 'value' ? `coalesce(${sql}, ${fail('it is NULL')})` : sql}`;
  }

  function ofColumn(
    field: 'occurredAt' | 'headersFrom' | 'scheduleFrom',
    name: string,
    kind: Kind,
    read: (column: string) => string,
  ) {
    const column = capture[field];
    if (column === undefined) return byDefault(field, name, kind, read(name));
    if (column === '') return { yields: 'NULL::text' };
    use(field, column, kind);
    return late`${read(column)}`;
  }

  for (const { column } of capture.where ?? []) use('where', column, 'any');

  const payload = capture.payload ?? 'payload';
  use('payload', payload, 'document');
  const otherBytes =
    payload === 'payload' ? orNull(byDefault('payload', 'payload_bytes', 'bytes', 'r.payload_bytes::bytea')) : 'NULL';

  const key = templated('key', 'route_key', 'fields');
  const topic = templated('topic', 'route_topic', 'value');
  const aggregate = templated('aggregateId', 'aggregate_id', 'fields');
  const type = templated('eventType', 'event_type', 'value');

  const named = Object.entries(capture.headers ?? {});
  const own = named.map(([name, text]) => `${literal(name)}, ${template('headers', text, false)}`);
  const ownHeaders = own.length > 0 ? `jsonb_build_object(${own.join(', ')})` : undefined;
  const allHeaders = (column: string): string => `${functions.headers}(${decoded(column)}, ${ownHeaders ?? "'{}'"})`;
  const headers = ofColumn('headersFrom', 'headers', 'document', allHeaders);

  const time = (column: string): string => `${functions.time}(${cell(column)}::text, ${literal(capture.timeZone)})`;

  const canonical = [...canonicalColumns, 'causation_id'].map((column): Field => {
    let sql = `${cell(column)}::text::${canonicalType(column)}`;
    // The copy's constraint would fail the application's write.
    if (column === 'contract_id') {
      const whole = `num_nonnulls(${canonicalColumns.map(cell).join(', ')}) IN (0, ${canonicalColumns.length})`;
      sql = `CASE WHEN ${whole} THEN ${sql} ELSE ${fail('only some of the canonical columns are filled')} END`;
    }
    if (column === 'causation_id') {
      const stray = 'r.contract_id IS NULL AND r.causation_id IS NOT NULL';
      sql = `CASE WHEN ${stray} THEN ${fail('it has a causation_id but no other canonical column')} ELSE ${sql} END`;
    }
    return { column, blame: 'canonical', value: byDefault('canonical', column, 'any', sql) };
  });

  const fields: [column: string, blame: string, value: Late][] = [
    ['route_key', 'key', key],
    ['aggregate_id', 'aggregateId', late`coalesce(${orNull(aggregate)}, ${orNull(key)})`],
    ['captured_id', 'eventId', templated('eventId', 'event_id', 'fields')],
    ['route_topic', 'topic', topic],
    ['event_type', 'eventType', late`coalesce(${orNull(type)}, ${orNull(topic)}, ${literal(capture.table)})`],
    ['payload', 'payload', late`CASE WHEN NOT ${isBytes(payload)} THEN ${padded(payload)} END`],
    [
      'payload_bytes',
      'payload',
      late`CASE WHEN ${isBytes(payload)} THEN ${cell(payload)}::text::bytea ELSE ${otherBytes} END`,
    ],
    ['payload_content_type', 'contentType', templated('contentType', 'payload_content_type', 'nothing')],
    ['correlation_id', 'correlationId', templated('correlationId', 'correlation_id', 'nothing')],
    ['idempotency_key', 'idempotencyKey', templated('idempotencyKey', 'idempotency_key', 'nothing')],
    [
      'headers',
      'headers',
      ownHeaders ? { yields: `coalesce(${headers.yields}, ${late`${ownHeaders}`.yields})` } : headers,
    ],
    ['occurred_at', 'occurredAt', ofColumn('occurredAt', 'occurred_at', 'time', time)],
    [
      'next_attempt_at',
      'scheduleFrom',
      ofColumn('scheduleFrom', 'next_attempt_at', 'instant', (column) => `${cell(column)}::text::timestamptz`),
    ],
  ];
  return {
    filter: conditionsSql(capture.where),
    conditions: capture.where ?? [],
    fields: [...fields.map(([column, blame, value]) => ({ column, blame, value })), ...canonical],
    uses,
  };
}
