import { expect, test } from 'vitest';
import { canonicalColumns } from '../../../src/outbox/columns.ts';
import { connectTo, createMysqlDatabase } from '../../support/mysql/outbox.ts';
import { add, captured, capturing, plainTable, sessionOf } from './capture-rig.ts';

const at = (column) => `DATE_FORMAT(${column}, '%Y-%m-%d %H:%i:%s.%f')`;
const uuid = '0190a1b2-c3d4-7e5f-8a9b-0c1d2e3f4a5b';
const oddSession = `SET time_zone = '+09:30', sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH', NAMES latin1;
  SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE`;

/** Resolves to the copies of the same rows, as the trigger and as a backfill make them, which must be equal. */
async function mapBothWays(ddl, capture, write, columns) {
  const live = await captured(ddl, capture);
  await write(live);
  const late = await capturing(live, { ...capture, backfill: { all: true } }, { name: 'late' });
  await late.migrate();
  const copies = await live.copies(columns);
  expect(await late.copies(columns)).toEqual(copies);
  return copies;
}

test("values become the same text, whatever their type and the writer's session", async () => {
  const ddl = `CREATE TABLE app (id BINARY(16) PRIMARY KEY, l VARCHAR(9) CHARACTER SET latin1, m CHAR(9) CHARACTER SET utf8,
    big BIGINT UNSIGNED, d DECIMAL(5, 2), flag BIT(1), raw VARBINARY(9), ts TIMESTAMP(6) NULL, meta JSON,
    twice INT AS (d * 2) VIRTUAL, e ENUM('x', 'y'), payload TEXT CHARACTER SET utf16)`;
  const capture = {
    eventId: '{id}',
    aggregateId: '😀{l}:{m}|',
    eventType: '{meta.a.b\\.c}/{meta.list.1}',
    correlationId: '{big} {d} {flag} {raw} {ts} {twice} {e}',
    key: '{raw}',
    occurredAt: 'ts',
    headers: { 'x-"id"': '{id}', absent: '{meta.none}' },
  };
  const payload = '{"z": 1.10, "a": 12345678901234567890123, "é": "😀"}';
  const text = (value) => `_utf8mb4 X'${Buffer.from(value).toString('hex')}'`;
  const write = async (db) => {
    const writer = await sessionOf(db.connect(), oddSession);
    await writer.query(`INSERT INTO app (id, l, m, big, d, flag, raw, ts, meta, e, payload) VALUES (X'${uuid.replaceAll('-', '')}',
      ${text('é')}, ${text('日本')}, 18446744073709551615, 1.5, 1, X'C3A9', '2026-06-11 19:00:00.123456',
      ${text('{"a": {"b.c": "\\ud83d\\ude00\\"é"}, "list": [1, 2]}')}, 'y', ${text(payload)})`);
  };
  const columns = `status, captured_id, aggregate_id, event_type, correlation_id, route_key, headers, payload, ${at('occurred_at')} AS at`;
  expect(await mapBothWays(ddl, capture, write, columns)).toEqual([
    {
      status: 'PENDING',
      captured_id: uuid,
      aggregate_id: '😀é:日本|',
      event_type: '😀"é/2',
      correlation_id: '18446744073709551615 1.50 1 c3a9 2026-06-11 09:30:00.123456 3 y',
      route_key: 'é',
      headers: `{"x-\\"id\\"":"${uuid}","absent":null}`,
      payload,
      at: '2026-06-11 09:30:00.123456',
    },
  ]);
});

