import { expect, test } from 'vitest';
import { beginning } from '../../../src/outbox/place.ts';
import { readCatalog } from '../../../src/stores/postgres/assumptions/catalog.ts';
import { notHeldCondition } from '../../../src/stores/postgres/capture/held.ts';
import { onGeneratedColumns } from '../../../src/stores/postgres/indexed.ts';
import { namesOf } from '../../../src/stores/postgres/names.ts';
import { createDatabase } from '../../support/outbox.ts';
import { openStore } from '../../support/store.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { onEachVersion } from '../database/versions.ts';
import { captured, plainTable } from './rig.ts';

const write = (client, ...rows) =>
  client.query(`INSERT INTO app VALUES ${rows.map(([aggregate, n]) => `(DEFAULT, '${aggregate}', 't', '${n}')`)}`);
const mend = (db) => db.query('SELECT relay.orders_relay_mend(NULL, 1000)');
const brief = "concat_ws(' ', status, aggregate_id, payload)";
const names = namesOf({ schema: 'relay', table: 'orders' });
const noUrl = { env: { DATABASE_URL: '' } };

onEachVersion((newDatabase) => {
  test('a row that cannot be mapped is DEAD and keeps its content, and its insert succeeds', async () => {
    const db = await newDatabase();
    const mapping = { aggregateId: '{payload.id}', eventType: '{type}', occurredAt: 'at' };
    const outbox = await captured(db, 'CREATE TABLE app (payload text, type text, at text, headers text)', mapping);
    const long = Array.from({ length: 2000 }, (_, n) => `secret${n}`).join('');
    const fine = { payload: '{"id": "a"}', type: 't', at: null, headers: null };
    const cases = [
      [{ payload: 'secret' }, 'aggregateId: a value is not valid JSON', 'its own'],
      [{ payload: '{"secret": 1}' }, 'aggregateId: the JSON has no field id', 'its own'],
      [{ payload: '{"id": "secret\\u0000"}' }, 'aggregateId: a value is not text', 'its own'],
      [{ payload: '['.repeat(100_000) }, 'aggregateId', 'its own'],
      [{ payload: `{"id": "${long}"}` }, 'aggregateId: it is over 2600 bytes', expect.stringMatching(/^secret0/)],
      [{ type: null }, 'eventType: it is NULL', 'a'],
      [{ at: 'secret' }, 'occurredAt', 'a'],
      [{ at: '2026-13-45' }, 'occurredAt', 'a'],
      [{ headers: '"secret"' }, 'headers: it is not a JSON object', 'a'],
    ];
    for (const [row] of cases)
      await db.query('INSERT INTO app VALUES ($1, $2, $3, $4)', Object.values({ ...fine, ...row }));
    await mend(db);
    const copies = await outbox.copies();
    expect(copies).toHaveLength(cases.length);
    for (const [n, [row, says, aggregate]] of cases.entries()) {
      const { status, payload, last_error, aggregate_id, event_id } = copies[n];
      expect([status, JSON.parse(payload)]).toEqual(['DEAD', { ...fine, ...row }]);
      expect(last_error).toContain(says);
      expect(last_error).not.toContain('secret');
      expect(aggregate_id).toEqual(aggregate === 'its own' ? event_id : aggregate);
    }
    await expect(db.query(`UPDATE ${outbox.table} SET status = 'PENDING'`)).rejects.toThrow('relay_mapped');
  });

  test('a change of type goes unnoticed, also in a session that has planned for the old one', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    const session = await db.connect();
    await write(session, ['1', 1]);
    await db.query('ALTER TABLE app ALTER aggregate_id TYPE int USING 1, ALTER payload TYPE bytea USING NULL');
    for (const client of [session, await db.connect()]) await write(client, ['1', '\\x00']);
    const bytes = { status: 'PENDING', aggregate_id: '1', payload: null, payload_bytes: Buffer.of(0) };
    expect(await outbox.copies()).toMatchObject([{ payload: '1' }, bytes, bytes]);
  });

  test('rows that met a renamed column are mapped when it is renamed back, even from an old snapshot', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    const [session, old] = [await db.connect(), await db.connect()];
    await write(session, ['a', 1]);
    await old.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    await db.query('ALTER TABLE app RENAME payload TO body');
    await write(session, ['a', '{"n":  1.10}']);
    await write(old, ['b', 3]);
    await old.query('COMMIT');
    await mend(db);
    expect((await outbox.copies('status, aggregate_id, last_error'))[1]).toEqual({
      status: 'DEAD',
      aggregate_id: 'a',
      last_error: expect.stringMatching(/cannot map payload: column r.payload does not exist/),
    });
    await db.query('ALTER TABLE app RENAME body TO payload');
    await write(session, ['a', 4]);
    await mend(db);
    expect(await outbox.column(brief)).toEqual(['PENDING a 1', 'PENDING a {"n":  1.10}', 'PENDING b 3', 'PENDING a 4']);
  });

  test('a new mapping mends rows that met a dropped column, and drops those that are no events', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable, { where: [{ column: 'event_type', in: ['t'] }] });
    await db.query(`ALTER TABLE app DROP event_type, ADD kind text;
      INSERT INTO app (aggregate_id, payload, kind) VALUES ('a', '1', 'yes'), ('a', '2', 'no'), ('a', '3', 'yes')`);
    await expect(outbox.migrate()).rejects.toThrow('capture.where needs column event_type');
    await outbox.remap({ eventType: '{kind}', where: [{ column: 'kind', in: ['yes'] }] });
    await outbox.migrate();
    expect(await outbox.column(`${brief} || event_type`)).toEqual(['PENDING a 1yes', 'PENDING a 3yes']);
    expect(await db.query('SELECT mending FROM relay.orders_relay_capture')).toEqual([{ mending: false }]);
  });

  test('a payload that was never written is not sent as a tombstone', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, `${plainTable}; ALTER TABLE app ADD correlation_id text`);
    await db.query(`ALTER TABLE app DROP correlation_id; INSERT INTO app (payload) VALUES ('1');
      ALTER TABLE app DROP payload; INSERT INTO app DEFAULT VALUES; ALTER TABLE app ADD payload text, ADD correlation_id text`);
    await mend(db);
    expect(await outbox.column('status')).toEqual(['PENDING', 'DEAD']);
  });

  test('a row that met a dropped event type is not sent under another', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    await db.query(
      'ALTER TABLE app DROP event_type; INSERT INTO app DEFAULT VALUES; ALTER TABLE app ADD event_type text',
    );
    await mend(db);
    expect(await outbox.column('status')).toEqual(['DEAD']);
  });

  test('a row that met a renamed label of an enum in where is kept, not dropped', async () => {
    const db = await newDatabase();
    const where = (label) => ({ where: [{ column: 'state', in: [label] }] });
    const types = "CREATE TYPE state AS ENUM ('NEW', 'SENT')";
    const outbox = await captured(db, `${types}; CREATE TABLE app (payload text, state state)`, where('NEW'));
    const rename = (from, to) => db.query(`ALTER TYPE state RENAME VALUE '${from}' TO '${to}'`);
    await rename('NEW', 'FRESH');
    await (await db.connect()).query("INSERT INTO app VALUES ('1', 'FRESH'), ('2', 'SENT')");
    await mend(db);
    expect(await outbox.column("status || last_error LIKE 'DEAD%Correct capture.where%'")).toEqual([true, true]);
    await rename('FRESH', 'NEW');
    await mend(db);
    expect(await outbox.column('status')).toEqual(['DEAD']);
    await rename('NEW', 'FRESH');
    await outbox.remap(where('FRESH'));
    await outbox.migrate();
    expect(await outbox.column('status || payload')).toEqual(['PENDING1']);
  });

  test('a kept row keeps the padding of its key, and so its partition', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, 'CREATE TABLE app (ref char(3), payload text)', { key: '{ref}' });
    await db.query(`INSERT INTO app VALUES ('a'); ALTER TABLE app RENAME payload TO body;
      INSERT INTO app VALUES ('a'); ALTER TABLE app RENAME body TO payload`);
    await mend(db);
    expect(await outbox.column('route_key')).toEqual(['a  ', 'a  ']);
  });

  test('an escape that no text can hold matters only in a field that is mapped', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, 'CREATE TABLE app (payload text)', { aggregateId: '{payload.id}' });
    const escapes = ['\\u0000', '\\ud83d', '\\uDE00', '\\ud83d\\ud83d\\ude00\\ude00'];
    const write = (payload) => db.query('INSERT INTO app VALUES ($1)', [payload]);
    for (const text of escapes) await write(`{"cut": "${text}", "id": "\\ud83d\\ude00"}`);
    for (const text of escapes) await write(`{"id": "${text}"}`);
    const aggregates = await outbox.column("CASE status WHEN 'DEAD' THEN status ELSE aggregate_id END");
    expect(aggregates).toEqual([...escapes.map(() => '😀'), ...escapes.map(() => 'DEAD')]);
  });

  test('a migration does not go on without a default column that was renamed, nor take up a new one', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    await db.query("ALTER TABLE app RENAME aggregate_id TO owner; ALTER TABLE app ADD route_topic text DEFAULT 'x'");
    await expect(outbox.migrate()).rejects.toThrow('column aggregate_id was taken by default, and is gone');
    await db.query('ALTER TABLE app RENAME owner TO aggregate_id');
    await outbox.migrate();
    await write(db, ['a', 1]);
    expect(await outbox.copies()).toMatchObject([{ aggregate_id: 'a', route_topic: null }]);
  });
});

