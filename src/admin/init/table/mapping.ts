import type { ColumnShape, Survey, TableShape } from '../../../outbox/survey.ts';
import { placeholder } from '../../../spec/capture-template.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { type Draft, literal, quoted } from '../draft.ts';
import { topicField } from '../frame.ts';
import { columnFor, folded, nameIn, type Role } from '../vocabulary.ts';
import type { Wishes } from '../wishes.ts';
import { dotted } from './choose.ts';
import { type Contents, contentsOf } from './sample.ts';

/** Where a value is, and how that is known. */
interface Source {
  readonly template: string;
  readonly why: string;
  /** The guess is weak, and much depends on it. */
  readonly loud?: boolean;
}

const field = (name: string): string => `spec.capture.${name}`;
const loud = { loud: true };

/** The columns that Debezium's outbox router reads unless it is told otherwise. */
export const hasRouterColumns = ({ columns }: TableShape): boolean =>
  ['id', 'aggregatetype', 'aggregateid', 'payload'].every((name) => columns.some((column) => column.name === name));

/** Guesses which column, or field of JSON, holds each part of an event, and where the events go. */
export async function guessMapping(
  draft: Draft,
  survey: Survey,
  table: TableShape,
  { name, wishes }: { readonly name: string; readonly wishes: Wishes },
): Promise<void> {
  const look = async (column: ColumnShape | undefined) => column && (await contentsOf(survey, table, column));
  const payload = await contentsOf(survey, table, payloadOf(table));
  const [headers, metadata] = [await look(columnFor(table, 'headers')), await look(columnFor(table, 'metadata'))];
  const sampled = [headers, metadata, payload].filter((each) => each !== undefined);

  const inColumn = (role: Role): Source | undefined => {
    const column = columnFor(table, role, (each) => each !== payload.column);
    return column && { template: placeholder(column.name), why: "by the column's name." };
  };
  const anywhere = (role: Role): Source | undefined => inColumn(role) ?? inJson(sampled, payload, role);
  const guess = (name: string, source: Source | undefined): void =>
    source && draft.guess(field(name), source.template, source.why, source);

  /** The types make up the event's type and its topic, and a row with either NULL goes DEAD. */
  const neverNull = async (role: Role): Promise<Source | undefined> => {
    const column = columnFor(table, role);
    return column?.nullable && (await survey.count(table, column.name)) ? undefined : anywhere(role);
  };

  /** Consumers drop an event whose id they have seen, so a column in which a value repeats gives none. */
  const neverShared = async (role: Role): Promise<Source | undefined> => {
    const column = columnFor(table, role);
    if (!column || table.primaryKey.join() === column.name) return inColumn(role);
    const commonest = await survey.tally(table, column.name, 2);
    if (!commonest?.some(({ value, rows }) => value && rows > 1)) return inColumn(role);
    const text = `Rows share values of column ${quoted(column.name)}. As ${role} it would make consumers drop events.`;
    draft.note('spec.capture', text, loud);
    return undefined;
  };
  /** A capture reads a column of the contract's name unless the field names something else. */
  const inPlaceOf = (column: string, template: string | undefined): Source | undefined =>
    template !== undefined && table.columns.some(({ name }) => name === column)
      ? { template, why: `column ${quoted(column)} does not serve.` }
      : undefined;

  const [id, key] = [(await neverShared('eventId')) ?? ownKey(table), inColumn('key')];
  const type = (await neverNull('eventType')) ?? inPlaceOf('event_type', literal(table.name));
  const aggregateType = await neverNull('aggregateType');
  const aggregate = key ? inColumn('aggregateId') : anywhere('aggregateId');
  guess('eventId', id);
  if (aggregate && aggregateType) {
    const why = 'by their names. Events keep their order where both the type and the id are the same.';
    draft.guess(field('aggregateId'), `${aggregateType.template}:${aggregate.template}`, why, aggregate);
  } else if (aggregate) guess('aggregateId', aggregate);
  else if (key)
    draft.note(field('key'), 'There is no aggregate, so events keep their order only where the key is the same.', loud);
  else {
    const why = `no column names an aggregate, so all events are of one, and keep the table's order. Name the real one, as "{column}" or "{column.field}", to send them side by side.`;
    draft.guess(field('aggregateId'), literal(table.name), why, loud);
  }
  if (type) guess('eventType', type);
  else
    draft.note(
      field('payload'),
      "No column gives every row a type, so the type is the topic, or else the table's name.",
    );

  draft.guess(field('payload'), payload.column.name, "by the column's name and type.");
  const contentType = inColumn('contentType');
  if (contentType) guess('contentType', contentType);
  else guessPlainText(draft, payload);

  const topic = inColumn('topic');
  if (wishes.topic !== undefined) draft.set(...topicField(wishes.topic));
  else if (topic)
    draft.guess(field('topic'), topic.template, `${topic.why} A row with none goes DEAD (--topic).`, loud);
  else if (aggregateType) {
    const why = "a topic for each type of aggregate, named as by Debezium's router (--topic).";
    draft.guess(field('topic'), `outbox.event.${aggregateType.template}`, why, loud);
  } else draft.guess(...topicField(name), "one topic, so that consumers see each aggregate's order (--topic).", loud);

  if (key) guess('key', key);
  else if (aggregate && aggregateType) draft.guess(field('key'), aggregate.template, "the aggregate's id alone.");
  guess('correlationId', inColumn('correlationId'));
  guess('idempotencyKey', (await neverShared('idempotencyKey')) ?? inPlaceOf('idempotency_key', id?.template));
  guessHeaders(draft, { id: hasRouterColumns(table) ? id : undefined, traceparent: inColumn('traceparent') }, headers);
  guessTime(draft, table);
  const dueAt = columnFor(table, 'dueAt');
  if (dueAt) draft.note('spec.capture', `Column ${quoted(dueAt.name)} delays no event: each is sent at once.`, loud);

  const advice = hasRouterColumns(table)
    ? "This is the table of Debezium's router: pass --connector to get the very records that it writes."
    : 'Envelope adds the ids around it.';
  draft.guess('spec.routing.legacy.format', 'Payload', `consumers expect the stored payload alone. ${advice}`, loud);
}

