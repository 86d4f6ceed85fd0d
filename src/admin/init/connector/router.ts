import { placeholder } from '../../../spec/capture-template.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { type Draft, quoted } from '../draft.ts';
import type { Settings } from './settings.ts';
import { rewrite, routed } from './topic.ts';

export interface Header {
  readonly name: string;
  readonly template: string;
  readonly column?: string;
  /** The setting that adds it. */
  readonly setting: string;
  /** It is left out where the table lacks the column. */
  readonly optional?: boolean;
}

/** What the outbox router makes of a row. The texts are columns, but for the topic. */
export interface Routing {
  readonly settings: Settings;
  readonly id: string;
  readonly key: string;
  readonly payload: string;
  readonly routeBy: string;
  readonly type: string | undefined;
  readonly timestamp: string | undefined;
  readonly expands: boolean;
  readonly tombstones: boolean;
  topic: string;
  headers: Header[];
}

/** The columns without which the router fails. */
export const neededColumns = ({ id, key, payload, routeBy }: Routing): string[] => [id, key, payload, routeBy];

/** Reads the options of Debezium's EventRouter. */
export function readRouter(draft: Draft, settings: Settings): Routing {
  const id = settings.text('table.field.event.id') ?? 'id';
  const timestamp = settings.text('table.field.event.timestamp');
  if (timestamp !== undefined) {
    const consequence = "a record's timestamp is the time of sending. The column's time is in the header occurred-at.";
    draft.unhonoured(settings.nameOf('table.field.event.timestamp'), consequence);
  }
  const routing = {
    settings,
    id,
    // Before Debezium 2.0, the second name gave the key where the first was not set.
    key:
      [settings.text('table.field.event.key'), settings.text('table.field.event.payload.id')].find(Boolean) ??
      'aggregateid',
    payload: settings.text('table.field.event.payload') ?? 'payload',
    routeBy: settings.text('route.by.field') ?? 'aggregatetype',
    type: settings.text('table.field.event.type'),
    timestamp,
    expands: settings.flag('table.expand.json.payload') ?? false,
    tombstones: settings.flag('route.tombstone.on.empty.payload') ?? false,
    topic: readTopic(draft, settings),
    headers: [
      { name: 'id', template: placeholder(id), column: id, setting: settings.nameOf('table.field.event.id') },
      ...readPlacements(draft, settings),
    ],
  };
  for (const key of settings.unread()) {
    if (withoutEffect.test(key)) continue;
    const consequence = key.startsWith('tracing.')
      ? 'the relay continues a trace only from a traceparent header. Map one under capture.headers.'
      : 'this is no option of the router that init knows.';
    draft.unhonoured(settings.nameOf(key), consequence);
  }
  return routing;
}

/**
 * An UPDATE is no event here either. The other two act only on an expanded payload or an envelope, which have their own
 * remarks.
 */
const withoutEffect =
  /^((table|debezium)\.op\.invalid\.behavior|table\.json\.payload\.null\.behavior|table\.field\.event\.schema\.version)$/;

function readTopic(draft: Draft, settings: Settings): string {
  const key = 'route.topic.regex';
  const regex = settings.text(key) ?? '(?<routedByValue>.*)';
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is Java's syntax for a named group.
  const replacement = settings.raw('route.topic.replacement') ?? 'outbox.event.${routedByValue}';
  const { topic, exact } = rewrite(routed, settings, key, regex, replacement);
  if (!exact) {
    const consequence =
      "a topic can hold a column's whole value, but cannot test it or take a part. Check the topic (--topic).";
    draft.unhonoured(settings.nameOf(key), consequence);
  }
  return topic;
}

function readPlacements(draft: Draft, settings: Settings): Header[] {
  const key = 'table.fields.additional.placement';
  const setting = settings.nameOf(key);
  const optional = settings.flag('table.fields.additional.error.on.missing') === false;
  return settings.list(key).flatMap((entry) => {
    const [column = '', place = '', name = column, ...rest] = entry.split(':');
    const placement = place.trim().toLowerCase();
    if (column === '' || rest.length > 0 || !['header', 'envelope', 'partition'].includes(placement)) {
      throw new ConfigError(`${setting}: write each entry as COLUMN:header, COLUMN:envelope or COLUMN:partition`);
    }
    if (placement === 'header')
      return [{ name: name || column, template: placeholder(column), column, setting, optional }];
    const consequence =
      placement === 'envelope'
        ? `the value is the payload alone, with no envelope around it and no field ${quoted(name)}.`
        : `the key picks the partition, and column ${quoted(column)} does not.`;
    draft.unhonoured(setting, consequence);
    return [];
  });
}
