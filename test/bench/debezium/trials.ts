import { startWorker, type Worker } from '../../support/debezium/worker.ts';
import type { Bench, Figures } from '../bench.ts';
import { copyOf, type Database, type Dataset, insertEvents, shapeOf } from '../datasets.ts';
import { measureDrain } from '../drain.ts';
import { measureSteady } from '../steady.ts';
import { createTopic } from '../topic.ts';
import { publication, type Setting, startConnector } from './connector.ts';

const empty: Dataset = { events: 0 };
const warmUp: Dataset = { events: 150_000 };

/** Debezium has no use for the relay's indexes, so it is not charged for them. */
async function openSlot(bench: Bench, database: Database): Promise<string> {
  const slot = bench.uniqueName('slot');
  await database.makePlain();
  await database.client.query(`CREATE PUBLICATION ${publication} FOR TABLE outbox_event`);
  await database.client.query("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", [slot]);
  return slot;
}

async function drain(bench: Bench, worker: Worker, setting: Setting, dataset: Dataset): Promise<Figures> {
  await using database = await copyOf(bench, empty);
  await using topic = await createTopic(bench);
  await using stack = new AsyncDisposableStack();
  const slot = await openSlot(bench, database);
  const shape = shapeOf(bench, dataset);
  await insertEvents(database.client, shape);
  // So that autovacuum and the checkpointer have nothing left to do while the clock runs, as in the relay's trials.
  await database.client.query('VACUUM ANALYZE outbox_event');
  await database.client.query('CHECKPOINT');
  const start = async () => [
    stack.use(await startConnector(bench, worker, { setting, database, slot, topic: topic.name })),
  ];
  return await measureDrain(bench, { shape, start, destination: topic });
}

/** Each setting has a JVM of its own, so that its peak memory is its own. */
function warmWorker(bench: Bench, setting: Setting): Promise<Worker> {
  return bench.shared(`worker ${setting}`, async () => {
    const worker = await startWorker(bench.brokers, `${bench.folder}/${bench.uniqueName('worker')}`);
    bench.atEnd(worker.stop);
    await drain(bench, worker, setting, warmUp);
    return worker;
  });
}

export async function drainDebezium(bench: Bench, dataset: Dataset, setting: Setting): Promise<Figures> {
  return drain(bench, await warmWorker(bench, setting), setting, dataset);
}

export async function steadyDebezium(bench: Bench, dataset: Dataset, setting: Setting): Promise<Figures> {
  const worker = await warmWorker(bench, setting);
  await using database = await copyOf(bench, dataset);
  await using topic = await createTopic(bench);
  const slot = await openSlot(bench, database);
  await using subject = await startConnector(bench, worker, { setting, database, slot, topic: topic.name });
  return await measureSteady(bench, database, { subject, topic });
}
