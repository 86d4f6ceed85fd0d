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
    source && draft.guess(field(name), source.template, source.why);

  /** A row with no type or no topic goes DEAD, so a column that has NULLs cannot give either. */
  const neverNull = async (role: Role): Promise<Source | undefined> => {
    const column = columnFor(table, role);
    return column?.nullable && (await survey.count(table, column.name)) ? undefined : anywhere(role);
  };

  const [id, key] = [inColumn('eventId') ?? ownKey(table), inColumn('key')];
  const [type, aggregateType] = [await neverNull('eventType'), await neverNull('aggregateType')];
  const aggregate = key ? inColumn('aggregateId') : anywhere('aggregateId');
  guess('eventId', id);
  if (aggregate && aggregateType) {
    const why = 'by their names. Events keep their order where both the type and the id are the same.';
    draft.guess(field('aggregateId'), `${aggregateType.template}:${aggregate.template}`, why);
  } else if (aggregate) guess('aggregateId', aggregate);
  else if (key)
    draft.note(field('key'), 'There is no aggregate, so events keep their order where the key is the same.');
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
  else if (topic) guess('topic', topic);
  else if (aggregateType) {
    const why = "a topic for each type of aggregate, named as by Debezium's router (--topic).";
    draft.guess(field('topic'), `outbox.event.${aggregateType.template}`, why, loud);
  } else draft.guess(...topicField(name), "one topic, so that consumers see each aggregate's order (--topic).", loud);

  if (key) guess('key', key);
  else if (aggregate && aggregateType) draft.guess(field('key'), aggregate.template, "the aggregate's id alone.");
  guess('correlationId', inColumn('correlationId'));
  guess('idempotencyKey', inColumn('idempotencyKey'));
  guessHeaders(draft, { id: hasRouterColumns(table) ? id : undefined, traceparent: inColumn('traceparent') }, headers);
  guessTime(draft, table);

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
  if (primaryKey.length !== 1) return undefined;
  return { template: placeholder(...primaryKey), why: 'the primary key.' };
}

/** In a payload, words like these are the application's own, and say nothing of the event. */
const vague = /^(name|kind|action|operation|entity|aggregate|groupid)$/;

/** Only a field with a name from the vocabulary is ever shown, since other names may themselves be data. */
function inJson(sampled: readonly Contents[], payload: Contents, role: Role): Source | undefined {
  for (const contents of sampled) {
    const fields = contents.fields.filter((name) => contents !== payload || !vague.test(folded(name)));
    const name = nameIn(fields, role);
    if (name === undefined) continue;
    const why = `by the field's name. Each of the ${contents.seen} sampled rows has it.`;
    return { template: placeholder(contents.column.name, name), why };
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
    const fate = name === 'headers' ? 'Such a row goes DEAD' : 'It is not sent';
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