test('no claim overtakes a kept row whose aggregate is unknown', async () => {
  const db = await createDatabase();
  const hook = await startWebhook();
  const spec = { sinks: [hook.sink()], routing: { legacy: { format: 'Payload' } } };
  const outbox = await captured(db, plainTable, {}, spec);
  await write(db, ['a', 1], ['z', 0]);
  await db.query('ALTER TABLE app RENAME aggregate_id TO owner');
  await write(db, ['a', 2], ['b', 3]);
  await db.query('ALTER TABLE app RENAME owner TO aggregate_id');
  await write(db, ['a', 4], ['b', 5]);
  // While this lock is held, the relay cannot mend the rows.
  const locker = await db.connect();
  await locker.query(`BEGIN; SELECT FROM ${outbox.table} WHERE status = 'DEAD' FOR UPDATE`);
  await outbox.start();
  const sent = (aggregate) => hook.requests.filter((r) => r.headers['aggregate-id'] === aggregate).map((r) => r.body);
  await until(
    'the older rows are recorded',
    async () => (await outbox.column('status')).filter((s) => s === 'PUBLISHED').length >= 2,
  );
  expect((await outbox.column('status')).slice(2)).toEqual(['DEAD', 'DEAD', 'PENDING', 'PENDING']);
  await locker.query('COMMIT');
  await outbox.drained();
  expect([sent('a'), sent('b')]).toEqual([
    ['1', '2', '4'],
    ['3', '5'],
  ]);
});

