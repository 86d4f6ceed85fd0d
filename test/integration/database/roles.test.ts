import { expect, test } from 'vitest';
import { describeDatabaseError } from '../../../src/stores/postgres/errors.ts';
import { createRole } from '../../support/database-access.ts';
import { catalogOf, existingTable, insertRows, migrateHere } from '../../support/existing-table.ts';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { startWebhook } from '../../support/webhook.ts';

/** An outbox whose relay has one role, and whose migrations have another that is no superuser. */
async function twoRoles(database = {}) {
  const db = await createDatabase();
  const [owner, relay] = [await createRole(db), await createRole(db)];
  await db.query(`ALTER DATABASE ${db.name} OWNER TO ${owner.name}`);
  const hook = await startWebhook();
  const outbox = await createOutbox(
    { sinks: [hook.sink()], database: { migrationUrlSecretRef: { name: 'ddl', key: 'uri' }, ...database } },
    { database: db, migrate: false, secrets: { 'db/uri': relay.url, 'ddl/uri': owner.url } },
  );
  return { outbox, hook, relay, owner, asOwner: await owner.connect() };
}

const fixOf = ({ stderr }) => stderr.split('To mend it: ')[1];

test("the relay's role gets every right that it needs on what a migration role creates", async () => {
  const { outbox, hook } = await twoRoles({ schema: 'events' });
  expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0 });
  const ids = [await outbox.insert(), await outbox.insert()];
  await outbox.query("SELECT setval('events.outbox_event_relay_seq', 1)");
  await outbox.start();
  await outbox.drained();
  expect(hook.ids()).toEqual(ids);
  const { findings } = JSON.parse((await outbox.cli(['doctor', '--json', '--observe', '1ms'])).stdout);
  expect(findings.filter(({ level }) => level !== 'ok')).toEqual([]);
});

test('on an adopted table, only a role that may update events may touch the state or set the sequence', async () => {
  const { outbox, hook, relay, asOwner } = await twoRoles();
  const app = await createRole(outbox);
  await asOwner.query(`${existingTable()} GRANT INSERT ON outbox_event TO ${app.name};
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO ${app.name}; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO ${app.name}`);

  const before = await catalogOf(outbox);
  const refused = await outbox.cli(['migrate']);
  expect(refused.code).toBe(1);
  expect(await catalogOf(outbox)).toEqual(before);
  expect(fixOf(refused)).toContain(`GRANT SELECT, UPDATE ON "public"."outbox_event" TO "${relay.name}";`);
  await asOwner.query(`GRANT SELECT, UPDATE ON outbox_event TO ${relay.name}`);
  expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0 });

  const asApp = await app.connect();
  await asApp.query(insertRows(1, 1));
  for (const sql of [
    "UPDATE outbox_event_relay_state SET owner = 'x'",
    'DELETE FROM outbox_event_relay_state',
    'TRUNCATE outbox_event_relay_state',
    "SELECT setval('outbox_event_relay_seq', 1)",
  ]) {
    await expect(asApp.query(sql), sql).rejects.toMatchObject({ code: '42501' });
  }
  await outbox.start();
  await outbox.drained();
  expect(hook.ids()).toEqual(['e1']);
});

test("a role that does not own the table cannot adopt it, and what a superuser adds is the owner's", async () => {
  const { outbox, relay, owner, asOwner } = await twoRoles();
  await asOwner.query(`${existingTable()} GRANT ALL ON outbox_event TO ${relay.name}`);
  await expect(migrateHere(relay)).rejects.toThrow(`role ${relay.name} does not own it: connect as ${owner.name}`);
  await migrateHere(outbox);
  expect(
    await outbox.query("SELECT DISTINCT relowner::regrole::text AS owner FROM pg_class WHERE relname LIKE 'outbox%'"),
  ).toEqual([{ owner: owner.name }]);
  // With nothing left to do, it needs no ownership.
  expect(await migrateHere(relay)).toMatchObject({ adopted: true });
});

test('row-level security that would hide rows is refused untouched, and the printed policy mends it', async () => {
  const { outbox, relay, owner, asOwner } = await twoRoles();
  await asOwner.query(`${existingTable()} GRANT ALL ON outbox_event TO ${relay.name};
    ALTER TABLE outbox_event ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY tenant ON outbox_event USING (aggregate_id = 'a1')`);
  await expect(migrateHere(owner)).rejects.toThrow(`row-level security would hide rows from role ${owner.name}`);
  await asOwner.query('ALTER TABLE outbox_event NO FORCE ROW LEVEL SECURITY');

  const before = await catalogOf(outbox);
  const refused = await outbox.cli(['migrate']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('would hide rows from the relay') });
  expect(await catalogOf(outbox)).toEqual(before);
  await asOwner.query(fixOf(refused));
  expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0 });

  await asOwner.query("CREATE POLICY narrow ON outbox_event AS RESTRICTIVE USING (event_type = 't')");
  expect(fixOf(await outbox.cli(['migrate', '--check']))).toContain('BYPASSRLS');
});

test("a database error's description quotes no data", async () => {
  const db = await createDatabase();
  await db.query(
    "CREATE TABLE t (v text PRIMARY KEY CONSTRAINT short CHECK (length(v) < 7)); INSERT INTO t VALUES ('MARKER')",
  );
  const described = (sql: string) => db.query(sql).then(() => 'no error', describeDatabaseError);
  for (const [sql, expected] of [
    ['SELECT v::json FROM t', 'SQLSTATE 22P02'],
    ['SELECT v::int FROM t', 'SQLSTATE 22P02'],
    ['INSERT INTO t SELECT v FROM t', 'unique constraint "t_pkey"'],
    ["UPDATE t SET v = v || '!'", 'check constraint "short"'],
    ["DO $$ BEGIN RAISE '%', (SELECT v FROM t); END $$", 'SQLSTATE P0001'],
    ["DO $$ BEGIN RAISE '%', (SELECT v FROM t) USING ERRCODE = '23514'; END $$", 'SQLSTATE 23514'],
  ]) {
    expect(await described(sql)).toContain(expected);
    expect(await described(sql)).not.toContain('MARKER');
  }
});
