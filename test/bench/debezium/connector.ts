import { setTimeout } from 'node:timers/promises';
import type { Worker } from '../../support/debezium/worker.ts';
import type { Bench } from '../bench.ts';
import type { Database } from '../datasets.ts';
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

export const publication = 'outbox';

/** Streams the outbox from an existing slot to `topic`. Stopping it drops the slot. */
export async function startConnector(
  bench: Bench,
  worker: Worker,
  { setting, database, slot, topic }: { setting: Setting; database: Database; slot: string; topic: string },
): Promise<Subject> {
  const url = new URL(database.url);
  const path = `/connectors/${slot}`;
  const cpuBefore = cpuSeconds(worker.pid);
  await worker.request('PUT', `${path}/config`, {
    'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
    'database.hostname': url.hostname,
    'database.port': url.port,
    'database.user': url.username,
    'database.password': url.password,
    'database.dbname': database.name,
    'topic.prefix': slot,
    'plugin.name': 'pgoutput',
    'slot.name': slot,
    'publication.name': publication,
    'table.include.list': 'public.outbox_event',
    // The backlog is in the WAL, as after an outage.
    'snapshot.mode': 'no_data',
    ...router,
    'transforms.outbox.route.topic.replacement': topic,
    ...settings[setting],
  });

  let stopping: Promise<void> | undefined;
  const stop = () => {
    stopping ??= worker.request('DELETE', path).then(() => dropSlot(bench, slot));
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

const objectInUse = '55006';

async function dropSlot(bench: Bench, slot: string): Promise<void> {
  for (let tries = 300; ; tries--) {
    try {
      await bench.admin.query('SELECT pg_drop_replication_slot($1)', [slot]);
      return;
    } catch (error) {
      // The WAL sender outlives the connector for a moment.
      if ((error as { code?: string }).code !== objectInUse || tries === 0) throw error;
      await setTimeout(100);
    }
  }
}
