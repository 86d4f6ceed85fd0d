import { copyFile } from 'node:fs/promises';
import type { Bench } from '../bench.ts';
import { type Dataset, rowsPerTransaction, shapeOf } from '../datasets.ts';
import { aggregateId, payloadOf, type Shape } from '../events.ts';
import { migrate, schemaOf } from '../relay.ts';
import { type Client, connect } from './connect.ts';
import type { MysqlServer } from './server.ts';

/** Of the fields of a dataset, those that are written for MySQL. */
type MysqlDataset = Pick<Dataset, 'events' | 'aggregates' | 'blocked'>;

/** `rowOf` gives a row's number, the index of its aggregate and its status. */
async function insert(client: Client, count: number, rowOf: (i: number) => [number, number, string]): Promise<void> {
  let inserted: Promise<unknown> | undefined;
  for (let first = 0; first < count; first += rowsPerTransaction) {
    const rows = Array.from({ length: Math.min(rowsPerTransaction, count - first) }, (_, offset) => {
      const [n, index, status] = rowOf(first + offset);
      const aggregate = aggregateId(index);
      return `('${aggregate}', 'order.placed', '${payloadOf(n, aggregate)}', '${status}')`;
    });
    // The server writes one transaction while the next is made.
    await inserted;
    inserted = client.query(`INSERT INTO outbox_event (aggregate_id, event_type, payload, status) VALUES ${rows}`);
  }
  await inserted;
}

export const insertEvents = (client: Client, shape: Shape): Promise<void> =>
  insert(client, shape.events, (i) => [i, i % shape.aggregates, 'PENDING']);

/** Rows that must not be published have negative numbers, which the check refuses. */
async function insertBlocked(bench: Bench, client: Client, { blocked }: MysqlDataset): Promise<void> {
  if (!blocked) return;
  const aggregates = bench.scaled(blocked.aggregates);
  const count = aggregates + bench.scaled(blocked.waiting);
  await insert(client, count, (i) => [-1 - i, -1 - (i % aggregates), i < aggregates ? 'DEAD' : 'PENDING']);
}

/** A new database with an empty outbox. */
export async function createDatabase(bench: Bench<MysqlServer>): Promise<string> {
  const name = bench.uniqueName('trial');
  await bench.server.admin.query(`CREATE DATABASE ${name}`);
  await migrate(bench, bench.server.urlOf(name));
  return name;
}

export async function copyTablespace(from: string, to: string): Promise<void> {
  for (const extension of ['cfg', 'ibd']) await copyFile(`${from}.${extension}`, `${to}.${extension}`);
}

/** Seeds a dataset once, as an exported tablespace, and gives its path. Builds share it if they make the same table. */
export async function seed(bench: Bench<MysqlServer>, dataset: MysqlDataset): Promise<string> {
  return bench.shared(JSON.stringify([dataset, await schemaOf(bench)]), async () => {
    const name = await createDatabase(bench);
    await using client = await connect(bench.server.urlOf(name));
    await client.query('SET sql_log_bin = 0');
    await insertBlocked(bench, client, dataset);
    await insertEvents(client, shapeOf(bench, dataset));
    const template = `${bench.folder}/${bench.uniqueName('template')}`;
    await client.query('FLUSH TABLES outbox_event FOR EXPORT');
    await copyTablespace(bench.server.fileOf(name), template);
    await client.query(`UNLOCK TABLES; DROP DATABASE ${name}`);
    return template;
  });
}
