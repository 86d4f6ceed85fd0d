import type pg from 'pg';
import type { Writer } from '../database.ts';

/** The application's own outbox, for a run with `--capture`. It has Debezium's shape, with types that keep the checker's ids and bytes. */
export const applicationTable = `
  CREATE TABLE outbox (
    id varchar(36) PRIMARY KEY, aggregatetype varchar(255) NOT NULL, aggregateid varchar(255) NOT NULL,
    type varchar(255) NOT NULL, payload json, "timestamp" timestamptz NOT NULL);
  ALTER TABLE outbox OWNER TO relay;
  GRANT SELECT, INSERT, DELETE ON outbox TO app`;

const intoOutbox = `INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload, occurred_at)
  SELECT id, aggregate, type, payload, $2`;
const intoOwnTable = "INSERT INTO outbox SELECT id, 'chaos', aggregate, type, payload::json, $2";

export const writerOn = (client: pg.Client, captured: boolean): Writer => ({
  query: (sql) => client.query(sql),
  end: () => client.end(),
  async raise(aggregates) {
    const { rows } = await client.query(
      `INSERT INTO witness.aggregate AS a SELECT id, count(*) FROM unnest($1::text[]) id GROUP BY id ORDER BY id
       ON CONFLICT (id) DO UPDATE SET version = a.version + excluded.version RETURNING id, version`,
      [aggregates],
    );
    return new Map(rows.map((row) => [row.id, row.version]));
  },
  async insert(transaction, occurredAt, events) {
    const columns = (['id', 'aggregate', 'type', 'payload'] as const).map((name) => events.map((event) => event[name]));
    await client.query(
      `WITH receipt AS (INSERT INTO witness.receipt VALUES ($1))
       ${captured ? intoOwnTable : intoOutbox}
       FROM unnest($3::text[], $4::text[], $5::text[], $6::text[]) WITH ORDINALITY AS e (id, aggregate, type, payload, n)
       ORDER BY n`,
      [transaction, occurredAt, ...columns],
    );
  },
  remove: async (ids) => void (await client.query('DELETE FROM outbox WHERE id = ANY ($1)', [ids])),
  isMistake: (error) => /^(22|23|42)/.test((error as pg.DatabaseError).code ?? ''),
});