test('a read claims no lone event that is behind such a row', async () => {
  const db = await createDatabase();
  const outbox = await captured(db, plainTable, {}, { mode: 'MultiReplica' });
  const store = await openStore(outbox);
  await write(db, ['z', 0]);
  await store.findDue(beginning);
  await db.query('ALTER TABLE app RENAME aggregate_id TO owner');
  await write(db, ['a', 1]);
  await db.query('ALTER TABLE app RENAME owner TO aggregate_id');
  await write(db, ['a', 2]);
  const { claimed } = await store.findDue(beginning, { maxRows: 500, maxBytes: 1e6 });
  expect(claimed.rows.map(({ payload }) => payload)).toEqual(['0']);
  expect((await outbox.column('last_error'))[1]).toContain('Every later event waits');
});

test('claims wait while a new mapping is applied to the kept rows, and for no row that is kept later', async () => {
  const db = await createDatabase();
  const outbox = await captured(db, plainTable, { aggregateId: '{payload.wrong}' });
  await write(db, ['a', 1]);
  const locker = await db.connect();
  await locker.query(`BEGIN; SELECT FROM ${outbox.table} FOR UPDATE`);
  await outbox.remap({});
  const migration = outbox.migrate();
  await until('it mends', async () => (await db.query('SELECT FROM relay.orders_relay_capture WHERE mending')).length);
  await write(db, ['a', 2]);
  const catalog = await readCatalog(db.pool, names);
  const free = () => outbox.column(notHeldCondition(names, catalog, onGeneratedColumns));
  expect(await free()).toEqual([false, false]);
  await write(db, ['x'.repeat(3000), 3]);
  await locker.query('COMMIT');
  await migration;
  expect(await free()).toEqual([true, true, true]);
  expect((await outbox.column(brief)).slice(0, 2)).toEqual(['PENDING a 1', 'PENDING a 2']);
});

test('dead retry leaves a kept row, which blocks its aggregate until it is skipped', async () => {
  const db = await createDatabase();
  const hook = await startWebhook();
  const outbox = await captured(
    db,
    plainTable,
    { eventId: '{id}', eventType: '{payload.type}' },
    { sinks: [hook.sink()] },
  );
  await write(db, ['a', 'secret'], ['a', '{"type": "t"}'], ['b', '{"type": "t"}']);
  const relay = await outbox.start();
  await until('the other aggregate goes', () => hook.ids().length > 0);
  const [{ event_id }] = await outbox.copies();
  await until('it is logged', () => relay.logs().some((line) => line.event_id === event_id && line.level === 'error'));
  expect(relay.output()).not.toContain('secret');

  const { stdout } = await outbox.cli(['status'], noUrl);
  expect(stdout).toContain('a mend of the table or spec.capture, or dead skip');
  expect(stdout).not.toContain('dead retry');
  const byId = await outbox.cli(['dead', 'retry', event_id, '--yes'], noUrl);
  expect(byId).toMatchObject({ code: 1, stderr: expect.stringContaining('could not be mapped') });
  expect((await outbox.cli(['dead', 'retry', '--all', '--yes'], noUrl)).stdout).toContain('Still DEAD: 1 captured row');
  expect(hook.ids()).toEqual(['3']);
  await outbox.cli(['dead', 'skip', event_id, '--reason', 'junk', '--yes'], noUrl);
  await outbox.drained();
  expect(hook.ids()).toEqual(['3', '2']);
});
