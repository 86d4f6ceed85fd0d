import type { TableShape } from '../../../outbox/survey.ts';
import { placeholder } from '../../../spec/capture-template.ts';
import { type Draft, quoted } from '../draft.ts';
import { topicField } from '../frame.ts';
import { columnFor, nameIn } from '../vocabulary.ts';
import type { Wishes } from '../wishes.ts';
import { translateHeaders } from './headers.ts';
import type { Header, Routing } from './router.ts';
import { routed, topicTemplate } from './topic.ts';

const field = (name: string): string => `spec.capture.${name}`;

/** A capture takes these columns unless it is told not to, and the router does not. */
const takenByDefault = { headersFrom: 'headers', scheduleFrom: 'next_attempt_at' };

/** The capture that makes of a row what the router does. `table` is there if the database could be read. */
export function translateMapping(draft: Draft, routing: Routing, table: TableShape | undefined, wishes: Wishes): void {
  const header = (name: string): Header | undefined => routing.headers.find((each) => each.name.toLowerCase() === name);
  const key = placeholder(routing.key);
  const mayBeNull = table?.columns.some(({ name, nullable }) => name === routing.key && nullable);
  // Debezium keeps the order of one key in one topic. The key alone keeps that and more, so it serves in any doubt.
  const isTyped =
    routing.topic.includes(routed) && wishes.topic === undefined && nameIn([routing.routeBy], 'aggregateType');
  const sent = {
    eventId: header('event-id')?.template ?? placeholder(routing.id),
    aggregateId: isTyped && !header('aggregate-id') ? `${placeholder(routing.routeBy)}:${key}` : key,
    eventType: header('event-type')?.template ?? typeOf(routing, table),
    correlationId: header('x-correlation-id')?.template,
    idempotencyKey: header('idempotency-key')?.template,
    contentType: header('content-type')?.template,
  };

  draft.set(field('eventId'), sent.eventId);
  if (mayBeNull) {
    const text = `Column ${quoted(routing.key)} may be NULL. Such events have Debezium's key, but are in no order among themselves.`;
    draft.note(field('key'), text, { loud: true });
  }
  draft.set(field('aggregateId'), sent.aggregateId);
  if (header('event-type')) draft.set(field('eventType'), sent.eventType);
  else
    draft.guess(
      field('eventType'),
      sent.eventType,
      'the router needs no type. It fills the header event-type, and may not be NULL.',
    );
  draft.set(field('payload'), routing.payload);
  draft.set(...topicField(wishes.topic ?? topicTemplate(routing.topic, routing.routeBy)));
  draft.set(field('key'), key);
  for (const name of ['correlationId', 'idempotencyKey', 'contentType'] as const) draft.set(field(name), sent[name]);
  draft.set(field('occurredAt'), routing.timestamp ?? header('occurred-at')?.column);
  translateHeaders(draft, routing.headers, sent, table);
  for (const [name, column] of Object.entries(takenByDefault)) {
    if (!table || table.columns.some((each) => each.name === column)) {
      draft.note(field(name), `As with the router, a column named ${quoted(column)} has no meaning of its own.`);
      draft.set(field(name), '');
    }
  }
}

/** An event with no type goes DEAD, so the column must be there and never NULL. The routing column is both. */
function typeOf(routing: Routing, table: TableShape | undefined): string {
  const serves = (column: string | undefined): boolean =>
    !table || table.columns.some(({ name, nullable }) => name === column && !nullable);
  const placed = routing.headers.flatMap(({ column, optional }) => (optional ? [] : (column ?? [])));
  const isUsual = routing.key === 'aggregateid' && routing.routeBy === 'aggregatetype';
  const candidates = [
    routing.type,
    nameIn([...placed, routing.routeBy], 'eventType'),
    table ? columnFor(table, 'eventType', ({ nullable }) => !nullable)?.name : isUsual ? 'type' : undefined,
  ];
  return placeholder(candidates.find((column) => column !== undefined && serves(column)) ?? routing.routeBy);
}