test('times are read from text and from numbers, and one that is none keeps its row', async () => {
  const times = {
    '2026-06-11T09:30:00.123456789Z': '2026-06-11 09:30:00.123456',
    '2026-06-11 15:00:00+05:30': '2026-06-11 09:30:00.000000',
    '2026-06-11T01:30:00.5 -08': '2026-06-11 09:30:00.500000',
    '2026-06-11T09:30': '2026-06-11 09:30:00.000000',
    '2126-06-11': '2126-06-11 00:00:00.000000',
    '1781170200.5': '2026-06-11 09:30:00.500000',
    1781170200123: '2026-06-11 09:30:00.123000',
    1781170200123456: '2026-06-11 09:30:00.123456',
    '1781170200123456789': '2026-06-11 09:30:00.123456',
    '2026-02-30 00:00:00': null,
    '0000-00-00 00:00:00': null,
    '2026-06-11 25:00:00Z': null,
    '9e99': null,
    yesterday: null,
  };
  const copies = await mapBothWays(
    'CREATE TABLE app (id SERIAL PRIMARY KEY, occurred_at TEXT, payload TEXT)',
    {},
    (db) => db.query('INSERT INTO app (occurred_at) VALUES ?', [Object.keys(times).map((time) => [time])]),
    `IF(status = 'DEAD', NULL, ${at('occurred_at')}) AS at`,
  );
  expect(copies.map((copy) => copy.at)).toEqual(Object.values(times));
});

test("headers are spliced, not rewritten, and the resource's win in any case", async () => {
  const given = ['{"n": 1.10, "id": "theirs"} ', '{"ID": "theirs", "a": "b"}', '{ }', '[]', null, '[1]', '{'];
  const copies = await mapBothWays(
    'CREATE TABLE app (id SERIAL PRIMARY KEY, headers TEXT, payload TEXT)',
    { headers: { id: '{id}' } },
    (db) => db.query('INSERT INTO app (headers) VALUES ?', [given.map((headers) => [headers])]),
    'status, headers',
  );
  expect(copies[0].headers).toContain('1.10');
  expect(copies.map(({ status, headers }) => JSON.parse(headers) ?? status)).toEqual([
    ...[{ n: 1.1, id: '1' }, { a: 'b', id: '2' }, { id: '3' }, { id: '4' }, { id: '5' }],
    ...['DEAD', 'DEAD'],
  ]);
});

test('where reads its values as the type of the column, and case matters', async () => {
  const where = [
    { column: 'kind', in: ['Paid', "it's"] },
    { column: 'tenant', notIn: ['9007199254740993'] },
    { column: 'sent', in: ['false'] },
    { column: 'day', notIn: ['2026-01-01'] },
    { column: 'owner', notIn: [uuid] },
    { column: 'done', isNull: true },
  ];
  const ddl = `CREATE TABLE app (payload SERIAL PRIMARY KEY, kind VARCHAR(9) DEFAULT 'Paid', tenant BIGINT, sent BIT(1) DEFAULT 0,
    day DATETIME, owner BINARY(16), done INT, body TEXT)`;
  const changes = [
    ...["kind = 'it''s'", 'tenant = 9007199254740992', "day = '2026-01-01 00:00:01'"],
    ...["kind = 'paid'", "kind = 'Paid '", 'tenant = 9007199254740993', 'sent = 1', "day = '2026-01-01'", 'done = 0'],
    `owner = X'${uuid.replaceAll('-', '')}'`,
  ];
  const write = (db) => db.query(changes.map((change) => `INSERT INTO app SET ${change}`).join(';'));
  const copies = await mapBothWays(ddl, { where, eventId: '{payload}', payload: 'body' }, write, 'captured_id');
  expect(copies.map(({ captured_id }) => captured_id)).toEqual(['1', '2', '3']);
});

