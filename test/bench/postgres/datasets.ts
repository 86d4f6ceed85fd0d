import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type pg from 'pg';
import type { Bench } from '../bench.ts';
import { applicationTable } from '../capture.ts';
import { type Dataset, rowsPerTransaction, shapeOf, specOf } from '../datasets.ts';
import { aggregateIdSql, eventBytes, payloadSql, type Shape } from '../events.ts';
import { migrate, schemaOf } from '../relay.ts';
import { connect } from './connect.ts';
import type { PostgresServer } from './server.ts';

/** Inserts `count` rows. `columns` are SQL expressions of `i`, the row's number. */
async function insert(client: pg.Client, count: number, columns: Record<string, string>): Promise<void> {
  await insertInto('outbox_event', client, count, { event_type: "'order.placed'", ...columns });
}

async function insertInto(table: string, client: pg.Client, count: number, all: Record<string, string>): Promise<void> {
  const text = `INSERT INTO ${table} (${Object.keys(all)})
    SELECT ${Object.values(all)} FROM generate_series($1::bigint, $2::bigint) i`;
  await client.query('SET synchronous_commit = off');
  for (let first = 0; first < count; first += rowsPerTransaction) {
    const end = Math.min(first + rowsPerTransaction, count);
    if (end === count) await client.query('RESET synchronous_commit');
    await client.query(text, [first, end - 1]);
  }
  // A VACUUM that runs before the commits and their statistics are flushed leaves autovacuum work for a later trial.
  await client.query('RESET synchronous_commit; SELECT pg_stat_force_next_flush()');
}

/** `occurred_at` is distinct and in insertion order, which the reference query needs. */
function eventColumns(n: string, aggregateIndex: string, bytes: number) {
  const aggregate = aggregateIdSql(aggregateIndex);
  const occurredAt = `now() + (i % ${rowsPerTransaction}) * interval '1 microsecond'`;
  return { aggregate_id: aggregate, payload: payloadSql(n, aggregate, bytes), occurred_at: occurredAt };
}

export function insertEvents(client: pg.Client, shape: Shape, columns = {}): Promise<void> {
  return insert(client, shape.events, { ...eventColumns('i', `i % ${shape.aggregates}`, shape.bytes), ...columns });
}

export function insertCaptured(client: pg.Client, shape: Shape): Promise<void> {
  const { aggregate_id, payload } = eventColumns('i', `i % ${shape.aggregates}`, shape.bytes);
  return insertInto('outbox', client, shape.events, {
    ...{ id: 'gen_random_uuid()', aggregatetype: "'order'", aggregateid: aggregate_id },
    ...{ type: "'order.placed'", payload: `(${payload})::jsonb` },
  });
}

/** Rows that must not be published have negative numbers, which the check refuses. */
async function insertOthers(bench: Bench, client: pg.Client, { blocked, retained, hostile }: Dataset): Promise<void> {
  if (retained) {
    const count = bench.scaled(retained);
    const at = `now() - interval '14 days' * (1 - i::float / ${count})`;
    await insert(client, count, {
      ...eventColumns('(-1 - i)', '-1 - i', eventBytes),
      ...{ occurred_at: at, inserted_at: at, next_attempt_at: at, published_at: at },
      ...{ status: "'PUBLISHED'", attempt_count: '1' },
    });
  }
  if (hostile) {
    const payloads = [
      `'"' || repeat('x', 100000000) || '"'`,
      "repeat('[', 8000000)",
      `'[' || repeat('{},', 2600000) || '{}]'`,
    ];
    for (const payload of payloads) await insert(client, 3, { aggregate_id: 'gen_random_uuid()', payload });
  }
  if (blocked) {
    const aggregates = bench.scaled(blocked.aggregates);
    await insert(client, aggregates + bench.scaled(blocked.waiting), {
      ...eventColumns('(-1 - i)', `-1 - i % ${aggregates}`, eventBytes),
      status: `CASE WHEN i < ${aggregates} THEN 'DEAD' ELSE 'PENDING' END`,
    });
  }
}

async function fill(bench: Bench<PostgresServer>, url: string, dataset: Dataset): Promise<void> {
  await using client = await connect(url);
  if (dataset.captured) await client.query(applicationTable);
  await migrate(bench, url, specOf(dataset));
  await insertOthers(bench, client, dataset);
  if (dataset.stale) {
    await client.query('ALTER TABLE outbox_event SET (autovacuum_enabled = false)');
    await client.query('VACUUM ANALYZE');
  }
  if (dataset.captured) await insertCaptured(client, shapeOf(bench, dataset));
  else await insertEvents(client, shapeOf(bench, dataset), dataset.hostile ? { event_type: "'type-' || i" } : {});
  if (!dataset.stale) await client.query('VACUUM ANALYZE');
}

const digest = (...parts: unknown[]) => hash('sha256', JSON.stringify(parts)).slice(0, 16);
const seedingCode = ['./datasets.ts', '../datasets.ts', '../events.ts', '../capture.ts'].map((file) =>
  readFileSync(new URL(file, import.meta.url), 'utf8'),
);
/** A template's rows age, which changes how many of them the reaper takes. */
const today = new Date().toISOString().slice(0, 10);

/** Gives the name of a template database with the dataset. All that shapes it is in that name, so runs can share it. */
export async function seed(bench: Bench<PostgresServer>, dataset: Dataset): Promise<string> {
  const schema = await schemaOf(bench, specOf(dataset));
  const name = `seed_${digest(dataset, bench.scale)}_${digest(schema, seedingCode, bench.server.version, today)}`;
  return bench.shared(name, async () => {
    await using server = await connect(bench.server.urlOf('postgres'));
    if ((await server.query('SELECT FROM pg_database WHERE datname = $1', [name])).rowCount === 0) {
      // It gets its name last, so that an interrupted seeding is never taken for a finished one.
      const draft = bench.uniqueName('draft');
      await server.query(`CREATE DATABASE ${draft}`);
      await fill(bench, bench.server.urlOf(draft), dataset);
      await server.query(`ALTER DATABASE ${draft} RENAME TO ${name}`);
    }
    await server.query(`COMMENT ON DATABASE ${name} IS '${new Date().toISOString()}'`);
    return name;
  });
}
