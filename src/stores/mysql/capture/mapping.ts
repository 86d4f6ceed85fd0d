import { canonicalColumns } from '../../../outbox/columns.ts';
import { placeholder } from '../../../spec/capture-template.ts';
import { quote } from '../sql.ts';
import { asBytes, asText, blob, type Column, holdsBytes, isUtf8, printOf } from './cells.ts';
import { conditionsSql } from './conditions.ts';
import { headersSql } from './headers.ts';
import { unknownAggregate } from './names.ts';
import { type Plan, templateDefaults, usesOf } from './plan.ts';
import { Reader, type Scope } from './reader.ts';

/** SQL for some columns of a copy, by name. */
export type Values = Readonly<Record<string, string>>;

export interface Mapping {
  /** False only if the row is known to be no event. */
  readonly wanted: string;
  /** Why the row cannot be mapped, or NULL. */
  readonly fault: string;
  /** The copy of a row without a fault. */
  readonly mapped: Values;
  /** What is known of a row with one. */
  readonly known: Values;
  /** Which row of the application's table it is, for the cleanup. */
  readonly origin: Values;
}

const maxAggregateLength = 700;

export const unmappable = (why: string): string => `REJECTED_BEFORE_SEND: the capture cannot map ${why}`;

/** For a row on which the server gives up. Its own message may quote the row. */
export const refusedByServer = unmappable(
  'the row: the database refused a value, such as JSON that is nested too deeply',
);

export function mappingOf(plan: Plan, scope: Scope): Mapping {
  const { capture, columns, defaults } = plan;
  const reader = new Reader(scope, columns);
  const uses = usesOf(plan);
  const readable = (name: string): string => scope.readable?.(reader.column(name)) ?? 'TRUE';
  const allReadable = (...blames: string[]): string =>
    ['TRUE', ...uses.filter(({ blame }) => blames.includes(blame)).map(({ column }) => readable(column))].join(' AND ');
  for (const { column, blame } of scope.readable ? uses : []) {
    const why = `column ${quote(column)} is gone or has changed, or the row's value of it is not known. Undo the change of the table, or change spec.capture and migrate`;
    reader.fail(blame, `${readable(column)} IS NOT TRUE`, why);
  }

  const taken = (named: string | undefined, otherwise: string): string | undefined =>
    named === undefined ? defaults.find((name) => name === otherwise) : named || undefined;

  function templated(field: keyof typeof templateDefaults, demand: 'nothing' | 'fields' | 'value'): string {
    const byDefault = taken(undefined, templateDefaults[field]);
    const text = capture[field] ?? (byDefault && placeholder(byDefault));
    if (text === undefined) return 'NULL';
    const value = reader.template(field, text, demand !== 'nothing');
    if (demand === 'value' && capture[field]) reader.fail(field, `${value} IS NULL`, 'it is NULL');
    return value;
  }

  function time(field: 'occurredAt' | 'scheduleFrom', otherwise: string): string {
    const column = taken(capture[field], otherwise);
    return column ? `COALESCE(${reader.time(field, column, capture.timeZone)}, ${scope.written})` : scope.written;
  }

  const key = templated('key', 'fields');
  const aggregate = reader.bind(
    'LONGBLOB',
    `COALESCE(${templated('aggregateId', 'fields')}, ${key}, ${asBytes(scope.eventId)})`,
  );
  const tooLong = `(LENGTH(${aggregate}) > ${4 * maxAggregateLength} OR CHAR_LENGTH(${asText(aggregate)}) > ${maxAggregateLength})`;
  reader.fail('aggregateId', tooLong, `it is over ${maxAggregateLength} characters`);
  const topic = templated('topic', 'value');
  const payload = capture.payload ?? 'payload';
  const isBytes = holdsBytes(reader.column(payload).kind);
  const otherBytes = taken(undefined, 'payload_bytes');
  const shown = {
    captured_id: templated('eventId', 'fields'),
    event_type: `COALESCE(${templated('eventType', 'value')}, ${topic}, ${blob(capture.table)})`,
  };
  const mapped = {
    ...shown,
    aggregate_id: aggregate,
    route_key: key,
    route_topic: topic,
    payload: isBytes ? 'NULL' : reader.cell(payload),
    payload_bytes: isBytes ? reader.cell(payload) : otherBytes ? reader.cell(otherBytes) : 'NULL',
    payload_content_type: templated('contentType', 'nothing'),
    correlation_id: templated('correlationId', 'nothing'),
    idempotency_key: templated('idempotencyKey', 'nothing'),
    headers: headersSql(reader, taken(capture.headersFrom, 'headers'), capture.headers ?? {}),
    occurred_at: time('occurredAt', 'occurred_at'),
    next_attempt_at: time('scheduleFrom', 'next_attempt_at'),
    ...(defaults.includes('contract_id') && canonical(reader, defaults.includes('causation_id'))),
  };

  const isKnown = uses.some(({ blame }) => blame === 'aggregateId')
    ? `${allReadable('aggregateId')} AND (${aggregate} <> ${asBytes(scope.eventId)} OR ${allReadable('key')})`
    : allReadable('key');
  const shortened = `CONCAT(${asBytes(`LEFT(${asText(aggregate)}, 100)`)}, '...', SHA2(${aggregate}, 256))`;
  const known = {
    aggregate_id: `CASE WHEN (${isKnown}) IS NOT TRUE OR NOT (${isUtf8(aggregate)}) THEN ${blob(unknownAggregate)}
      WHEN ${tooLong} THEN ${shortened} ELSE ${aggregate} END`,
    captured_id: `IF(${isUtf8(shown.captured_id)}, ${shown.captured_id}, NULL)`,
    event_type: `IF(${allReadable('eventType', 'topic')}, ${shown.event_type}, ${blob('(unknown)')})`,
    occurred_at: mapped.occurred_at,
  };
  const cases = reader.faults.map(
    ({ when, blame, why }) => `WHEN ${when} THEN ${blob(unmappable(`${blame}: ${why}`))}`,
  );
  return {
    wanted: `((${allReadable('where')}) IS NOT TRUE OR ${conditionsSql(capture.where, columns, scope.cell)})`,
    fault: `CASE ${cases.join('\n      ')} END`,
    mapped,
    known,
    origin: originOf(plan, reader),
  };
}