test.for(['INSERT', 'INSERT IGNORE'])('a row that cannot be mapped is kept, and %s goes through', async (insert) => {
  const good = '{"of": "a", "secret": 1}';
  const rows = [
    [good, 'k', null],
    ['{"secret', 'k', /aggregateId: a value is not valid JSON/],
    ['{"secret": 1}', 'k', /aggregateId: the JSON has no field of/],
    [Buffer.from('{"of": "\xff"}', 'latin1'), 'k', /aggregateId: a value is not valid JSON/],
    [`{"of": "${'é'.repeat(701)}"}`, 'k', /aggregateId: it is over 700 characters/],
    [`{"of": "a", "secret": ${'['.repeat(200)}${']'.repeat(200)}}`, 'k', /nested too deeply|not valid JSON/],
    [good, Buffer.from([0x61, 0xff]), /key: its bytes are not UTF-8/],
    [`{"of": "${'é'.repeat(700)}"}`, 'k', null],
  ];
  const copies = await mapBothWays(
    'CREATE TABLE app (id SERIAL PRIMARY KEY, payload BLOB, k VARBINARY(9))',
    { aggregateId: '{payload.of}', key: '{k}' },
    async (db) => {
      const values = rows.map(([payload, key]) => [Buffer.from(payload), Buffer.from(key)]);
      const result = await db.query(`${insert} INTO app (payload, k) VALUES ?`, [values]);
      expect(result).toMatchObject({ affectedRows: rows.length, warningStatus: 0 });
    },
    "status, last_error, payload, payload_bytes, IF(LENGTH(aggregate_id) IN (1, 36), '', aggregate_id) AS aggregate",
  );
  expect(copies.map(({ last_error }) => last_error)).toEqual(
    rows.map(([, , why]) => why && expect.stringMatching(why)),
  );
  expect(copies.map(({ status }) => status)).toEqual(rows.map(([, , why]) => (why ? 'DEAD' : 'PENDING')));
  expect(JSON.stringify(copies.map(({ last_error }) => last_error))).not.toContain('secret');
  expect(`${copies[0].payload_bytes}`).toBe(good);
  expect(JSON.parse(copies[6].payload)).toEqual({ id: '7', payload: good, k: '61ff' });
});

test('canonical columns are copied whole, and a row with only some is kept', async () => {
  const isNumber = (name) => /version$|sequence|index/.test(name);
  const types = canonicalColumns.map((name) => `${name} ${name === 'envelope_bytes' ? 'BLOB' : 'TEXT'}`);
  const whole = Object.fromEntries(canonicalColumns.map((name) => [name, isNumber(name) ? 7 : name]));
  whole.envelope_bytes = Buffer.from([0, 255]);
  const rows = [
    whole,
    { payload: '{}' },
    { contract_id: 'c' },
    { causation_id: 'c' },
    { ...whole, event_index: 2 ** 31 },
  ];
  const copies = await mapBothWays(
    `CREATE TABLE app (id SERIAL PRIMARY KEY, payload TEXT, causation_id TEXT, ${types})`,
    {},
    async (db) => {
      for (const row of rows) await db.query('INSERT IGNORE INTO app SET ?', [row]);
    },
    `status, ${canonicalColumns}`,
  );
  expect(copies[0]).toEqual({ status: 'PENDING', ...whole });
  expect(copies.map(({ status }) => status)).toEqual(['PENDING', 'PENDING', 'DEAD', 'DEAD', 'DEAD']);
});

test('a schedule is taken from a TIMESTAMP, and from a DATETIME only if it is named', async () => {
  const ddl = (type) => `CREATE TABLE app (payload TEXT, next_attempt_at ${type} NULL)`;
  const isScheduled = async (type, capture) => {
    const outbox = await captured(ddl(type), capture);
    await outbox.query("INSERT INTO app VALUES ('{}', '2037-01-01')");
    return (await outbox.column('YEAR(next_attempt_at) > 2035'))[0];
  };
  expect(await isScheduled('TIMESTAMP', {})).toBe(1);
  expect(await isScheduled('DATETIME', {})).toBe(0);
  expect(await isScheduled('DATETIME', { scheduleFrom: 'next_attempt_at' })).toBe(1);
});

