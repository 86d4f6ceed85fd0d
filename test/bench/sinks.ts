import { fileURLToPath } from 'node:url';
import { startProcess } from '../support/process.ts';
import type { Bench, Figures } from './bench.ts';
import { type Dataset, shapeOf } from './datasets.ts';
import { measureDrain } from './drain.ts';
import { copyOf } from './postgres/database.ts';
import type { PostgresServer } from './postgres/server.ts';
import { type Subject, startRelay } from './relay.ts';
import { receivers, serveHttp, topic } from './sinks/receivers.ts';
import { createTopic } from './topic.ts';
import { cpuSeconds, peakRssMiB } from './usage.ts';

export type SinkKind = keyof typeof receivers;

const box = { seconds: 8 };
const slowAnswerMs = 1000;
const healthy = "status = 'PUBLISHED' AND event_type = 'order.placed'";

export async function drainToSink(bench: Bench<PostgresServer>, dataset: Dataset, kind: SinkKind): Promise<Figures> {
  await using database = await copyOf(bench, dataset);
  await using receiver = await receivers[kind](bench);
  await using stack = new AsyncDisposableStack();
  const options = {
    databaseUrl: database.url,
    topic,
    spec: { sinks: [{ name: 'events', ...receiver.sink }] },
    env: { OUTBOX_RELAY_SECRETS_DIR: bench.folder },
  };
  return await measureDrain(bench, {
    shape: shapeOf(bench, dataset),
    start: async () => [stack.use(await startRelay(bench, options))],
    destination: receiver,
    box,
    claimed: () => database.count(healthy),
  });
}

/** The sink's client library alone, with confirmations and no database. */
export async function bareClient(bench: Bench, dataset: Dataset, kind: SinkKind): Promise<Figures> {
  await using receiver = await receivers[kind](bench);
  const shape = shapeOf(bench, dataset);
  const script = fileURLToPath(import.meta.resolve('./sinks/bare-client.ts'));
  const client = startProcess(process.execPath, [script, kind, receiver.address, topic, shape.events, shape.bytes]);
  await using subject: Subject = {
    cpuSeconds: () => cpuSeconds(client.child.pid),
    peakRssMiB: () => peakRssMiB(client.child.pid),
    async check() {
      if (client.child.exitCode !== null) throw new Error(`the bare client ended:\n${client.log()}`);
    },
    stop: () => client.stop(),
    [Symbol.asyncDispose]: () => client.stop('SIGKILL'),
  };
  const { events, eventsPerSecond, cpuMicrosPerEvent } = await measureDrain(bench, {
    shape,
    start: async () => [subject],
    destination: receiver,
    box,
    claimed: async () => Number(/^confirmed (\d+)/m.exec(client.log())?.[1]),
  });
  return { events, eventsPerSecond, cpuMicrosPerEvent };
}

/** The rate to Kafka, while as many other aggregates wait for an HTTP sink that is down or slow. */
export async function drainBeside(
  bench: Bench<PostgresServer>,
  dataset: Dataset,
  trouble: 'down' | 'slow',
): Promise<Figures> {
  await using database = await copyOf(bench, dataset);
  await database.client.query(`INSERT INTO outbox_event (aggregate_id, event_type, payload)
    SELECT md5(aggregate_id)::uuid::text, 'troubled', payload FROM outbox_event`);
  await database.client.query('VACUUM ANALYZE');
  await database.client.query('CHECKPOINT');
  await using kafka = await createTopic(bench);
  await using other = await serveHttp((request, response) => {
    request.resume();
    setTimeout(() => response.end(), slowAnswerMs);
  });
  // It lets the first probe in, without which the relay would never be ready.
  if (trouble === 'down') other.server.once('connection', () => other.server.close());
  const spec = {
    sinks: [
      { name: 'events', kafka: { brokers: bench.brokers } },
      { name: 'other', http: { url: other.url } },
    ],
    routing: { legacy: { sink: 'events', topic: kafka.name, rules: [{ eventType: 'troubled', sink: 'other' }] } },
  };
  await using stack = new AsyncDisposableStack();
  return await measureDrain(bench, {
    shape: shapeOf(bench, dataset),
    start: async () => [stack.use(await startRelay(bench, { databaseUrl: database.url, topic: kafka.name, spec }))],
    destination: kafka,
    claimed: () => database.count(healthy),
  });
}
