import pg from 'pg';
import { expect, test } from 'vitest';
import { canonicalColumns } from '../../../src/outbox/columns.ts';
import { placeholder } from '../../../src/spec/capture-template.ts';
import { createDatabase } from '../../support/outbox.ts';
import { onEachVersion } from '../database/versions.ts';
import { captured, plainTable } from './rig.ts';

const micros = `to_char(occurred_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')`;

onEachVersion((newDatabase) => {
  test('a payload and the fields in it are not reinterpreted, whatever holds them', async () => {
    const db = await newDatabase();
    const json = '{"z": 1.10,  "a": {"id": 12345678901234567890}, "é": "\\"\\u00e9"}';
    await db.query('CREATE DOMAIN blob AS bytea');
    for (const type of ['text', 'varchar(200)', 'json', 'jsonb', 'bytea', 'blob']) {
      const table = `app_${type.slice(0, 5)}`;
      const mapping = { table, payload: 'body', aggregateId: '{body.a.id}', eventType: '{body.z}/{body.é}' };
      const outbox = await captured(db, `CREATE TABLE ${table} (body ${type})`, mapping, { name: table.slice(4) });
      const binary = type === 'bytea' || type === 'blob';
      const stored = await db.query(`INSERT INTO ${table} VALUES ($1) RETURNING body::text`, [
        binary ? Buffer.from(json) : json,
      ]);
      expect(await outbox.copies('status, aggregate_id, event_type, payload, payload_bytes')).toEqual([
        {
          status: 'PENDING',
          aggregate_id: '12345678901234567890',
          event_type: '1.10/"é',
          payload: binary ? null : type === 'jsonb' ? stored[0].body : json,
          payload_bytes: binary ? Buffer.from(json) : null,
        },
      ]);
    }
  });

  test('a char(n) keeps its padding where consumers get its bytes', async () => {
    const db = await newDatabase();
    const mapping = { key: '{code}', payload: 'code', headers: { code: '{code}' } };
    const outbox = await captured(db, 'CREATE TABLE app (code char(4))', mapping, { routing: {} });
    await db.query("INSERT INTO app VALUES ('42'), (NULL)");
    expect(await outbox.copies('route_key, payload, headers')).toEqual([
      { route_key: '42  ', payload: '42  ', headers: { code: '42  ' } },
      { route_key: null, payload: null, headers: { code: null } },
    ]);
  });

  test('the key serves as the aggregate, and with neither each event is its own', async () => {
    const db = await newDatabase();
    const mapping = { topic: '{topic}', key: '{key}', payload: 'value' };
    const ddl = 'CREATE TABLE app (topic text, key bytea, value bytea)';
    const outbox = await captured(db, ddl, mapping, { routing: {} });
    await db.query("INSERT INTO app VALUES ('t', 'é', '\\x00ff'), ('t', NULL, ''), ('t', NULL, NULL)");
    const copies = await outbox.copies();
    expect(copies).toMatchObject([
      { aggregate_id: 'é', route_key: 'é', event_type: 't', captured_id: null, payload_bytes: Buffer.of(0, 255) },
      { aggregate_id: copies[1].event_id, route_key: null, payload_bytes: Buffer.of() },
      { aggregate_id: copies[2].event_id, payload: null, payload_bytes: null, status: 'PENDING' },
    ]);
  });

  test('an id may be long or used before, and a row may be deleted at once', async () => {
    const db = await newDatabase();
    const ddl = 'CREATE TABLE app (event_id text, correlation_id text, idempotency_key int, payload text)';
    const outbox = await captured(db, ddl);
    const long = 'é'.repeat(50_000);
    const [one, other] = [await db.connect(), await db.connect()];
    await one.query('BEGIN');
    // The second would wait here if the id were the copy's key.
    for (const client of [one, other]) await client.query('INSERT INTO app VALUES ($1, $1, 7, NULL)', [long]);
    await one.query('DELETE FROM app; COMMIT');
    await one.query("BEGIN; INSERT INTO app VALUES ('rolled back'); ROLLBACK");
    const copy = {
      captured_id: long,
      correlation_id: long,
      idempotency_key: '7',
      event_type: 'app',
      status: 'PENDING',
    };
    expect(await outbox.copies()).toMatchObject([copy, copy]);
  });

  test('headers come from a column and from templates, which win', async () => {
    const db = await newDatabase();
    const mapping = { headersFrom: 'meta', headers: { id: 'n{id}', trace: '{payload.trace}' } };
    const outbox = await captured(db, 'CREATE TABLE app (id int, meta text, payload json)', mapping);
    await db.query(`INSERT INTO app VALUES (1, '{"ID": "x", "n": 1e3, "on": true, "deep": {"a": 1.10}}', '{}'),
      (2, NULL, '{"trace": "t", "other": "\\u0000"}'), (3, 'null', NULL)`);
    expect(await outbox.column('jsonb_strip_nulls(headers)')).toEqual([
      { id: 'n1', n: '1e3', on: 'true', deep: '{"a": 1.10}' },
      { id: 'n2', trace: 't' },
      { id: 'n3' },
    ]);
  });

  test('a column named headers that holds something else can be passed over', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, 'CREATE TABLE app (payload text, headers text)');
    await db.query("INSERT INTO app VALUES ('1', 'a=b')");
    await outbox.remap({ headersFrom: '' });
    await outbox.migrate();
    await outbox.remap({ headersFrom: '', headers: { all: '{headers}' } });
    await outbox.migrate();
    await db.query("INSERT INTO app VALUES ('2', 'a=b')");
    expect(await outbox.copies('status, headers')).toEqual([
      { status: 'PENDING', headers: null },
      { status: 'PENDING', headers: { all: 'a=b' } },
    ]);
  });

  test('a time is read from any of its forms', async () => {
    const db = await newDatabase();
    const mapping = { occurredAt: 'at', timeZone: 'Asia/Tokyo' };
    const outbox = await captured(db, 'CREATE TABLE app (at text, payload text)', mapping);
    const forms = [
      ['timestamptz', '2026-06-11 11:30:00.123456+02', '.123456'],
      ['timestamp', '2026-06-11 18:30:00.123456', '.123456'],
      ['text', '2026-06-11T09:30:00.123456Z', '.123456'],
      ['integer', '1781170200', '.000000'],
      ['numeric', '1781170200.123456', '.123456'],
      ['bigint', '1781170200123', '.123000'],
      ['float8', '1781170200123456', '.123456'],
      ['bigint', '1781170200123456789', '.123456'],
    ];
    for (const [type, value] of forms) {
      await db.query(`ALTER TABLE app ALTER at TYPE ${type} USING NULL; INSERT INTO app VALUES ('${value}', '{}')`);
    }
    expect(await outbox.column(micros)).toEqual(forms.map(([, , fraction]) => `2026-06-11 09:30:00${fraction}`));
  });

  test("where reads its values as the column's type", async () => {
    const db = await newDatabase();
    const where = [
      { column: 'state', in: ['new'] },
      { column: 'n', notIn: ['007'] },
      { column: 'done', isNull: true },
    ];
    const ddl =
      "CREATE TYPE state AS ENUM ('new', 'old'); CREATE TABLE app (state state, n int, done date, payload text)";
    const outbox = await captured(db, ddl, { where });
    await db.query(`INSERT INTO app VALUES ('new', 1, NULL, 'a'), ('old', 1, NULL, 'b'), (NULL, 1, NULL, 'c'),
      ('new', 7, NULL, 'd'), ('new', NULL, NULL, 'e'), ('new', 1, 'today', 'f')`);
    expect(await outbox.column('payload')).toEqual(['a', 'e']);
  });

  test('canonical columns are copied only from a table that has them all', async () => {
    const db = await newDatabase();
    const some = await captured(db, 'CREATE TABLE app (aggregate_type text, payload text)');
    await db.query("INSERT INTO app VALUES ('order', '{}')");
    expect(await some.copies()).toMatchObject([{ aggregate_type: null, status: 'PENDING' }]);

    const columns = canonicalColumns.map((name) => `${name} ${name === 'envelope_bytes' ? 'bytea' : 'text'}`);
    const ddl = `CREATE TABLE whole (${columns}, causation_id text, payload text)`;
    const all = await captured(db, ddl, { table: 'whole' }, { name: 'whole' });
    await db.query(`INSERT INTO whole VALUES (${canonicalColumns.map(() => "'1'")}, 'c', '{}')`);
    await db.query("INSERT INTO whole (tenant_scope, causation_id) VALUES ('t', NULL), (NULL, 'c'), (NULL, NULL)");
    expect(await all.copies()).toMatchObject([
      { status: 'PENDING', envelope_bytes: Buffer.from('1'), event_index: 1, causation_id: 'c' },
      { status: 'DEAD', last_error: expect.stringContaining('only some of the canonical columns') },
      { status: 'DEAD', last_error: expect.stringContaining('causation_id') },
      { status: 'PENDING', contract_id: null },
    ]);
  });

  test("the writer's settings change nothing", async () => {
    const db = await newDatabase();
    const mapping = { eventType: '{at}|{day}|{span}|{raw}|{real}|\\\\', occurredAt: 'at' };
    const ddl = 'CREATE TABLE app (at timestamptz, day date, span interval, raw bytea, real float8, payload bytea)';
    const outbox = await captured(db, ddl, mapping);
    const writer = await db.connect();
    await writer.query(`CREATE SCHEMA own;
      CREATE FUNCTION own.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS 'SELECT (1 / 0)::text::timestamptz';
      SET search_path = own, pg_catalog; SET DateStyle = 'German, DMY'; SET TimeZone = 'Asia/Kathmandu';
      SET IntervalStyle = sql_standard; SET bytea_output = escape; SET extra_float_digits = -10;
      SET standard_conforming_strings = off; SET array_nulls = off; SET quote_all_identifiers = on`);
    await writer.query(`INSERT INTO public.app
      VALUES ('2026-02-03 04:05:06.7Z', '2026-02-03', '1 day', 'ab', 0.30000000000000004, 'ab')`);
    expect(await outbox.copies(`event_type, ${micros} AS at, payload_bytes`)).toEqual([
      {
        event_type: '2026-02-03 04:05:06.7+00|2026-02-03|P1D|\\x6162|0.30000000000000004|\\',
        at: '2026-02-03 04:05:06.700000',
        payload_bytes: Buffer.from('ab'),
      },
    ]);
    expect((await writer.query('SHOW TimeZone')).rows).toEqual([{ TimeZone: 'Asia/Kathmandu' }]);
  });

  test('odd names and values stay text', async () => {
    const db = await newDatabase();
    const odd = `$q$ $q1$'"; --%s \\ {a.b}\n$q`;
    const name = pg.escapeIdentifier(odd);
    const mapping = {
      schema: odd,
      table: odd,
      payload: odd,
      aggregateId: placeholder(odd, odd),
      eventType: `'%I$q$${placeholder('v')}`,
      headers: { [odd]: '{r}' },
      where: [{ column: 'r', in: [odd] }],
    };
    const ddl = `CREATE SCHEMA ${name}; CREATE TABLE ${name}.${name} (${name} text, r text, v text)`;
    const outbox = await captured(db, ddl, mapping, { database: { schema: `${odd}2`, table: odd } });
    const payload = JSON.stringify({ [odd]: odd });
    await db.query(`INSERT INTO ${name}.${name} VALUES ($1, $2, $2), ($2, $2, $2)`, [payload, odd]);
    const [good, kept] = await outbox.copies();
    expect(good).toMatchObject({ payload, aggregate_id: odd, event_type: `'%I$q$${odd}`, headers: { [odd]: odd } });
    expect(JSON.parse(kept.payload)).toEqual({ [odd]: odd, r: odd, v: odd });
    expect(kept.last_error).toContain('not valid JSON');
    await outbox.migrate();
  });

  test('a transaction of many rows takes no subtransaction ids', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable, { eventType: '{payload.type}' });
    await db.query(`INSERT INTO app (payload) SELECT unnest(ARRAY['{"type": "a"}', 'bad', '{"type": "b"}'])`);
    expect(new Set(await outbox.column('xmin::text')).size).toBe(1);
    expect(await outbox.column('status')).toEqual(['PENDING', 'DEAD', 'PENDING']);
  });
});

test.each([
  [undefined, 2100],
  ['send_at', 2200],
  ['', undefined],
])('scheduleFrom: %j chooses the column that schedules an event', async (scheduleFrom, year) => {
  const db = await createDatabase();
  const ddl = 'CREATE TABLE app (payload text, next_attempt_at timestamptz, send_at timestamptz)';
  const outbox = await captured(db, ddl, { scheduleFrom });
  await db.query("INSERT INTO app VALUES ('1', '2100-06-01', '2200-06-01')");
  const scheduled = "CASE WHEN next_attempt_at > now() THEN date_part('year', next_attempt_at) END";
  expect(await outbox.column(scheduled)).toEqual([year ?? null]);
});
