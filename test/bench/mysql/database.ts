import type { Bench } from '../bench.ts';
import type { Database } from '../database.ts';
import type { Dataset } from '../datasets.ts';
import { aggregateId, payloadOf } from '../events.ts';
import { type Client, connect } from './connect.ts';
import { copyTablespace, createDatabase, insertEvents, seed } from './datasets.ts';
import type { MysqlServer } from './server.ts';

const insert = "INSERT INTO outbox_event (aggregate_id, event_type, payload) VALUES (?, 'order.placed', ?)";
const bareChanges = [
  "status = 'IN_FLIGHT', next_attempt_at = UTC_TIMESTAMP(6) + INTERVAL 60 SECOND",
  "status = 'PUBLISHED', attempt_count = attempt_count + 1, published_at = UTC_TIMESTAMP(6)",
];
const ofOutbox = "table_schema = DATABASE() AND table_name = 'outbox_event'";

const secondaryIndexes = (client: Client): Promise<string[]> =>
  client.column(
    `SELECT DISTINCT index_name FROM information_schema.statistics WHERE ${ofOutbox} AND index_name <> 'PRIMARY'`,
  );

/** Writes out the table's dirty pages. */
const flush = (client: Client) => client.query('FLUSH TABLES outbox_event FOR EXPORT; UNLOCK TABLES');

async function importTable(client: Client, template: string, file: string): Promise<void> {
  await client.query('ALTER TABLE outbox_event DISCARD TABLESPACE');
  await copyTablespace(template, file);
  await client.query('ALTER TABLE outbox_event IMPORT TABLESPACE; ANALYZE TABLE outbox_event');
  // InnoDB reads past the kernel's cache, where PostgreSQL finds its copy. So the table is read into the buffer pool.
  for (const index of ['PRIMARY', ...(await secondaryIndexes(client))]) {
    await client.query(`SELECT SUM(relay_seq) FROM outbox_event FORCE INDEX (${index})`);
  }
  await flush(client);
}

export async function copyOf(bench: Bench<MysqlServer>, dataset: Dataset): Promise<Database> {
  const { admin, urlOf, fileOf } = bench.server;
  const name = await createDatabase(bench);
  const url = urlOf(name);
  const client = await connect(url);
  if (dataset.events > 0 || dataset.blocked) await importTable(client, await seed(bench, dataset), fileOf(name));
  return {
    url,
    count: async (where) => (await client.column(`SELECT COUNT(*) FROM outbox_event WHERE ${where}`))[0],
    now: async () => (await client.column('SELECT UTC_TIMESTAMP(6)'))[0],
    payloads: async (count) => Array.from({ length: count }, (_, n) => payloadOf(n, aggregateId(n))),
    async openWriter() {
      const writer = await connect(url);
      return { insert: (...values) => writer.execute(insert, values), close: () => writer.end() };
    },
    async addBacklog(shape) {
      await insertEvents(client, shape);
      await flush(client);
    },
    async bareUpdates() {
      await client.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
      return {
        keys: await client.column('SELECT relay_seq FROM outbox_event ORDER BY relay_seq'),
        async publish(keys) {
          for (const change of bareChanges) {
            await client.query(`UPDATE outbox_event FORCE INDEX (PRIMARY) SET ${change} WHERE relay_seq IN (${keys})`);
          }
        },
      };
    },
    async makePlain() {
      const generated = await client.column(
        `SELECT column_name FROM information_schema.columns WHERE ${ofOutbox} AND generation_expression <> ''`,
      );
      const parts = [...(await secondaryIndexes(client)).map((index) => `INDEX ${index}`), ...generated];
      await client.query(`ALTER TABLE outbox_event ${parts.map((part) => `DROP ${part}`)}, ALGORITHM = COPY`);
    },
    async markLog(mark) {
      const [[{ File, Position }]] = await client.query('SHOW BINARY LOG STATUS');
      const settings = {
        'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
        'database.server.id': 1,
        'database.include.list': name,
        'table.include.list': `${name}.outbox_event`,
        // This reads the table's definition and no rows, and then streams from the offset.
        'snapshot.mode': 'recovery',
        'schema.history.internal': 'io.debezium.relational.history.MemorySchemaHistory',
        'schema.history.internal.store.only.captured.tables.ddl': true,
        'include.schema.changes': false,
      };
      return { name: mark, settings, offset: { file: File, pos: Position } };
    },
    async [Symbol.asyncDispose]() {
      await client.end();
      await admin.query(`DROP DATABASE ${name}; RESET BINARY LOGS AND GTIDS`);
    },
  };
}
