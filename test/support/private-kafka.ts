import { readFileSync, writeFileSync } from 'node:fs';
import { freePort } from './ports.ts';
import { runProcess, type ServerProcess, scratchFolder, startProcess } from './process.ts';
import { repositoryRoot, toolFolder } from './tools.ts';

type Properties = Record<string, string | number | boolean>;

/** For kafkajs, which gives the controller only five seconds for a change, and does not try again. */
export const unhurried = { timeout: 30_000 };

export interface KafkaOptions {
  /** Each is a controller too, so three survive the loss of one. */
  brokers?: number;
  /** Further listeners, as name to security protocol: `{ SECURE: 'SASL_SSL' }`. PLAINTEXT is always there. */
  listeners?: Record<string, string>;
  /** Overrides for server.properties. `folder` holds `files`. */
  properties?: Properties | ((node: { id: number; folder: string }) => Properties);
  files?: Record<string, string>;
  /** For StorageTool, such as `--add-scram`. */
  formatArgs?: string[];
}

export interface PrivateBroker {
  id: number;
  /** `host:port` of a listener. */
  address(listener?: string): string;
  log(): string;
  start(): Promise<void>;
  /** A controlled shutdown, which hands over its partitions. */
  stop(): Promise<void>;
  kill(): Promise<void>;
  /** SIGSTOP and SIGCONT make a broker that holds its connections and answers nothing. */
  signal(signal: NodeJS.Signals): void;
}

export interface PrivateKafka {
  /** The PLAINTEXT addresses. */
  brokers: string[];
  nodes: PrivateBroker[];
  folder: string;
  close(): Promise<void>;
}

/** Runs one of Kafka's own tools, such as `org.apache.kafka.tools.TopicCommand`. */
export function kafkaTool(className: string, args: string[], input?: string): Promise<string> {
  return runProcess(`${toolFolder('kafka')}/kafka-run-class`, [className, ...args], { input });
}

export async function startKafka(options: KafkaOptions = {}): Promise<PrivateKafka> {
  const runClass = `${toolFolder('kafka')}/kafka-run-class`;
  const folder = scratchFolder(options.files);
  const protocols = { CONTROLLER: 'PLAINTEXT', PLAINTEXT: 'PLAINTEXT', ...options.listeners };
  const names = Object.keys(protocols);
  const layout: { id: number; addresses: Record<string, string> }[] = [];
  for (let id = 1; id <= (options.brokers ?? 1); id++) {
    const addresses = await Promise.all(names.map(async (name) => [name, `127.0.0.1:${await freePort()}`]));
    layout.push({ id, addresses: Object.fromEntries(addresses) });
  }
  const configFile = (id: number) => `${folder.path}/${id}.properties`;

  const nodes = layout.map(({ id, addresses }): PrivateBroker => {
    const listeners = names.map((name) => `${name}://${addresses[name]}`);
    const properties = Object.entries({
      'node.id': id,
      'log.dirs': `${folder.path}/data-${id}`,
      listeners,
      'advertised.listeners': listeners,
      'listener.security.protocol.map': Object.entries(protocols).map((pair) => pair.join(':')),
      'inter.broker.listener.name': 'PLAINTEXT',
      'controller.quorum.voters': layout.map((node) => `${node.id}@${node.addresses.CONTROLLER}`),
      'default.replication.factor': Math.min(layout.length, 3),
      'offsets.topic.replication.factor': Math.min(layout.length, 3),
      ...(typeof options.properties === 'function'
        ? options.properties({ id, folder: folder.path })
        : options.properties),
    });
    const common = readFileSync(`${repositoryRoot}hack/lib/kafka.properties`, 'utf8');
    writeFileSync(configFile(id), common + properties.map(([name, value]) => `${name}=${value}\n`).join(''));

    let server: ServerProcess | undefined;
    return {
      id,
      address: (listener = 'PLAINTEXT') => addresses[listener] as string,
      log: () => server?.log() ?? '',
      async start() {
        server = startProcess(runClass, ['kafka.Kafka', configFile(id)]);
        await server.ready(() => server?.log().includes('Kafka Server started'));
      },
      stop: async () => server?.stop(),
      kill: async () => server?.stop('SIGKILL'),
      signal: (signal) => void server?.child.kill(signal),
    };
  });

  async function close() {
    await Promise.all(nodes.map((node) => node.kill()));
    folder.remove();
  }

  try {
    const format = ['format', '--cluster-id', 'b3V0Ym94LXJlbGF5LWRldg', ...(options.formatArgs ?? []), '--config'];
    await Promise.all(nodes.map(({ id }) => kafkaTool('kafka.tools.StorageTool', [...format, configFile(id)])));
    await Promise.all(nodes.map((node) => node.start()));
  } catch (error) {
    await close();
    throw error;
  }
  return { brokers: nodes.map((node) => node.address()), nodes, folder: folder.path, close };
}
