import type { KeyRef } from '../../../outbox/sink.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { quoted } from '../draft.ts';
import { fromServer } from './server.ts';
import { Settings } from './settings.ts';

/** A connector, in Kafka Connect's terms whatever it came in. */
export interface Connector {
  readonly name: string | undefined;
  readonly namespace?: string | undefined;
  readonly settings: Settings;
  /** It is paused or stopped. */
  readonly resting?: boolean;
  readonly worker: Worker;
}

/** The process that runs a connector, as far as it is known. */
export interface Worker {
  readonly known: boolean;
  readonly settings: Settings;
  /** A Strimzi KafkaConnect's `spec`. */
  readonly strimzi?: Tree;
  /** The environment variables that come from Secrets. */
  readonly variables: ReadonlyMap<string, KeyRef>;
}

export type Tree = { readonly [field: string]: unknown };

export const tree = (value: unknown): Tree => (typeof value === 'object' && value !== null ? (value as Tree) : {});
export const textIn = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
export const listIn = (value: unknown): Tree[] => (Array.isArray(value) ? value.map(tree) : []);

/** Nested settings, as a YAML file of Quarkus has them, get dotted names. */
function flatten(config: unknown, prefix = ''): [string, string][] {
  return Object.entries(tree(config)).flatMap(([key, value]): [string, string][] => {
    if (value === null) return [];
    if (typeof value === 'object' && !Array.isArray(value)) return flatten(value, `${prefix}${key}.`);
    return [[prefix + key, String(value)]];
  });
}

const settingsOf = (config: unknown): Settings => new Settings(new Map(flatten(config)));
const noWorker = (): Worker => ({ known: false, settings: new Settings(), variables: new Map() });

/** The one connector among a file's documents, or the one called `name`. `workerDocuments` may describe its worker. */
export function findConnector(documents: unknown[], workerDocuments: unknown[] | undefined, name?: string): Connector {
  const all = documents.flatMap((each) => connectorsIn(each, workerDocuments ?? documents, !!workerDocuments));
  if (all.length === 0) {
    throw new ConfigError(
      'the file holds no connector: it needs "connector.class", "debezium.source.connector.class" or "kind: KafkaConnector"',
    );
  }
  const routing = all.filter(({ settings }) => hasRouter(settings));
  const named = all.filter((each) => name !== undefined && each.name === name);
  const [first, second] = [named, routing, all].find((found) => found.length > 0) ?? [];
  if (first && !second) return first;
  const names = (routing.length > 0 ? routing : all).map((each) => quoted(each.name ?? '')).join(', ');
  throw new ConfigError(`the file holds several connectors (${names}): choose one with --name`);
}

const hasRouter = (settings: Settings): boolean =>
  (settings.raw('transforms') ?? '')
    .split(',')
    .some((alias) => settings.raw(`transforms.${alias.trim()}.type`)?.endsWith('EventRouter'));

function connectorsIn(value: unknown, workers: unknown[], workerGiven: boolean): Connector[] {
  const again = (inner: unknown): Connector[] => connectorsIn(inner, workers, workerGiven);
  if (Array.isArray(value)) return value.flatMap(again);
  const document = tree(value);
  if (Array.isArray(document.items)) return again(document.items);
  if (document.kind === 'KafkaConnector') {
    const [metadata, spec] = [tree(document.metadata), tree(document.spec)];
    return [
      {
        name: textIn(metadata.name),
        namespace: textIn(metadata.namespace),
        settings: settingsOf({ ...tree(spec.config), 'connector.class': spec.class }),
        resting: spec.pause === true || ['paused', 'stopped'].includes(textIn(spec.state) ?? ''),
        worker: findWorker(workers, workerGiven, textIn(tree(metadata.labels)['strimzi.io/cluster'])),
      },
    ];
  }
  if (document.kind !== undefined) return [];
  const values = new Map(flatten(document.config ?? document));
  const server = fromServer(values);
  if (server) return [{ name: undefined, settings: new Settings(server), worker: { ...noWorker(), known: true } }];
  if (values.has('connector.class')) {
    const name = textIn(document.name) ?? values.get('name');
    return [{ name, settings: new Settings(values), worker: findWorker(workers, workerGiven) }];
  }
  // This is the answer to GET /connectors?expand=info.
  return Object.values(document).flatMap((each) => (tree(each).info ? again(tree(each).info) : []));
}

function findWorker(documents: unknown[], given: boolean, cluster?: string): Worker {
  const resources = documents
    .map(tree)
    .flatMap((each) => (Array.isArray(each.items) ? listIn(each.items) : [each]))
    .filter(({ kind }) => kind === 'KafkaConnect');
  const resource =
    resources.find(({ metadata }) => tree(metadata).name === cluster) ??
    (given && resources.length === 1 ? resources[0] : undefined);
  if (resource) return strimziWorker(tree(resource.spec));
  if (!given) return noWorker();
  const settings = settingsOf(documents[0]);
  if (['bootstrap.servers', 'key.converter', 'value.converter'].some((key) => settings.raw(key))) {
    return { ...noWorker(), known: true, settings };
  }
  throw new ConfigError("--worker needs a worker's properties, or the connector's KafkaConnect resource");
}

function strimziWorker(spec: Tree): Worker {
  const variables = new Map<string, KeyRef>();
  const lists = [tree(spec.externalConfiguration).env, tree(tree(spec.template).connectContainer).env];
  for (const variable of lists.flatMap(listIn)) {
    const { name, key } = tree(tree(variable.valueFrom).secretKeyRef);
    if (typeof name === 'string' && typeof key === 'string') variables.set(String(variable.name), { name, key });
  }
  const settings = settingsOf({ ...tree(spec.config), 'bootstrap.servers': spec.bootstrapServers ?? null });
  return { known: true, settings, strimzi: spec, variables };
}
