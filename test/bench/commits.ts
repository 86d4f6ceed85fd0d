// What a capture adds to the application's commit. The client is pgbench, since Node's own cost would hide part of it.
import { writeFileSync } from 'node:fs';
import pg from 'pg';
import { runProcess } from '../support/private-servers.ts';
import { toolFolder } from '../support/tools.ts';
import type { Bench, Figures } from './bench.ts';
import { applicationTable, routedCapture } from './capture.ts';
import type { Dataset } from './datasets.ts';
import { eventBytes, payloadSql } from './events.ts';
import { copyOf } from './postgres/database.ts';
import type { PostgresServer } from './postgres/server.ts';
import { migrate } from './relay.ts';

const clients = 4;
const commitsOfEach = 3000;

/** One-row commits into the application's table, as fast as they go, with or without a capture and with no relay. */
export async function measureCommits(bench: Bench<PostgresServer>, dataset: Dataset): Promise<Figures> {
  await using database = await copyOf(bench, dataset);
  const { client, url } = database;
  if (dataset.captured) await migrate(bench, url, routedCapture);
  else await client.query(applicationTable);
  const [{ payload }] = (await client.query(`SELECT ${payloadSql('1', 'gen_random_uuid()', eventBytes)} AS payload`))
    .rows;
  const script = `${bench.folder}/${bench.uniqueName('commit')}.sql`;
  writeFileSync(
    script,
    `INSERT INTO outbox VALUES (gen_random_uuid(), 'order', gen_random_uuid(), 'order.placed', ${pg.escapeLiteral(payload.replaceAll(':', ': '))});`,
  );

  const each = bench.scaled(commitsOfEach);
  const events = clients * each;
  const pgbench = `${toolFolder('postgres')}/pgbench`;
  const readDatabase = await bench.server.meter();
  const output = await runProcess(pgbench, [
    '-n',
    '-M',
    'extended',
    '-c',
    `${clients}`,
    '-t',
    `${each}`,
    '-f',
    script,
    url,
  ]);
  const { cpuSeconds, walBytes } = await readDatabase();

  const rate = Number(/^tps = ([\d.]+) \(without initial connection time\)/m.exec(output)?.[1]);
  if (!(rate > 0)) throw new Error(`pgbench gave no rate:\n${output}`);
  const [{ rows }] = (await client.query('SELECT count(*)::int AS rows FROM outbox')).rows;
  const copies = await database.count("status = 'PENDING'");
  if (rows !== events || copies !== (dataset.captured ? events : 0)) {
    throw new Error(`${events} commits left ${rows} rows and ${copies} copies`);
  }
  return {
    events,
    commitMs: (clients * 1000) / rate,
    databaseCpuMicrosPerEvent: (cpuSeconds * 1e6) / events,
    walBytesPerEvent: walBytes / events,
  };
}
