import { expect, test } from 'vitest';
import { createDatabase } from '../../support/outbox.ts';
import { capturing, createRole } from './rig.ts';

/** Its cast and its delete trigger note the role that they run as. */
const application = (partitioned: boolean) => `
  CREATE TABLE ran (what text, who text);
  GRANT INSERT ON ran TO PUBLIC;
  CREATE TYPE kind AS ENUM ('paid', 'other');
  CREATE FUNCTION shown(kind) RETURNS text LANGUAGE sql
    AS $$ INSERT INTO public.ran VALUES ('cast', current_user); SELECT format('%s', $1) $$;
  CREATE CAST (kind AS text) WITH FUNCTION shown;
  CREATE FUNCTION deleted() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO public.ran VALUES ('delete', current_user); RETURN NULL; END $$;
  CREATE TABLE app (id int PRIMARY KEY, event_type kind, payload text) ${partitioned ? 'PARTITION BY RANGE (id)' : ''};
  ${partitioned ? 'CREATE TABLE app_1 PARTITION OF app FOR VALUES FROM (0) TO (10);' : ''}
  CREATE TRIGGER deleted AFTER DELETE ON app FOR EACH ROW EXECUTE FUNCTION deleted()`;

async function setUp(partitioned: boolean, capture) {
  const db = await createDatabase();
  const owner = await createRole(db);
  await db.query(`GRANT CREATE ON SCHEMA public TO ${owner.name}`);
  const app = await owner.connect();
  await app.query(application(partitioned));
  const definers = async () =>
    (
      await db.query('SELECT proname FROM pg_proc WHERE prosecdef AND proowner = $1::regrole ORDER BY 1', [owner.name])
    ).map(({ proname }) => proname.replace('orders_relay_', ''));
  return { db, owner, app, definers, outbox: await capturing(db, capture) };
}

test.each([
  ['a superuser', false],
  ['a member of its role', true],
])("the application's code runs as the application when %s migrates", async (_who, member) => {
  const capture = { aggregateId: '{payload.id}', where: [{ column: 'event_type', in: ['paid'] }], cleanup: 'Delete' };
  const { db, owner, app, definers, outbox } = await setUp(member, capture);
  if (member) {
    const admin = await createRole(db);
    await db.query(`GRANT ${owner.name} TO ${admin.name}; GRANT CREATE ON DATABASE ${db.name} TO ${admin.name}`);
    await outbox.writeSecret('db/uri', admin.url);
  }
  await outbox.migrate();
  await app.query(`INSERT INTO app VALUES (1, 'paid', '{"id": "a"}'), (2, 'paid', '{"key": "b"}')`);
  expect(await outbox.column('status')).toEqual(['PENDING', 'DEAD']);
  await db.query(`UPDATE ${outbox.table} SET status = 'PUBLISHED', published_at = now() WHERE status = 'PENDING'`);
  expect(await db.query('SELECT problem FROM relay.orders_relay_clean()')).toEqual([{ problem: null }]);
  await outbox.remap({ ...capture, aggregateId: '{payload.key}' });
  await outbox.migrate();
  await outbox.migrate();

  expect(await outbox.column('status')).toEqual(['PUBLISHED', 'PENDING']);
  expect(await db.query("SELECT relay.orders_relay_watch('{1}') -> 'faults' AS faults")).toEqual([{ faults: [] }]);
  expect(await db.query('SELECT DISTINCT * FROM ran ORDER BY 1')).toEqual([
    { what: 'cast', who: owner.name },
    { what: 'delete', who: owner.name },
  ]);
  expect(await definers()).toEqual(member ? ['clean', 'copy', 'look', 'watch'] : ['clean', 'copy']);
  await expect(app.query('CREATE TABLE relay.mine ()')).rejects.toThrow('permission denied');
  await (await outbox.migrator()).removeCapture({});
  expect(await definers()).toEqual([]);
});

test("so does a backfill's trigger, and the application cannot read or change the copies", async () => {
  const { db, app, definers, outbox } = await setUp(false, { backfill: { all: true } });
  // The backfill stops at a row that the relay's table refuses, and its trigger stays.
  await outbox.remap(undefined);
  await outbox.migrate();
  await db.query(`ALTER TABLE ${outbox.table} ADD CHECK (payload <> '1')`);
  await app.query("INSERT INTO app VALUES (1, 'paid', '1')");
  await outbox.remap({ backfill: { all: true } });
  await expect(outbox.migrate()).rejects.toThrow();

  expect(await definers()).toEqual(['copy', 'follow']);
  await app.query("INSERT INTO app VALUES (2, 'paid', '2'); UPDATE app SET id = id + 2");
  expect(await outbox.column('payload')).toEqual(['2']);
  for (const sql of ['SELECT FROM %', "UPDATE % SET payload = ''", 'DELETE FROM %']) {
    await expect(app.query(sql.replace('%', outbox.table))).rejects.toThrow('permission denied');
  }
});

test('a stronger role that cannot give the trigger away is refused', async () => {
  const { db, owner, outbox } = await setUp(false, {});
  const admin = await createRole(db);
  await db.query(
    `GRANT ${owner.name} TO ${admin.name}; CREATE SCHEMA relay; GRANT ALL ON SCHEMA relay TO ${admin.name}`,
  );
  await outbox.writeSecret('db/uri', admin.url);
  await expect(outbox.migrate()).rejects.toThrow(`Migrate as a superuser, or as a member of ${owner.name}`);
});

test('where tests a domain over an enum, and keeps a row whose label was renamed', async () => {
  const { db, app, outbox } = await setUp(false, { where: [{ column: 'state', in: ['paid'] }] });
  await db.query('CREATE DOMAIN state AS kind; ALTER TABLE app ADD state state');
  await outbox.migrate();
  await db.query("INSERT INTO app VALUES (1, 'paid', '1', 'paid'), (2, 'paid', '2', 'other')");
  await db.query("ALTER TYPE kind RENAME VALUE 'paid' TO 'settled'");
  // A session that has planned the test already goes on by the label's number.
  await app.query("INSERT INTO app VALUES (3, 'other', '3', 'settled')");
  expect(await outbox.column('status')).toEqual(['PENDING', 'DEAD']);
});
