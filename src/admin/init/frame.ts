import type { TableName } from '../../outbox/survey.ts';
import { partsOf } from '../../spec/capture-template.ts';
import { hashOf } from '../../spec/hash.ts';
import { api, maxNameLength } from '../../spec/schema.ts';
import { usualSink } from '../../spec/sinks.ts';
import { Draft } from './draft.ts';
import type { Wishes } from './wishes.ts';

const ownSchema = 'outbox_relay';

/** A resource's name for some text. A hash stands for what had to be left out, so that two texts get two names. */
export function nameFor(text: string): string {
  const words = text.replace(/([a-z0-9])([A-Z])/g, '$1-$2').toLowerCase();
  const slug = words.replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  if (slug !== '' && slug.length <= maxNameLength && /^[-\w.]+$/.test(text)) return slug;
  return `${slug.slice(0, maxNameLength - 7).replace(/-$/, '') || 'outbox'}-${hashOf(text, 6)}`;
}

export const nameForTable = ({ schema, name }: TableName): string =>
  nameFor(schema === 'public' ? name : `${schema}-${name}`);

/** The part of a manifest that says what it is and how it reaches the database. */
export function startDraft(name: string, namespace: string | undefined, { databaseSecret }: Wishes): Draft {
  const draft = new Draft();
  draft.set('apiVersion', api.apiVersion);
  draft.set('kind', api.kind);
  draft.set('metadata.name', name);
  draft.set('metadata.namespace', namespace);
  const path = 'spec.database.urlSecretRef';
  if (databaseSecret) draft.set(path, databaseSecret);
  else {
    const why =
      "a Secret with the database's URL (--database-secret). Outside Kubernetes, DATABASE_URL stands in for it.";
    draft.guess(path, { name: `${name}-database`, key: 'uri' }, why);
  }
  return draft;
}

/** Names the captured table, and gives the relay's own a place where no other resource or application has one. */
export function placeCapture(draft: Draft, name: string, source: TableName, others: readonly TableName[]): TableName {
  const isTaken = (table: string): boolean =>
    [source, ...others].some((each) => each.schema === ownSchema && each.name === table);
  const plain = name.replaceAll('-', '_');
  draft.note(
    'spec.database.schema',
    "The relay's own table, which migrate creates. A trigger copies each new row to it.",
  );
  draft.set('spec.database.schema', ownSchema);
  const table = isTaken(plain) ? `${plain}_copy` : plain;
  draft.set('spec.database.table', table);
  draft.set('spec.capture.schema', source.schema);
  draft.set('spec.capture.table', source.name);
  return { schema: ownSchema, name: table };
}

/** A topic that is the same for every row belongs to the route, where a change of it needs no migration. */
export function topicField(template: string): [path: string, value: string] {
  const isFixed = /^[^{}\\]+$/.test(template) && partsOf(template).length === 1;
  return [isFixed ? 'spec.routing.legacy.topic' : 'spec.capture.topic', template];
}

/** Sets the one sink. `found` is what a connector's files say of their Kafka. */
export function setSink(draft: Draft, wishes: Wishes, found: { readonly brokers?: readonly string[] } = {}): void {
  const { brokers: known, ...rest } = found;
  const brokers = wishes.brokers ?? known;
  const sinks = [{ name: 'events', ...(wishes.sink ?? usualSink(brokers, rest)) }];
  if (wishes.sink || brokers) draft.set('spec.sinks', sinks);
  else draft.guess('spec.sinks', sinks, 'a Kafka on this machine. Pass --brokers, or --sink.', { loud: true });
}
