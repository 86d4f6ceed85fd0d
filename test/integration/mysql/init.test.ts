import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { initForConnector, runInit, scratchFile } from '../../support/init.ts';
import { readTopic } from '../../support/kcat.ts';
import { createMysqlDatabase, createMysqlOutbox, sharedMysql } from '../../support/mysql/outbox.ts';
import { cli, startRelay, uniqueName } from '../../support/outbox.ts';
import { kafkaBrokers } from '../../support/servers.ts';
import { repositoryRoot } from '../../support/tools.ts';
import { until } from '../../support/until.ts';

const brokers = ['k:9092'];

/** `rows` follows `INSERT INTO outbox`. */
async function createTable(columns: string, rows = '') {
  const db = await createMysqlDatabase();
  await db.query(`CREATE TABLE outbox (${columns}) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci`);
  if (rows) await db.query(`INSERT INTO outbox ${rows}`);
  return db;
}

const initFor = async (columns: string, rows = '') => runInit({ brokers }, (await createTable(columns, rows)).url);

const recordsOf = (topic: string, count: number) =>
  until(`${count} records are on Kafka`, async () => {
    const found = await readTopic(topic).catch(() => []);
    return found.length >= count && found;
  });

describe('a table', () => {
  test("is captured in the URL's database, whatever other databases hold", async () => {
    const other = await createTable('payload text');
    const { spec, metadata } = await initFor(
      `id binary(16) PRIMARY KEY, aggregate_id binary(16), \`type\` enum('a', 'it''s'), body blob, meta json,
      stamp datetime(6) DEFAULT CURRENT_TIMESTAMP(6)`,
    );
    expect(metadata.name).toBe('outbox');
    expect(spec.database).toMatchObject({ schema: 'public', table: 'outbox_relay_outbox' });
    expect(spec.capture).toMatchObject({
      ...{ schema: 'public', table: 'outbox', eventId: '{id}', aggregateId: '{aggregate_id}', eventType: '{type}' },
      ...{ payload: 'body', occurredAt: 'stamp', backfill: { all: true, orderBy: ['stamp'] } },
    });

    const { url } = await createMysqlDatabase();
    await expect(runInit({ brokers }, url)).rejects.toThrow('no table in the database looks like an outbox');
    for (const flags of [{ table: `${other.name}.outbox` }, { schema: other.name }]) {
      const { spec } = await runInit({ brokers, ...flags }, url);
      expect([spec.database.schema, spec.capture.schema]).toEqual(['public', other.name]);
    }
    await expect(runInit({ brokers }, new URL('/', sharedMysql()).href)).rejects.toThrow(/names no database/);
  });

  test("of the contract's shape is captured too", async () => {
    const { spec } = await initFor(`event_id varchar(96) PRIMARY KEY, aggregate_id text, event_type text, payload text,
      status varchar(20), occurred_at timestamp NULL, next_attempt_at timestamp NULL, attempt_count int,
      correlation_id text, idempotency_key text`);
    expect(spec.capture).toMatchObject({ table: 'outbox', eventId: '{event_id}' });
  });

  test.for([
    ['sent boolean', '(1), (0), (0)', { notIn: ['1'] }, 2],
    ["sent bit(1) DEFAULT b'0'", '(1), (1), (0)', { notIn: ['1'] }, 1],
    ['pending boolean', '(1), (0), (0)', { notIn: ['0'] }, 1],
    ['sent_at datetime', "(NULL), ('2026-01-01'), ('2026-01-02')", { isNull: true }, 1],
    ["status enum('NEW', 'SENT', 'FAILED')", "('NEW'), ('NEW'), ('FAILED')", { notIn: ['SENT'] }, 3],
    ['status varchar(9) CHARACTER SET latin1', "('sent'), ('SENT'), ('né')", { notIn: ['SENT', 'sent'] }, 1],
    ['status int DEFAULT 0', '(0), (5), (5)', { in: ['0'] }, 1],
  ])('with %s sends the rows that wait', async ([column, rows, condition, waiting]) => {
    const [name] = column.split(' ');
    const columns = `n bigint AUTO_INCREMENT PRIMARY KEY, payload text, ${column}`;
    const { spec, stderr } = await initFor(columns, `(${name}) VALUES ${rows}`);
    expect(spec.capture.backfill).toEqual({ where: [{ column: name, ...condition }], orderBy: ['n'] });
    expect(stderr).toContain(`That sends ${waiting} of the 3 rows`);
  });

  test('is sampled where the user may read it, and no value is shown', async () => {
    const db = await createTable('payload json', `VALUES ('{"aggregateId": "MARKER"}')`);
    const seen = await runInit({ brokers }, (await db.createUser('SELECT ON outbox')).url);
    expect(seen.spec.capture.aggregateId).toBe('{payload.aggregateId}');
    expect(seen.stdout + seen.stderr).not.toContain('MARKER');
    const unseen = await runInit({ brokers }, (await db.createUser('INSERT ON outbox')).url);
    expect(unseen.stderr).toContain('could not be counted');
  });

  test('that is ours already is used in place', async () => {
    const { spec } = await runInit({ brokers }, (await createMysqlOutbox()).url);
    expect([spec.database.schema, spec.database.table, spec.capture]).toEqual(['public', 'outbox_event', undefined]);
  });
});

