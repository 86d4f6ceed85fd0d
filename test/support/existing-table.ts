import { setTimeout as sleep } from 'node:timers/promises';
import { migrate } from '../../src/stores/postgres/migrate/apply.ts';
import { namesOf } from '../../src/stores/postgres/names.ts';

const legacyColumns = {
  event_id: 'varchar(64) PRIMARY KEY',
  aggregate_id: 'varchar(200) NOT NULL',
  event_type: 'varchar(200) NOT NULL',
  payload: 'text NOT NULL',
  occurred_at: 'timestamptz NOT NULL',
  status: 'varchar(12) NOT NULL',
  attempt_count: 'integer NOT NULL',
  next_attempt_at: 'timestamptz NOT NULL',
  correlation_id: 'varchar(64) NOT NULL',
  idempotency_key: 'varchar(128) NOT NULL',
};

export const canonicalColumns = {
  ...Object.fromEntries(
    `contract_id logical_destination tenant_scope aggregate_type partition_key content_type schema_set_hash envelope_sha256
     envelope_schema_hash payload_schema_hash contract_catalog_revision destination_binding_revision`
      .split(/\s+/)
      .map((name) => [name, 'varchar(128)']),
  ),
  envelope_version: 'integer',
  payload_version: 'smallint',
  aggregate_sequence: 'bigint',
  event_index: 'integer',
  envelope_bytes: 'bytea',
};

/** An application's own outbox, with no defaults. `columns` changes or adds some, and `null` leaves one out. */
export function existingTable(columns = {}, { kind = 'TABLE', suffix = '', name = 'outbox_event' } = {}) {
  const list = Object.entries({ ...legacyColumns, ...columns }).filter(([, type]) => type !== null);
  return `CREATE ${kind} ${name} (${list.map((column) => column.join(' '))}) ${suffix};`;
}

/** Rows `from` to `to`, as that application writes them. Each value is SQL, in which `n` is the row's number. */
export function insertRows(from: number, to: number, values = {}, table = 'outbox_event') {
  const row = {
    event_id: "'e' || n",
    aggregate_id: "'a' || n % 10",
    event_type: "'order.placed'",
    payload: "json_build_object('n', n)",
    occurred_at: "'2024-01-01Z'::timestamptz + n * interval '1 second'",
    status: "'PENDING'",
    attempt_count: '0',
    next_attempt_at: "'2024-01-01Z'",
    correlation_id: "'c' || n",
    idempotency_key: "'k' || n",
    ...values,
  };
  return `INSERT INTO ${table} (${Object.keys(row)}) SELECT ${Object.values(row)} FROM generate_series(${from}, ${to}) n;`;
}

/** The kind of poller that the relay replaces. It holds its rows' locks while it "publishes". Resolves to their ids. */
export async function pollOnce(client, limit = 20): Promise<string[]> {
  await client.query('BEGIN');
  const { rows } = await client.query(
    `SELECT event_id FROM outbox_event e
     WHERE status IN ('PENDING', 'FAILED') AND next_attempt_at <= now() AND NOT EXISTS (
       SELECT FROM outbox_event p WHERE p.aggregate_id = e.aggregate_id AND p.occurred_at < e.occurred_at AND p.status <> 'PUBLISHED')
     ORDER BY occurred_at LIMIT $1 FOR UPDATE SKIP LOCKED`,
    [limit],
  );
  const ids = rows.map((row) => row.event_id);
  await sleep(20);
  await client.query(
    "UPDATE outbox_event SET status = 'PUBLISHED', attempt_count = attempt_count + 1 WHERE event_id = ANY ($1)",
    [ids],
  );
  await client.query('COMMIT');
  return ids;
}

/** Migrates in this process, which is much quicker than the command. */
export async function migrateHere(db, { schema = 'public', table = 'outbox_event', ...options } = {}) {
  return migrate(await db.connect(), { names: namesOf({ schema, table }), ordering: 'Insertion', ...options });
}

/** Everything in the database that a migration could change, and the files of its tables and indexes. */
export async function catalogOf(db) {
  const ours = "c.relnamespace = 'public'::regnamespace";
  return {
    relations: await db.query(
      `SELECT relname, relfilenode, relacl::text, reloptions FROM pg_class c WHERE ${ours} ORDER BY 1`,
    ),
    columns: await db.query(
      `SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, atthasdef
       FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE ${ours} AND attnum > 0 ORDER BY 1, 2`,
    ),
    constraints: await db.query(
      `SELECT conname, convalidated FROM pg_constraint WHERE connamespace = 'public'::regnamespace ORDER BY 1`,
    ),
  };
}

/** Repeats `step` until the function that it returns is called, which resolves once the last step has ended. */
export function keepDoing(step: (count: number) => Promise<unknown>) {
  let going = true;
  const running = (async () => {
    for (let count = 0; going; count++) await step(count);
  })();
  running.catch(() => {});
  return () => {
    going = false;
    return running;
  };
}
