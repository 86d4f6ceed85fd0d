import { expect, test } from 'vitest';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { onEachVersion } from '../database/versions.ts';
import { installOnly } from './backfill-rig.ts';
import { captured, capturing, createRole } from './rig.ts';

const columns = "id int, payload text DEFAULT '{}', state text DEFAULT 'NEW', tries int";
const keyed = `CREATE TABLE app (${columns}, PRIMARY KEY (id))`;
const cleanup = 'Delete';
const fill = (from, to) => `INSERT INTO app (id, payload) SELECT n, n FROM generate_series(${from}, ${to}) n`;
const left = async (db) => (await db.query('SELECT id FROM app ORDER BY 1')).map(({ id }) => id);

const publish = (outbox, which = 'true') =>
  outbox.query(
    `UPDATE ${outbox.table} SET status = 'PUBLISHED', published_at = now() WHERE status = 'PENDING' AND ${which}`,
  );

/** Does what is due, as a relay would, and resolves to what is in the way. */
async function clean(outbox) {
  for (;;) {
    const [{ more, problem }] = await outbox.query('SELECT * FROM relay.orders_relay_clean()');
    if (!more) return problem;
  }
}

async function cleanAgain(outbox) {
  await outbox.query(`UPDATE ${outbox.table} SET cleanup_at = now() WHERE cleanup_at IS NOT NULL`);
  return clean(outbox);
}

onEachVersion((newDatabase) => {
  test('only rows whose events were published are deleted', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, `${keyed}; ${fill(1, 2)}`, {
      cleanup,
      where: [{ column: 'state', in: ['NEW'] }],
      backfill: { where: [{ column: 'id', in: ['2'] }] },
    });
    await db.query(fill(3, 13));
    await publish(outbox, "payload NOT IN ('3', '4', '5', '6')");
    const change = (id, to) => `UPDATE ${outbox.table} SET ${to} WHERE payload = '${id}' AND status = 'PENDING'`;
    const again = (id, values) => `DELETE FROM app WHERE id = ${id}; INSERT INTO app VALUES (${id}, ${values})`;
    for (const sql of [
      change(4, "status = 'DEAD'"),
      change(5, "status = 'PUBLISHED', skipped_at = now()"),
      change(6, "status = 'PUBLISHED'"),
      `UPDATE ${outbox.table} SET status = 'PENDING', published_at = NULL, replay_count = 1 WHERE payload = '7'`,
      again(8, "'other'"),
      again(9, "'9'"),
      again(10, "'10', 'DRAFT'"),
      `${again(11, "'11'")}; ${change(11, "status = 'PUBLISHED', skipped_at = now()")}`,
      'UPDATE app SET tries = 1 WHERE id = 12',
    ]) {
      await db.query(sql);
    }
    expect(await clean(outbox)).toBeNull();
    expect(await left(db)).toEqual([1, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    await publish(outbox);
    await clean(outbox);
    expect(await left(db)).toEqual([1, 4, 5, 6, 10, 11]);
  });

  test('a row that moves to the key of a published one stays', async () => {
    const db = await newDatabase();
    const ddl = `CREATE TABLE app (${columns}, PRIMARY KEY (id, state)) PARTITION BY LIST (state);
      CREATE TABLE app_new PARTITION OF app FOR VALUES IN ('NEW'); CREATE TABLE app_rest PARTITION OF app DEFAULT`;
    const outbox = await captured(db, ddl, { cleanup });
    await db.query("INSERT INTO app VALUES (1, 'same', 'HELD'), (2, '2', 'NEW')");
    await publish(outbox);
    await db.query("INSERT INTO app VALUES (1, 'same', 'NEW'), (3, '3', 'HELD')");
    await db.query("DELETE FROM app WHERE id = 1 AND state = 'HELD'; UPDATE app SET state = 'HELD' WHERE id = 1");
    expect(await clean(outbox)).toBeNull();
    expect(await left(db)).toEqual([1, 3]);
  });
});

test('a key may be of any type and name, and may be renamed', async () => {
  const db = await createDatabase();
  const ddl = `CREATE TYPE kind AS ENUM ('a'); CREATE DOMAIN code AS char(4); CREATE TABLE app (
    "it's ""r""" text COLLATE "POSIX", r kind, c code, b bytea, t timestamptz, f float8, l int[], x xid8, payload text,
    PRIMARY KEY (x, "it's ""r""", r, c, b, t, f, l) INCLUDE (payload))`;
  const outbox = await captured(db, ddl, { cleanup });
  const insert = `SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'SQL, DMY'; SET extra_float_digits = -3;
    INSERT INTO app VALUES ('{",''}', 'a', 'ab', '\\x00ff', clock_timestamp(), 0.1::float8 + 0.2, '{1,2}', '7', '{}')`;
  const writer = await db.connect();
  await writer.query(insert);
  await db.query('ALTER TABLE app RENAME b TO bytes');
  await writer.query(insert);
  await db.query('VACUUM FULL app');
  await publish(outbox);
  expect(await clean(outbox)).toBeNull();
  expect(await db.query('TABLE app')).toEqual([]);
});

