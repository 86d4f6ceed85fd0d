import type { Worker } from '../../support/debezium/worker.ts';
import type { Database, LogMark } from '../database.ts';
import type { Subject } from '../relay.ts';
import { cpuSeconds, peakRssMiB } from '../usage.ts';

const largerBatches = { 'max.batch.size': 8192, 'max.queue.size': 32_768 };

export const settings = {
  shipped: {},
  batches: largerBatches,
  tuned: {
    ...largerBatches,
    'poll.interval.ms': 5,
    'extended.headers.enabled': false,
    'producer.override.batch.size': 524_288,
  },
};

export type Setting = keyof typeof settings;

/** The relay's headers. The router sends the event id itself, as `id`. */
const headers = [
  'event_type:header:event-type',
  'aggregate_id:header:aggregate-id',
  'occurred_at:header:occurred-at',
  'idempotency_key:header:idempotency-key',
  'correlation_id:header:x-correlation-id',
];

const router = {
  transforms: 'outbox,contentType',
  'transforms.outbox.type': 'io.debezium.transforms.outbox.EventRouter',
  'transforms.outbox.table.field.event.id': 'event_id',
  'transforms.outbox.table.field.event.key': 'aggregate_id',
  'transforms.outbox.table.field.event.payload': 'payload',
  'transforms.outbox.table.fields.additional.placement': headers.join(','),
  'transforms.outbox.route.by.field': 'event_type',
  'transforms.contentType.type': 'org.apache.kafka.connect.transforms.InsertHeader',
  'transforms.contentType.header': 'content-type',
  'transforms.contentType.value.literal': 'application/json',
};

/** Streams the outbox to `topic`, from a place in the log, as after an outage. */
export async function startConnector(
  worker: Worker,
  { setting, database, mark, topic }: { setting: Setting; database: Database; mark: LogMark; topic: string },
): Promise<Subject> {
  const url = new URL(database.url);
  const { name, offset } = mark;
  const path = `/connectors/${name}`;
  const cpuBefore = cpuSeconds(worker.pid);
  const config = {
    'database.hostname': url.hostname,
    'database.port': url.port,
    'database.user': url.username,
    'database.password': url.password,
    'topic.prefix': name,
    ...mark.settings,
    ...router,
    'transforms.outbox.route.topic.replacement': topic,
    ...settings[setting],
  };
  // Only a stopped connector can be given an offset.
  await worker.request('POST', '/connectors', { name, config, initial_state: offset ? 'STOPPED' : 'RUNNING' });
  if (offset) {
    await worker.request('PATCH', `${path}/offsets`, { offsets: [{ partition: { server: name }, offset }] });
    await worker.request('PUT', `${path}/resume`);
  }

  let stopping: Promise<void> | undefined;
  const stop = () => {
    stopping ??= worker.request('DELETE', path).then(() => mark.release?.());
    return stopping;
  };
  return {
    cpuSeconds: () => cpuSeconds(worker.pid) - cpuBefore,
    peakRssMiB: () => peakRssMiB(worker.pid),
    async check() {
      const status = await worker.request('GET', `${path}/status`);
      if (status.includes('"FAILED"')) throw new Error(`Debezium failed: ${status.slice(0, 4000)}`);
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
