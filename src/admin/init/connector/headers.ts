import type { TableShape } from '../../../outbox/survey.ts';
import { type Draft, quoted } from '../draft.ts';
import { fillsNull } from './converters.ts';
import type { Header } from './router.ts';

/** The relay's own headers, which a row's cannot replace, and the fields of a capture that fill them. */
export const ownHeaders = {
  'event-id': 'eventId',
  'event-type': 'eventType',
  'aggregate-id': 'aggregateId',
  'occurred-at': 'occurredAt',
  'idempotency-key': 'idempotencyKey',
  'x-correlation-id': 'correlationId',
  'content-type': 'contentType',
} as const;

/** Sets the connector's headers. `sent` has the templates that the relay's own headers come from. */
export function translateHeaders(
  draft: Draft,
  headers: readonly Header[],
  sent: Readonly<Record<string, string | undefined>>,
  table: TableShape | undefined,
): void {
  const mapped = new Map<string, [string, string]>();
  for (const { name, template, column, setting, optional } of headers) {
    const [lower, shape] = [name.toLowerCase(), table?.columns.find((each) => each.name === column)];
    if (optional && table && !shape) continue;
    const cannot = (consequence: string): void => draft.unhonoured(setting, `header ${quoted(name)} ${consequence}`);
    if (Object.hasOwn(ownHeaders, lower)) {
      const field = ownHeaders[lower as keyof typeof ownHeaders];
      if (name !== lower) cannot('is sent in lower case.');
      if (sent[field] !== template) cannot("is the relay's own, and has its value and form.");
    } else if (/^(ce[-_]|cloudevents[_:])/.test(lower))
      cannot('is left out: only format: CloudEvents sets such headers.');
    else if (mapped.has(lower)) cannot('is sent once, with its first value.');
    else {
      mapped.set(lower, [name, template]);
      if (shape && !['text', 'uuid', 'integer', 'enum', 'json', 'xml', 'boolean'].includes(shape.kind)) {
        cannot("is the column's text, which is not how Debezium writes that type.");
      } else if (!shape && /(_at|[a-z]At|[tT]ime(stamp)?|[dD]ate)$/.test(column ?? '')) {
        cannot("is the column's text, which is not how Debezium writes a time.");
      }
      if (shape?.nullable) {
        const theirs = fillsNull(shape) ? "the column's default" : 'a header with no value';
        cannot(`is left out where the column is NULL. Debezium sends ${theirs}.`);
      }
      if (optional && !table)
        draft.note('spec.capture.headers', `Remove ${quoted(name)} if the table lacks its column.`);
    }
  }
  if (mapped.size > 0) draft.set('spec.capture.headers', Object.fromEntries(mapped.values()));
  if (table?.columns.some(({ name }) => name === 'headers')) {
    draft.note('spec.capture', 'The fields of the column "headers" are sent as headers too.', { loud: true });
  }
}
