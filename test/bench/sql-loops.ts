// The two baselines that are only SQL: one connection, batches of 1,000, no broker.
import type { Bench, Figures } from './bench.ts';
import { type Arrival, arrivalOf, checkArrivals, rateOf } from './check.ts';
import { type Dataset, shapeOf } from './datasets.ts';
import { copyOf, inFlight, settle } from './postgres/database.ts';
import type { PostgresServer } from './postgres/server.ts';

const batchSize = 1000;

/** The two writes that each event needs, with nothing to search for or read: the keys are known beforehand. */
export async function ceiling(bench: Bench, dataset: Dataset): Promise<Figures> {
  await using database = await bench.server.copyOf(bench, dataset);
  const { keys, publish } = await database.bareUpdates();
  const readDatabase = await bench.server.meter();
  const times: { at: number }[] = [];
  for (let first = 0; first < keys.length; first += batchSize) {
    const batch = keys.slice(first, first + batchSize);
    await publish(batch);
    times.push(...Array(batch.length).fill({ at: performance.now() }));
  }
  const { cpuSeconds, walBytes } = await readDatabase();
  const events = await database.count("status = 'PUBLISHED'");
  if (events !== keys.length) throw new Error(`the ceiling marked ${events} rows of ${keys.length}`);
  return {
    events,
    eventsPerSecond: rateOf(times),
    databaseCpuMicrosPerEvent: (cpuSeconds * 1e6) / events,
    walBytesPerEvent: walBytes / events,
  };
}

/** What a table made for this query would have, in place of the relay's. */
const referenceIndexes = `
  CREATE INDEX ON outbox_event (occurred_at) WHERE status IN ('PENDING', 'FAILED', 'IN_FLIGHT');
  CREATE INDEX ON outbox_event (aggregate_id, occurred_at) WHERE status <> 'PUBLISHED';
  CREATE INDEX ON outbox_event (occurred_at) WHERE status = 'PUBLISHED'`;

const referenceClaim = `
  UPDATE outbox_event SET ${inFlight} WHERE event_id = ANY(ARRAY(
    SELECT event_id FROM outbox_event candidate
    WHERE status IN ('PENDING', 'FAILED', 'IN_FLIGHT') AND next_attempt_at <= now() AND NOT EXISTS (
      SELECT FROM outbox_event earlier
      WHERE earlier.aggregate_id = candidate.aggregate_id
        AND earlier.occurred_at < candidate.occurred_at AND earlier.status <> 'PUBLISHED')
    ORDER BY occurred_at LIMIT ${batchSize} FOR UPDATE SKIP LOCKED))
  RETURNING event_id, aggregate_id, payload`;

const referenceSeconds = 3;
const queryCanceled = '57014';

/** The usual polling query, which takes the rows that have no earlier unpublished sibling. */
export async function reference(bench: Bench<PostgresServer>, dataset: Dataset): Promise<Figures> {
  await using database = await copyOf(bench, dataset);
  const { client } = database;
  const shape = shapeOf(bench, dataset);
  await database.makePlain();
  await client.query(referenceIndexes);
  await client.query(`SET jit = off; SET statement_timeout = '${referenceSeconds}s'`);
  const arrivals: Arrival[] = [];
  let credited = 0;
  const start = performance.now();
  try {
    while (arrivals.length < shape.events && performance.now() - start < referenceSeconds * 1000) {
      const { rows } = await client.query(referenceClaim);
      for (const row of rows) arrivals.push(arrivalOf(0, row.aggregate_id, row.payload));
      await client.query(settle, [rows.map((row) => row.event_id)]);
    }
  } catch (error) {
    if ((error as { code?: string }).code !== queryCanceled) throw error;
    // As if the claim had ended just then, so that the rate errs in the query's favour.
    credited = Math.min(batchSize, shape.aggregates);
  }
  const seconds = (performance.now() - start) / 1000;
  await client.query('RESET statement_timeout');
  checkArrivals(arrivals, shape, await database.count("status IN ('PUBLISHED', 'IN_FLIGHT')"));
  return { events: arrivals.length, eventsPerSecond: (arrivals.length + credited) / seconds };
}
