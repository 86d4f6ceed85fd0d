import type { TableName, TableShape } from '../../outbox/survey.ts';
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

/** A schema as a manifest writes it. `home` is the one that the URL names, if there is such a thing. */
export const schemaFor = (schema: string, home: string | undefined): string => (schema === home ? 'public' : schema);

export const nameForTable = ({ schema, name }: TableName, home?: string): string =>
  nameFor(schemaFor(schema, home) === 'public' ? name : `${schema}-${name}`);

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

/** What is known of the database that a capture goes into. */
export interface Site {
  readonly tables: readonly TableShape[];
  readonly home: string | undefined;
  /** The schema for the relay's table, where the login is not likely to have one of its own. */
  readonly shared: string | undefined;
}

/** Names the captured table, and gives the relay's own a place where no other resource or application has one. */
export function placeCapture(draft: Draft, name: string, source: TableName, site: Site): TableName {
  const schema = site.shared ?? ownSchema;
  const plain = [site.shared === undefined ? [] : ownSchema, name.replaceAll('-', '_')].flat().join('_');
  const others = [source, ...site.tables.filter(({ copy }) => !copy)];
  const table = others.some((each) => each.schema === schema && each.name === plain) ? `${plain}_copy` : plain;
  const care = site.shared === undefined ? '' : ' Keep your ORM from dropping it, and the others whose names begin so.';
  draft.note(
    'spec.database.schema',
    `The relay's own table, which migrate creates. A trigger copies each new row to it.${care}`,
  );
  draft.set('spec.database.schema', schemaFor(schema, site.home));
  draft.set('spec.database.table', table);
  draft.set('spec.capture.schema', schemaFor(source.schema, site.home));
  draft.set('spec.capture.table', source.name);
  return { schema, name: table };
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