const integerLimits: Values = {
  envelope_version: '2147483647',
  payload_version: '2147483647',
  event_index: '2147483647',
  aggregate_sequence: '9223372036854775807',
};

/** The copy's constraints would fail the application's write. */
function canonical(reader: Reader, hasCausation: boolean): Values {
  const filled = canonicalColumns.map((name) => `(${reader.cell(name)} IS NOT NULL)`).join(' + ');
  const some = 'only some of the canonical columns are filled';
  reader.fail('canonical', `${filled} NOT IN (0, ${canonicalColumns.length})`, some);
  if (hasCausation) {
    const stray = `${reader.cell('contract_id')} IS NULL AND ${reader.cell('causation_id')} IS NOT NULL`;
    reader.fail('canonical', stray, 'it has a causation_id but no other canonical column');
  }
  const values = [...canonicalColumns, ...(hasCausation ? ['causation_id'] : [])].map((name) => {
    const cell = reader.cell(name);
    if (name === 'envelope_bytes') return [name, cell];
    if (!integerLimits[name]) return [name, reader.template('canonical', placeholder(name), false)];
    const fits = `CONVERT(${cell} USING latin1) REGEXP '^-?[0-9]+$' AND ABS(CAST(${cell} AS DECIMAL(65))) <= ${integerLimits[name]}`;
    reader.fail('canonical', `NOT (${fits})`, `${name} is not an integer that the copy can hold`);
    return [name, `CAST(${cell} AS SIGNED)`];
  });
  return Object.fromEntries(values);
}

function originOf({ key, prints: [printed = []] }: Plan, reader: Reader): Values {
  if (key.length === 0) return {};
  return {
    source_key: `CONCAT(${key.map((name) => `HEX(${reader.cell(name)})`).join(", ',', ")})`,
    source_print: printOf(printed.map((name) => reader.cell(name))),
  };
}

/** The columns that a mapping reads. */
export function columnsRead(plan: Plan): Column[] {
  const names = new Set([...plan.key, ...usesOf(plan).map(({ column }) => column)]);
  return plan.columns.filter(({ name }) => names.has(name));
}
