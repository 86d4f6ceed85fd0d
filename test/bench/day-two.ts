// Times the commands for the person on call on large tables, and checks in SQL what they did.
// Usage: npm run build && node test/bench/day-two.ts [CASE…]
// RETAINED sets the size of the `events` cases, and REPLAYED that of the `replay` cases, in multiples of 10,000.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { manifest } from '../support/manifest-cases.ts';
import { startPostgres } from '../support/private-postgres.ts';
import { runProcess, scratchFolder } from '../support/process.ts';
import { repositoryRoot } from '../support/tools.ts';
import { applicationTable, capture } from './capture.ts';
import { fillHistory, searchBesideDelivery } from './day-two-events.ts';
import { aggregateIdSql, eventBytes, payloadSql } from './events.ts';
import { connect as connectMysql } from './mysql/connect.ts';
import { startServer as startMysql } from './mysql/server.ts';
import { connect } from './postgres/connect.ts';
import { insertCaptured } from './postgres/datasets.ts';
import { postgresSettings } from './postgres/server.ts';

const retained = Number(process.env.RETAINED ?? 3_000_000);
const replayed = Number(process.env.REPLAYED ?? 1_000_000);
const cases = {
  dead: () => deadLetters(100_000, 100_000),
  'dead-one': () => deadLetters(100_000, 1),
  replay: () => replay(replayed, replayed / 10),
  'replay-many': () => replay(replayed, replayed),
  'replay-many-mysql': () => replayMysql(replayed),
  'replay-one': () => replay(replayed, 1),
  backfill: () => backfill(1_000_000),
  events: searchPostgres,
  'events-mysql': searchMysql,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(cases);
for (const name of chosen) assert(name in cases, `no case "${name}": choose from ${Object.keys(cases).join(', ')}`);

await using stack = new AsyncDisposableStack();
const folder = scratchFolder({
  'peak.cjs': `process.on('exit', () =>
    require('node:fs').writeFileSync(__dirname + '/peak', String(process.resourceUsage().maxRSS)));`,
  'backfill.json': JSON.stringify(manifest({ 'spec.capture': { ...capture, backfill: { all: true } } })),
});
stack.defer(folder.remove);
const postgres = await startPostgres({ settings: postgresSettings });
stack.defer(postgres.close);
const client = stack.use(await connect(postgres.url));

function command(url: string, args: string[], file = `${repositoryRoot}/examples/orders.yaml`): Promise<string> {
  const main = ['--require', `${folder.path}/peak.cjs`, `${repositoryRoot}/dist/main.js`];
  const env = { DATABASE_URL: url, OUTBOX_RELAY_FILE: file };
  return runProcess(process.execPath, [...main, ...args], { env });
}

async function measure(line: string, url = postgres.url, file?: string): Promise<string> {
  const start = performance.now();
  const output = await command(url, line.split(' '), file);
  const seconds = (performance.now() - start) / 1000;
  const peakMiB = Number(readFileSync(`${folder.path}/peak`, 'utf8')) / 1024;
  console.log(`  ${line.padEnd(40)} ${seconds.toFixed(1).padStart(6)} s ${peakMiB.toFixed(0).padStart(5)} MiB`);
  return output;
}

async function seed(events: number, aggregates: number, status: 'DEAD' | 'PUBLISHED'): Promise<void> {
  console.log(`${events} ${status} events of ${aggregates} aggregates`);
  await client.query('DROP TABLE IF EXISTS outbox_event');
  await command(postgres.url, ['migrate']);
  const aggregate = aggregateIdSql(`i % ${aggregates}`);
  const [column, value] = status === 'DEAD' ? ['last_error', "'AMBIGUOUS: HTTP 500'"] : ['published_at', 'now()'];
  await client.query(`INSERT INTO outbox_event (aggregate_id, event_type, payload, status, attempt_count, ${column})
    SELECT ${aggregate}, 'order.placed', ${payloadSql('i', aggregate, eventBytes)}, '${status}', 1, ${value}
    FROM generate_series(1, ${events}) i`);
  for (const sql of ['SELECT pg_stat_force_next_flush()', 'VACUUM ANALYZE', 'CHECKPOINT']) await client.query(sql);
}

async function assertQueued(events: number, replays: number): Promise<void> {
  const { rows } = await client.query(
    `SELECT count(*)::int AS events FROM outbox_event
     WHERE status = 'PENDING' AND attempt_count = 0 AND next_attempt_at <= now() AND coalesce(replay_count, 0) = $1`,
    [replays],
  );
  assert.deepEqual(rows, [{ events }]);
}

async function deadLetters(events: number, aggregates: number): Promise<void> {
  await seed(events, aggregates, 'DEAD');
  assert.match(await measure('dead list'), /The oldest 100 of/);
  const { deadLetters: listed } = JSON.parse(await measure('dead list --json'));
  const { rows } = await client.query(`SELECT event_id, count(*) OVER (
    PARTITION BY aggregate_id ORDER BY relay_seq DESC)::int - 1 AS behind FROM outbox_event ORDER BY relay_seq`);
  assert.deepEqual(
    listed.map(({ eventId, waitingBehind }) => ({ event_id: eventId, behind: waitingBehind })),
    rows,
  );
  await measure('dead retry --all --yes');
  await assertQueued(events, 0);
}

async function replay(events: number, aggregates: number): Promise<void> {
  await seed(events, aggregates, 'PUBLISHED');
  assert.equal(JSON.parse(await measure('replay --since 1d --yes --json')).events, events);
  await assertQueued(events, 1);
}

async function replayMysql(events: number): Promise<void> {
  console.log(`${events} PUBLISHED events of as many aggregates, on MySQL`);
  await using server = await startMysql();
  await server.admin.query('CREATE DATABASE bench');
  const url = server.urlOf('bench');
  await using writer = await connectMysql(url);
  await command(url, ['migrate']);
  await fillHistory({ name: 'MySQL', url, query: async (sql) => (await writer.query(sql))[0] }, events, 1);
  assert.equal(JSON.parse(await measure('replay --since 30d --yes --json', url)).events, events);
  const queued = await writer.column(`SELECT COUNT(*) FROM outbox_event
    WHERE status = 'PENDING' AND attempt_count = 0 AND next_attempt_at <= UTC_TIMESTAMP(6) AND replay_count = 1`);
  assert.deepEqual(queued, [events]);
}

async function backfill(rows: number): Promise<void> {
  console.log(`${rows} rows in an application's table`);
  await client.query('CREATE DATABASE application');
  const url = new URL('application', postgres.url).href;
  await using writer = await connect(url);
  await writer.query(applicationTable);
  await insertCaptured(writer, { events: rows, aggregates: rows, bytes: eventBytes });
  for (const sql of ['VACUUM ANALYZE', 'CHECKPOINT']) await writer.query(sql);
  await measure('migrate', url, `${folder.path}/backfill.json`);
  const copied = await writer.query("SELECT count(*)::int AS rows FROM outbox_event WHERE status = 'PENDING'");
  assert.deepEqual(copied.rows, [{ rows }]);
}

function searchPostgres(): Promise<void> {
  const query = async (sql: string) => (await client.query(sql)).rows;
  return searchBesideDelivery({ name: 'PostgreSQL', url: postgres.url, query }, retained);
}

async function searchMysql(): Promise<void> {
  await using server = await startMysql();
  await server.admin.query('CREATE DATABASE bench');
  const url = server.urlOf('bench');
  await using writer = await connectMysql(url);
  await searchBesideDelivery({ name: 'MySQL', url, query: async (sql) => (await writer.query(sql))[0] }, retained);
}

const { server_version } = (await client.query('SHOW server_version')).rows[0];
console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`);
console.log(`Node ${process.versions.node}, PostgreSQL ${server_version}`);
for (const name of chosen) await cases[name]();
