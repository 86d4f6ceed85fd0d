import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { initForConnector, routerConfig, runInit, scratchFile } from '../../support/init.ts';
import { readTopic } from '../../support/kcat.ts';
import { cli, createDatabase, createOutbox, startRelay, uniqueName } from '../../support/outbox.ts';
import { startPostgres } from '../../support/private-postgres.ts';
import { kafkaBrokers } from '../../support/servers.ts';
import { until } from '../../support/until.ts';
import { createRole } from '../capture/rig.ts';

const steps = [];
let db: Awaited<ReturnType<typeof createDatabase>>;
beforeAll(async () => {
  db = await createDatabase({ cleanUp: (step) => steps.push(step) });
});
afterAll(() => Promise.all(steps.map((step) => step())));

/** A table in a schema of its own. `rows` follows `INSERT INTO` it. */
async function createTable(columns: string, rows = '') {
  const schema = uniqueName('app');
  await db.query(`CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.outbox (${columns})`);
  if (rows) await db.query(`INSERT INTO ${schema}.outbox ${rows}`);
  return schema;
}

const initFor = async (columns: string, rows = '', flags = {}) =>
  runInit({ schema: await createTable(columns, rows), brokers: ['k:9092'], ...flags }, db.url);

const routerColumns =
  'id uuid PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text NOT NULL, type text, payload jsonb';
const contractColumns = `event_id text PRIMARY KEY, aggregate_id text, event_type text, payload text, status text,
  occurred_at timestamptz, next_attempt_at timestamptz, attempt_count int, correlation_id text, idempotency_key text`;

