import type { Connection, QueryError } from 'mysql2/promise';
import type { Row, Writer } from '../database.ts';

/** The application's own outbox, for a run with `--capture`. It has Debezium's shape, with types that keep the checker's ids and bytes. */
export const applicationTable = `
  CREATE TABLE outbox (
    id VARCHAR(36) PRIMARY KEY, aggregatetype VARCHAR(255) NOT NULL, aggregateid VARCHAR(255) NOT NULL,
    type VARCHAR(255) NOT NULL, payload LONGTEXT, timestamp DATETIME(6) NOT NULL);
  GRANT SELECT, INSERT, DELETE ON outbox TO app`;

const intoOutbox = 'outbox_event (event_id, aggregate_id, event_type, payload, occurred_at)';

export const writerOn = (connection: Connection, captured: boolean): Writer => ({
  query: (sql) => connection.query(sql),
  end: async () => connection.destroy(),
  async raise(aggregates) {
    const ids = [...new Set(aggregates)].sort();
    const [[, rows]] = await connection.query<Row[]>(
      `INSERT INTO witness.aggregate VALUES ? AS more ON DUPLICATE KEY UPDATE version = aggregate.version + more.version;
       SELECT id, version FROM witness.aggregate WHERE id IN (?)`,
      [ids.map((id) => [id, aggregates.filter((other) => other === id).length]), ids],
    );
    return new Map(rows.map((row: Row) => [row.id, row.version]));
  },
  async insert(transaction, occurredAt, events) {
    const rows = events.map(({ id, aggregate, type, payload }) => [
      ...(captured ? [id, 'chaos'] : [id]),
      ...[aggregate, type, payload, occurredAt.replace('Z', '')],
    ]);
    await connection.query(
      `INSERT INTO witness.receipt VALUES (?); INSERT INTO ${captured ? 'outbox' : intoOutbox} VALUES ?`,
      [transaction, rows],
    );
  },
  remove: async (ids) => void (await connection.query('DELETE FROM outbox WHERE id IN (?)', [ids])),
  isMistake: (error) => /^(01|2[123]|4[25])/.test((error as QueryError).sqlState ?? ''),
});