test('odd names and values stay text', async () => {
  const name = "a`b'; -- ?\\ z";
  const db = await createMysqlDatabase();
  const quoted = `\`${name.replace('`', '``')}\``;
  await db.query(`CREATE TABLE ${quoted} (${quoted} VARCHAR(40) PRIMARY KEY, v_id TEXT, é TEXT) CHARACTER SET utf8mb4`);
  const write = (value) => db.query(`INSERT INTO ${quoted} VALUES (${db.pool.escape(value)}, 'p', 'c')`);
  await write(name);
  const template = `');{${name.replace('\\', '\\\\')}}`;
  const capture = { table: name, eventId: template, payload: 'v_id', where: [{ column: name, in: [name, 'new'] }] };
  const outbox = await capturing(db, { ...capture, cleanup: 'Delete', backfill: { orderBy: [name] } });
  await outbox.migrate();
  await write('new');
  expect(await outbox.column('CONCAT_WS(payload, captured_id, event_type)')).toEqual([
    `');${name}p${name}`,
    `');newp${name}`,
  ]);
  await outbox.publish();
  await outbox.cleanUp();
  expect(await db.query(`SELECT * FROM ${quoted}`)).toEqual([]);
  expect(await outbox.health()).toEqual({ faults: [], gaps: [] });
});

test('a writer needs no right, keeps its own ids and counts, and waits for no other', async () => {
  const outbox = await captured(plainTable, { aggregateId: '{payload.of}' });
  await outbox.query('ALTER TABLE app AUTO_INCREMENT = 500');
  const { url } = await outbox.createUser('INSERT ON app');
  const open = () => sessionOf(connectTo(url), 'SET innodb_lock_wait_timeout = 1; BEGIN');
  const [one, other] = [await open(), await open()];
  const [result] = await one.query("INSERT INTO app (payload) VALUES ('{\"of\": 1}'), ('bad')");
  expect(result).toMatchObject({ insertId: 500, affectedRows: 2 });
  expect(await one.rows('SELECT LAST_INSERT_ID() AS id, ROW_COUNT() AS count')).toEqual([{ id: 500, count: 2 }]);
  for (const writer of [other, one, other]) for (const payload of ['{"of": 1}', 'bad']) await add(writer, payload);
  await other.query('ROLLBACK');
  await one.query('COMMIT');
  expect(await outbox.column('status')).toEqual(['PENDING', 'DEAD', 'PENDING', 'DEAD']);
});

test('every way to insert is copied, and an update is not', async () => {
  const outbox = await captured(plainTable);
  const writer = await sessionOf(outbox.connect());
  await writer.query(`LOCK TABLES app WRITE; INSERT INTO app (id, payload) VALUES (1, 'locked'); UNLOCK TABLES;
    INSERT INTO app (id, payload) SELECT 2, 'selected' FROM app; REPLACE INTO app (id, payload) VALUES (1, 'replaced');
    INSERT INTO app (id, payload) VALUES (2, 'no'), (3, 'upserted') ON DUPLICATE KEY UPDATE payload = 'updated';
    INSERT IGNORE INTO app (id, payload) VALUES (3, 'ignored')`);
  expect(await outbox.column('payload')).toEqual(['locked', 'selected', 'replaced', 'upserted']);
});

test.for(['INSERT', 'INSERT IGNORE'])('a copy that cannot be stored fails the %s', async (insert) => {
  const outbox = await captured(plainTable);
  const writer = await sessionOf(outbox.connect(), 'SET innodb_lock_wait_timeout = 1');
  const write = () => writer.query(`${insert} INTO app (aggregate_id, payload) VALUES ('a', '{}')`);
  await write();
  const blocker = await sessionOf(outbox.connect(), 'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; BEGIN');
  await blocker.query('SELECT * FROM orders FOR UPDATE');
  await expect(write()).rejects.toMatchObject({ errno: 1205 });
  await blocker.query('ROLLBACK');
  await outbox.query('ALTER TABLE orders ADD UNIQUE KEY once (aggregate_id)');
  await expect(write()).rejects.toThrow();
  await outbox.query('DROP TABLE orders');
  await expect(write()).rejects.toMatchObject({ errno: 1146 });
  expect(await outbox.query('SELECT id FROM app')).toHaveLength(1);
});