describe('the mapping', () => {
  test.each([
    [
      routerColumns,
      '',
      {
        aggregateId: '{aggregatetype}:{aggregateid}',
        topic: 'outbox.event.{aggregatetype}',
        key: '{aggregateid}',
        headers: { id: '{id}' },
      },
    ],
    [
      '"Id" uuid, "EntityId" int, "MessageType" text, "Content" text, "OccurredOnUtc" timestamp, "CorrelationId" uuid',
      '',
      {
        eventId: '{Id}',
        aggregateId: '{EntityId}',
        eventType: '{MessageType}',
        payload: 'Content',
        occurredAt: 'OccurredOnUtc',
        correlationId: '{CorrelationId}',
      },
    ],
    [
      'n bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, kafka_topic text, message_key text, message text, value bytea, kafka_headers json',
      '',
      {
        eventId: '{n}',
        topic: '{kafka_topic}',
        key: '{message_key}',
        payload: 'value',
        headersFrom: 'kafka_headers',
        backfill: { all: true, orderBy: ['n'] },
      },
    ],
    [
      'body text, meta json, created bigint',
      `VALUES ('{"streamId":1,"type":"private"}', '{"event-name":"private"}'), ('{"streamId":"private"}', '{"event-name":"b"}')`,
      { aggregateId: '{body.streamId}', eventType: '{meta.event-name}', occurredAt: 'created' },
    ],
    [
      'data text',
      `VALUES ('{"type":"private"}'), ('<private/>')`,
      { aggregateId: 'outbox', contentType: 'text/plain' },
    ],
  ])('of (%s) is guessed, and shows no value', async (columns, rows, capture) => {
    const { spec, stdout, stderr } = await initFor(columns, rows);
    expect(spec.capture).toMatchObject(capture);
    expect(stdout).toMatch(/# GUESS: .*\n +payload:/);
    expect(stdout + stderr).not.toContain('private');
  });

  test('takes no type from a column in which rows have none, since they would go DEAD', async () => {
    const rows = "VALUES (gen_random_uuid(), 'a', 'b', NULL)";
    expect((await initFor(routerColumns, rows)).spec.capture.eventType).toBeUndefined();
    expect((await initFor(routerColumns, rows.replace('NULL', "'t'"))).spec.capture.eventType).toBe('{type}');
  });

  test('takes no type from event_type either, which a capture would read by itself', async () => {
    const { spec } = await initFor('event_type text, payload json', 'VALUES (NULL)');
    expect(spec.capture.eventType).toBe('outbox');
  });

  test.each([
    ['uuid text, n serial PRIMARY KEY', { eventId: '{n}' }],
    ['id text, version serial, PRIMARY KEY (id, version)', { eventId: '{id}:{version}' }],
    ['idempotency_key text, id serial PRIMARY KEY', { eventId: '{id}', idempotencyKey: '{id}' }],
  ])('takes no id that events share from (%s), since consumers would drop them', async (columns, capture) => {
    const { spec } = await initFor(`${columns}, payload json`, "VALUES ('same'), ('same')");
    expect(spec.capture).toMatchObject(capture);
  });

  test.each([
    ['payload json', `VALUES ('{"objectId":1}')`, 'aggregateId'],
    ['payload json, event_key text', '', 'key'],
    ['payload json, subject text', '', 'topic'],
    ['payload json, available_at timestamptz', '', 'available_at'],
    [
      'payload json, processed_on timestamp, error text',
      "VALUES ('1', now(), 'private')",
      '"error" is set in the 1 row',
    ],
  ])('of (%s) says aloud what bears on order, place or time', async (columns, rows, said) => {
    expect((await initFor(columns, rows)).stderr).toContain(said);
  });

  test('keeps odd names as text', async () => {
    const [name, key] = ['x"\nspec: #\u001b[2J\u202e\u0085\u2028\uffff', 'a.{b}\\'];
    const schema = await createTable(`"${key}" int PRIMARY KEY, "no" json`);
    await db.query(`ALTER TABLE ${schema}.outbox RENAME TO "outbox${name.replace('"', '""')}"`);
    const { spec, stdout, stderr } = await runInit({ table: `outbox${name}` }, db.url);
    expect(spec.capture).toMatchObject({ table: `outbox${name}`, eventId: '{a\\.\\{b\\}\\\\}', payload: 'no' });
    expect(stdout + stderr).toMatch(/^[ -~\n]*$/);
  });
});

describe('the rows that are there', () => {
  test.each([
    ['is_sent boolean', '(true), (false), (NULL)', { column: 'is_sent', notIn: ['true'] }, 2],
    ['pending boolean', '(true), (false), (false)', { column: 'pending', notIn: ['false'] }, 1],
    ['state text', "('Sent'), ('Failed'), ('Odd')", { column: 'state', notIn: ['Sent'] }, 2],
    ['sent_at bigint', '(0), (0), (1700000000)', { column: 'sent_at', in: ['0'] }, 2],
    ['processed char(1)', "('Y'), ('N'), ('E')", { column: 'processed', notIn: ['Y'] }, 2],
    ['status int DEFAULT 0', '(0), (1), (2)', { column: 'status', in: ['0'] }, 1],
    [
      'status text, sent_at timestamptz',
      "('COMPLETED', NULL), ('COMPLETED', NULL), ('NEW', now())",
      { column: 'sent_at', isNull: true },
      2,
    ],
  ])('are told apart by (%s), and counted aloud', async (columns, rows, condition, waiting) => {
    const { spec, stderr } = await initFor(`${columns}, id serial, payload json`, `VALUES ${rows}`);
    expect(spec.capture.backfill).toEqual({ where: [condition], orderBy: ['id'] });
    expect(stderr).toContain(`sends ${waiting} of the 3 rows`);
  });

  test.each([
    ['send_at timestamptz', '(now()), (NULL)'],
    ['"publishOn" timestamp', '(now()), (NULL)'],
    ['sent_at timestamp', "('0001-01-01'), (NULL), (now())"],
  ])('are all sent where (%s) may be set in a row that waits', async (column, rows) => {
    const { spec } = await initFor(`${column}, id serial, payload json`, `VALUES ${rows}`);
    expect(spec.capture.backfill).toEqual({ all: true, orderBy: ['id'] });
  });

  test("go by their aggregate's own count before their time, which may be when a transaction began", async () => {
    const columns = 'aggregate_id text, created_at timestamptz, payload json';
    const orderOf = async (more) => (await initFor(`${columns}, ${more} int NOT NULL`)).spec.capture.backfill.orderBy;
    expect(await orderOf('aggregate_version')).toEqual(['aggregate_version', 'created_at']);
    expect(await orderOf('version')).toEqual(['created_at', 'version']);
  });

  test('are all sent where nothing says that they were, unless --backfill does', async () => {
    const rows = "VALUES (gen_random_uuid(), 'a', 'b')";
    const { spec, stderr } = await initFor(routerColumns, rows);
    expect(spec.capture.backfill).toEqual({ all: true });
    expect(stderr).toContain('all of the 1 row there now are sent');
    expect((await initFor(routerColumns, rows, { backfill: 'none' })).spec.capture.backfill).toEqual({ none: true });
  });

  test("are left to Debezium where a slot streams the router's table", async () => {
    // A new slot waits for every transaction on its server, those of other tests included.
    const server = await startPostgres();
    onTestFinished(() => server.close());
    const client = new pg.Client(server.url);
    await client.connect();
    await client.query(`CREATE TABLE outbox (${routerColumns}); CREATE TABLE other (${routerColumns});
      CREATE PUBLICATION debezium FOR TABLE outbox`);
    await client.query("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')").finally(() => client.end());
    expect((await runInit({ table: 'outbox' }, server.url)).spec.capture.backfill).toEqual({ none: true });
    expect((await runInit({ table: 'other' }, server.url)).spec.capture.backfill.none).toBeUndefined();
  });

  test('are not taken for none where the role cannot read them', async () => {
    const schema = await createTable('id serial, payload json, published boolean', 'DEFAULT VALUES');
    const url = `${db.url}?options=-c%20role%3Dpg_signal_backend`;
    const { spec, stderr } = await runInit({ schema }, url);
    expect(spec.capture.backfill.where).toEqual([{ column: 'published', notIn: ['true'] }]);
    expect(stderr).toContain('could not be counted');
  });
});

describe('the table', () => {
  test("of the contract's shape is used in place, unless it could not be adopted or --capture is given", async () => {
    const { spec } = await initFor(contractColumns);
    expect([spec.database.table, spec.capture]).toEqual(['outbox', undefined]);
    expect((await initFor(contractColumns, '', { capture: true })).spec.capture.table).toBe('outbox');
    expect((await initFor(contractColumns, "(event_id, status) VALUES ('a', 'NEW')")).spec.capture.table).toBe(
      'outbox',
    );
  });

  test('of ours is used as it is', async () => {
    const { url } = await createOutbox();
    const { spec, stderr } = await runInit({}, url);
    expect([spec.database.table, spec.capture]).toEqual(['outbox_event', undefined]);
    expect(stderr).toContain('an outbox of ours already');
  });

  test('must be named where several could be it', async () => {
    const schemas = [await createTable(routerColumns), await createTable(routerColumns)];
    const { code, stdout, stderr } = await cli(['init'], { env: { DATABASE_URL: db.url } });
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toContain('choose one with --table');
    const { spec } = await runInit({ table: `${schemas[1]}."OUTBOX"` }, db.url);
    expect(spec.capture.schema).toBe(schemas[1]);
  });
});

describe('a connector with its database', () => {
  const initWith = async (columns: string, settings = {}) =>
    initForConnector({ 'table.include.list': `${await createTable(columns)}\\.OUT.*`, ...settings }, {}, db.url);

  test.each([
    [
      'aggregateid bigint NOT NULL, payload bytea',
      { type: 'int64', optional: false },
      { type: 'bytes', optional: true },
    ],
    [
      "aggregateid uuid, payload text NOT NULL DEFAULT 'it''s'",
      { type: 'string', optional: true, name: 'io.debezium.data.Uuid', version: 1 },
      { type: 'string', optional: false, default: "it's" },
    ],
  ])('has the schemas of (%s)', async (columns, keySchema, valueSchema) => {
    const { spec } = await initWith(`id uuid, aggregatetype text, type text, ${columns}`);
    expect(spec.routing.legacy.connect.keySchema).toEqual(keySchema);
    expect(spec.routing.legacy.connect.valueSchema).toEqual(valueSchema);
    expect(spec.capture.eventType).toBe('{aggregatetype}');
  });

  test("has the payload's default even where no schema is written", async () => {
    const { spec } = await initWith(`${routerColumns} DEFAULT '[]'`, { 'value.converter': 'StringConverter' });
    expect(spec.routing.legacy.connect).toMatchObject({ value: 'String', valueSchema: { default: '[]' } });
  });

  test('is refused where the table lacks a column of the router', async () => {
    await expect(initWith('id uuid, aggregateid text, payload json')).rejects.toThrow('has no column "aggregatetype"');
  });
});

test("init, migrate and run take Debezium's table to Kafka with no edit, and resend none of its rows", async () => {
  const [schema, type] = [await createTable(routerColumns), uniqueName('Order')];
  const insert = `INSERT INTO ${schema}.outbox VALUES (gen_random_uuid(), $1, '42', 'Paid', $2) RETURNING id`;
  await db.query(insert, [type, '"sent by Debezium"']);
  // The router ignores these columns. The table is not the migrating superuser's, as is usual.
  await db.query(`ALTER TABLE ${schema}.outbox OWNER TO ${(await createRole(db)).name},
    ADD headers text DEFAULT 'no JSON', ADD next_attempt_at timestamptz DEFAULT '2100-01-01'`);
  const env = { DATABASE_URL: db.url };
  const input = JSON.stringify({ ...routerConfig, 'table.include.list': `${schema}.outbox` });
  const flags = ['--connector', '-', '--brokers', kafkaBrokers.join(), '--value-converter', 'String'];
  const file = ['-f', scratchFile((await cli(['init', ...flags], { env, input })).stdout)];
  expect(await cli(['migrate', ...file], { env })).toMatchObject({ code: 0 });
  const relay = await startRelay(file, { env });
  onTestFinished(async () => void (await relay.stop('SIGKILL')));

  const [{ id }] = await db.query(insert, [type, '{"total": 1.10}']);
  const records = await until('the event is on Kafka', async () => {
    const found = await readTopic(`outbox.event.${type}`).catch(() => []);
    return found.length > 0 && found;
  });
  expect(records).toMatchObject([
    {
      key: '{"schema":{"type":"string","optional":false},"payload":"42"}',
      value: Buffer.from('{"total": 1.10}'),
      headers: { id },
    },
  ]);
});