function payloadOf(table: TableShape): ColumnShape {
  const others = [columnFor(table, 'headers'), columnFor(table, 'metadata')];
  const documents = table.columns.filter((each) => ['json', 'bytes'].includes(each.kind) && !others.includes(each));
  const found =
    columnFor(table, 'payload', ({ name }) => folded(name).includes('payload')) ??
    columnFor({ columns: documents }, 'payload') ??
    columnFor(table, 'payload') ??
    documents[0] ??
    table.columns.findLast(({ kind }) => kind === 'text');
  if (found) return found;
  throw new ConfigError(`${quoted(dotted(table))} has no column of text, JSON or bytes to be the payload`);
}

function ownKey({ primaryKey }: TableShape): Source | undefined {
  if (primaryKey.length === 0) return undefined;
  return { template: primaryKey.map((column) => placeholder(column)).join(':'), why: 'the primary key.' };
}

/** In a payload, words like these are the application's own, and say nothing of the event. */
const vague = /^(name|kind|action|operation|entity|aggregate|groupid)$/;

/** Only a field with a name from the vocabulary is ever shown, since other names may themselves be data. */
function inJson(sampled: readonly Contents[], payload: Contents, role: Role): Source | undefined {
  for (const contents of sampled) {
    const fields = contents.fields.filter((name) => contents !== payload || !vague.test(folded(name)));
    const name = nameIn(fields, role);
    if (name === undefined) continue;
    const why = `by the field's name. Each of the ${contents.seen} sampled rows has it, and a row that lacks it goes DEAD.`;
    return { template: placeholder(contents.column.name, name), why, loud: true };
  }
  return undefined;
}

/** Text is taken for JSON unless its type says otherwise, and an event whose JSON is invalid goes DEAD. */
function guessPlainText(draft: Draft, payload: Contents): void {
  if (payload.column.kind === 'xml') draft.guess(field('contentType'), 'application/xml', "by the column's type.");
  else if (!payload.allJson) draft.guess(field('contentType'), 'text/plain', 'some sampled payloads are not JSON.');
}

function guessHeaders(draft: Draft, named: Record<string, Source | undefined>, stored: Contents | undefined): void {
  const entries = Object.entries(named).flatMap(([name, source]) => (source ? [[name, source.template]] : []));
  if (entries.length > 0) draft.guess(field('headers'), Object.fromEntries(entries), 'consumers expect these.');
  if (!stored) return;
  const { name } = stored.column;
  if (stored.flat) draft.guess(field('headersFrom'), name, "by the column's name.");
  else {
    const fate = name === 'headers' ? 'Such a row goes DEAD, unless you set headersFrom: ""' : 'It is not sent';
    draft.note(field('payload'), `Column ${quoted(name)} is not always a JSON object of plain values. ${fate}.`, loud);
  }
}

/** The column that says when an event happened. */
export function timeOf(table: TableShape): ColumnShape | undefined {
  const doneAt = columnFor(table, 'doneAt');
  return (
    columnFor(table, 'occurredAt') ??
    table.columns.find((each) => each.default === 'now' && each !== doneAt && !/next|updat|modif/i.test(each.name))
  );
}

function guessTime(draft: Draft, table: TableShape): void {
  const time = timeOf(table);
  if (!time) return;
  const isEpoch = time.kind === 'integer' || time.kind === 'decimal';
  draft.guess(field('occurredAt'), time.name, isEpoch ? 'by its name: a number since 1970.' : "by the column's name.");
  if (time.kind === 'localTime') draft.guess(field('timeZone'), 'UTC', 'the column has no zone of its own.');
}