const trigger = (body) => `CREATE TABLE archive (id int); CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN INSERT INTO archive VALUES (OLD.id); IF OLD.id = 20 THEN ${body}; END IF; RETURN OLD; END $$;
  CREATE TRIGGER guard BEFORE DELETE ON app FOR EACH ROW EXECUTE FUNCTION guard()`;

test.each([
  [
    'the foreign key child_id_fkey',
    'CREATE TABLE child (id int REFERENCES app INITIALLY DEFERRED); INSERT INTO child VALUES (20)',
    'DELETE FROM child',
  ],
  ['keeps them locked', 'BEGIN; SELECT FROM app WHERE id = 20 FOR UPDATE', 'COMMIT'],
  ['refuses the delete (SQLSTATE P0001)', trigger("RAISE 'secret'"), 'DROP TRIGGER guard ON app'],
  ['calls the delete off', trigger('RETURN NULL'), 'DROP TRIGGER guard ON app'],
])('a delete that fails holds up no other, and is reported: %s', async (says, hinder, mend) => {
  const db = await createDatabase();
  const outbox = await captured(db, keyed, { cleanup });
  await db.query(fill(1, 40));
  await publish(outbox);
  const other = await db.connect();
  await other.query(hinder);
  await clean(outbox);
  expect(await left(db)).toEqual([20]);
  expect(await cleanAgain(outbox)).toContain(says);
  await other.query(mend);
  expect(await cleanAgain(outbox)).toBeNull();
  expect(await left(db)).toEqual([]);
});

test("it waits for another capture's backfill", async () => {
  const db = await createDatabase();
  const outbox = await captured(db, keyed, { cleanup });
  await db.query(fill(1, 2));
  await publish(outbox);
  const other = await capturing(db, { backfill: { orderBy: ['id'] } }, { name: 'billing' });
  await installOnly(other);
  expect(await clean(outbox)).toContain('has not finished its backfill');
  await other.migrate();
  expect(await other.column('payload')).toEqual(['1', '2']);
  expect(await clean(outbox)).toBeNull();
  expect(await left(db)).toEqual([]);
});

test('what cannot be cleaned up is refused', async () => {
  const db = await createOutbox();
  const role = await createRole(db);
  await db.query(`${keyed}; CREATE TABLE bare (payload text);
    GRANT CREATE ON DATABASE ${db.name} TO ${role.name}; GRANT SELECT, TRIGGER ON app, bare, outbox_event TO ${role.name}`);
  const outbox = await capturing(db);
  await outbox.writeSecret('db/uri', role.url);
  for (const [table, says] of [
    ['outbox_event', 'the outbox of another relay'],
    ['bare', 'no primary key'],
    ['app', `GRANT SELECT, DELETE ON public.app TO ${role.name};`],
  ]) {
    await outbox.remap({ table, cleanup });
    await expect(outbox.migrate()).rejects.toThrow(says);
  }
  expect(await db.query("SELECT FROM pg_namespace WHERE nspname = 'relay'")).toEqual([]);
});

test('a relay with no right to the table cleans up when that is turned on later, and the reaper waits', async () => {
  const db = await createDatabase();
  const role = await createRole(db);
  await db.query(`${keyed}; CREATE TABLE child (id int REFERENCES app)`);
  const database = { migrationUrlSecretRef: { name: 'db', key: 'owner' } };
  const outbox = await capturing(db, {}, { database, reaper: { retention: '1ms', interval: '100ms' } });
  await outbox.writeSecret('db/owner', db.url);
  await outbox.writeSecret('db/uri', role.url);
  await outbox.migrate();
  const mayClean = async () =>
    (
      await db.query("SELECT has_function_privilege($1, 'relay.orders_relay_clean()', 'EXECUTE') AS may", [role.name])
    )[0].may;
  await db.query(`${fill(1, 2)}; INSERT INTO child VALUES (2)`);
  await publish(outbox);
  expect([await mayClean(), await clean(outbox)]).toEqual([false, 'no migration has turned cleanup on']);

  await outbox.remap({ cleanup });
  await expect((await outbox.migrator()).check()).rejects.toThrow('the installed cleanup');
  await outbox.migrate();
  const relay = await outbox.start();
  await db.query(fill(3, 3));
  const blocked = () => relay.metric('outbox_problem{reason="CleanupBlocked"}');
  await until('the failure is reported', blocked);
  await until('the others are reaped', async () => (await outbox.column('payload')).join() === '2');
  expect(await left(db)).toEqual([2]);
  const [status, doctor] = await Promise.all(
    [['status'], ['doctor', '--json', '--observe', '1ms']].map((args) => outbox.cli(args)),
  );
  expect(status.stdout).toMatch(/Capture: published rows stay .* the foreign key/);
  expect(JSON.parse(doctor.stdout).findings.filter(({ check }) => check === 'capture')).toMatchObject([
    { level: 'warn', message: expect.stringContaining('the foreign key') },
  ]);
  await db.query('DELETE FROM child');
  await until('the report ends', async () => !(await blocked()));
  expect(await left(db)).toEqual([]);

  await outbox.remap({});
  await outbox.migrate();
  expect(await mayClean()).toBe(false);
  expect(await db.query("SELECT FROM pg_class WHERE relname ~ '_relay_(owed|unsent)$'")).toEqual([]);
});