describe('a connector', () => {
  const router = 'id char(36) PRIMARY KEY, aggregatetype varchar(99) NOT NULL, type varchar(99)';
  const connector = (db, settings = {}) => ({
    'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
    'database.include.list': db.name,
    'table.include.list': '.*\\.outbox',
    ...settings,
  });

  test("takes its own database's table, with the types of its columns", async () => {
    await createTable(`${router}, aggregateid text, payload text`);
    const db = await createTable(`${router}, aggregateid int unsigned NOT NULL, payload varchar(9) DEFAULT 'it''s'`);
    const { resources, spec } = await initForConnector(connector(db), {}, db.url);
    expect(resources).toHaveLength(1);
    expect([spec.database.schema, spec.capture.schema]).toEqual(['public', 'public']);
    expect(spec.routing.legacy.connect).toMatchObject({
      keySchema: { type: 'int64', optional: false },
      valueSchema: { type: 'string', optional: true, default: "it's" },
    });
  });

  test('is told that a binary key is not sent as Debezium sends it', async () => {
    const db = await createTable(`${router}, aggregateid binary(16), payload text`);
    const { unhonoured } = await initForConnector(connector(db), {}, db.url);
    expect(unhonoured).toContain('transforms.outbox.table.field.event.key');
  });
});

test('init, migrate and run take a table to Kafka with no edit, and init then prints the same', async () => {
  const topic = uniqueName('topic');
  const db = await createTable(
    'id serial, aggregate_id int, event_type text, payload text, published bit(1) DEFAULT 0',
    "(aggregate_id, event_type, payload, published) VALUES (7, 't', '1', 1), (7, 't', '2', 0)",
  );
  const flags = { brokers: kafkaBrokers, topic };
  const { stdout, spec } = await runInit(flags, db.url);
  const [file, env] = [['-f', scratchFile(stdout)], { DATABASE_URL: db.url }];
  expect(await cli(['migrate', ...file], { env })).toMatchObject({ code: 0, stderr: '' });
  const relay = await startRelay(file, { env });
  onTestFinished(async () => void (await relay.stop('SIGKILL')));
  await db.query("INSERT INTO outbox (aggregate_id, event_type, payload) VALUES (7, 't', '3')");
  expect((await recordsOf(topic, 2)).map(({ key, value }) => `${key} ${value}`)).toEqual(['7 2', '7 3']);
  expect((await runInit(flags, db.url)).spec).toEqual(spec);
});

test('the example of a capture works on the table that it describes', async () => {
  const example = readFileSync(`${repositoryRoot}examples/mysql-capture.yaml`, 'utf8');
  const { capture, database } = parse(example).spec;
  const outbox = await createMysqlOutbox({ capture, database: { table: database.table } }, { migrate: false });
  await outbox.query(/CREATE TABLE.*?;/s.exec(example)[0].replaceAll('#', ''));
  const insert = "INSERT INTO outbox VALUES (?, 'order-1', 'paid', '{}', UTC_TIMESTAMP(), ?)";
  await outbox.query(insert, [1, new Date()]);
  await outbox.query(insert, [2, null]);
  expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0, stderr: '' });
  await outbox.query(insert, [3, null]);
  const copies = await outbox.query(`SELECT captured_id FROM ${outbox.table} ORDER BY relay_seq`);
  expect(copies).toEqual([{ captured_id: '2' }, { captured_id: '3' }]);

  const runbook = readFileSync(`${repositoryRoot}docs/runbooks/outbox-capture-gap.md`, 'utf8');
  const [, findMissed] = /```mysql\n(.*?)```/s.exec(runbook);
  const results = await outbox.query(
    `${findMissed.replace(/'2026.*?'/, "'2000-01-01 00:00:00'")} SELECT id FROM missed`,
  );
  expect(results.at(-1)).toEqual([{ id: 1 }]);
});
