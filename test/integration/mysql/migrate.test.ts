import { expect, onTestFinished, test } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { serverOf } from '../../../src/stores/mysql/connection/index.ts';
import { createMigrator } from '../../../src/stores/mysql/migrate/index.ts';
import { cli } from '../../support/command.ts';
import { migratorOf, paste, shapeOf } from '../../support/mysql/migrating.ts';
import { connectTo, createMysqlOutbox, sharedMysql } from '../../support/mysql/outbox.ts';
import { uniqueName } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';

const unmigrated = (spec = {}) => createMysqlOutbox(spec, { migrate: false });
const noUrl = { env: { DATABASE_URL: '' } };

function otherDatabase() {
  const name = uniqueName('test');
  onTestFinished(async () => {
    const admin = await connectTo(sharedMysql());
    await admin.query(`DROP DATABASE IF EXISTS ${name}`).finally(() => admin.end());
  });
  return name;
}

const own = (outbox, state = 'outbox_event_relay_state') =>
  outbox.query(`UPDATE ${state} SET owner = 'default/orders', installation = 'standalone'`);

test('the command makes a table that takes three columns from a writer in any zone', async () => {
  const outbox = await unmigrated();
  expect(await outbox.cli(['migrate'], noUrl)).toMatchObject({
    code: 0,
    stdout: '`outbox_event` is at schema version 1\n',
  });
  const writer = await outbox.connect();
  await writer.query("SET time_zone = '+09:00', sql_mode = ''");
  const row = await outbox.row(await outbox.insert({}, writer));
  expect(row).toMatchObject({ event_id: expect.stringMatching(/^[-\da-f]{36}$/), status: 'PENDING' });
  for (const time of ['occurred_at', 'inserted_at', 'next_attempt_at', 'relay_at']) {
    expect(Math.abs(row[time] - Date.now())).toBeLessThan(600_000);
  }
  for (const columns of [{ event_id: 'e'.repeat(200) }, { aggregate_id: 'a'.repeat(800) }, { status: 'SENT' }]) {
    await expect(outbox.insert(columns, writer)).rejects.toThrow(/constraint/i);
  }
});

test('a migration that is cut short after any change is finished by the next', async () => {
  const schema = otherDatabase();
  const outbox = await createMysqlOutbox({ database: { schema }, ordering: 'OccurredAt' });
  const whole = await shapeOf(outbox, schema);
  const resource = await readManifest({ file: outbox.file });
  const server = serverOf({ resource, credentials: fileCredentials(outbox.directory), databaseUrl: undefined });
  let allowed = 0;
  for (let isCut = true; isCut; allowed++) {
    await outbox.query(`DROP DATABASE ${schema}`);
    let changes = 0;
    async function openSession(purpose) {
      const session = await server.openSession(purpose);
      const query = (sql) =>
        /^(CREATE|ALTER|INSERT|UPDATE)/.test(sql) && ++changes > allowed
          ? Promise.reject(new Error('cut'))
          : session.query(sql);
      return { ...session, query };
    }
    isCut = await createMigrator({ openSession }, resource)
      .migrate()
      .then(
        () => false,
        ({ message }) => message === 'cut',
      );
    await (await migratorOf(outbox)).migrate();
    expect(await shapeOf(outbox, schema)).toEqual(whole);
  }
  expect(allowed).toBeGreaterThan(5);
});

test('writers carry on while a migration waits for an open transaction', async () => {
  const outbox = await createMysqlOutbox();
  await outbox.query('ALTER TABLE outbox_event DROP KEY relay_due');
  const [open, writer] = [await outbox.connect(), await outbox.connect()];
  await open.query('BEGIN');
  await outbox.insert({}, open);
  const said = [];
  const migrator = await migratorOf(outbox);
  const migrating = migrator.migrate({ onProgress: (message) => said.push(message) });
  const waiting =
    "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'ALTER%' AND state LIKE 'Waiting%'";
  await until('the migration waits', async () => (await outbox.query(waiting)).length > 0);
  await writer.query('SET lock_wait_timeout = 10');
  await outbox.insert({}, writer);
  await until('it says so', () => said.some((message) => /is in use by .*; trying again/.test(message)));
  await open.query('COMMIT');
  await migrating;
  await migrator.check();
});

test("an application's table is refused untouched, by the command and by the script", async () => {
  const outbox = await unmigrated();
  await outbox.query('CREATE TABLE outbox_event (event_id VARCHAR(96) PRIMARY KEY, status VARCHAR(20), payload JSON)');
  const before = await shapeOf(outbox);
  expect(await outbox.cli(['migrate'], noUrl)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/never adopted.*spec\.capture\.table/),
  });
  const script = (await migratorOf(outbox)).script();
  expect(() => paste(outbox.url, script)).toThrow(/ERROR 1231/);
  expect(await shapeOf(outbox)).toEqual(before);
});

test.each(["a`b '? \\ */ é{{state}}", 'x'.repeat(63)])('the table may be called %s', async (table) => {
  const outbox = await createMysqlOutbox({ database: { table } });
  await outbox.insert();
  const migrator = await migratorOf(outbox);
  const shape = await shapeOf(outbox);
  paste(outbox.url, migrator.script());
  await migrator.check();
  expect(await shapeOf(outbox)).toEqual(shape);
});

test('a table whose name differs only in case is another table', async () => {
  const outbox = await createMysqlOutbox();
  const [{ folds }] = await outbox.query('SELECT @@lower_case_table_names AS folds');
  await outbox.query('CREATE TABLE IF NOT EXISTS OUTBOX_EVENT (status INT) ENGINE = MyISAM');
  if (!folds) await outbox.query('CREATE TRIGGER other BEFORE UPDATE ON OUTBOX_EVENT FOR EACH ROW SET NEW.status = 1');
  expect(await (await migratorOf(outbox)).check()).toMatchObject({ schemaVersion: 1 });
});

test('--print says which SQL it gives where no URL does, and takes no dialect against the URL', async () => {
  const outbox = await unmigrated();
  const print = (...flags) => cli(['migrate', '--print', '-f', outbox.file, ...flags], noUrl);
  const [guessed, asked, contradicted] = await Promise.all([
    print(),
    print('--dialect', 'mysql'),
    print('--dialect', 'postgres', '--secrets-dir', outbox.directory),
  ]);
  expect(guessed).toMatchObject({ code: 0, stderr: expect.stringMatching(/PostgreSQL's.*--dialect mysql/) });
  expect(contradicted).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('is for mysql') });
  expect(asked).toMatchObject({ code: 0, stderr: '' });
  paste(outbox.url, asked.stdout);
  await (await migratorOf(outbox)).check();
});

test('another user that migrates grants the relay its rights', async () => {
  const outbox = await unmigrated({ database: { migrationUrlSecretRef: { name: 'owner', key: 'uri' } } });
  await outbox.query('CREATE TABLE orders (id INT PRIMARY KEY)');
  const relay = await outbox.createUser('SELECT ON orders');
  await outbox.writeSecret('db/uri', relay.url);
  await outbox.writeSecret('owner/uri', outbox.url);
  const migrator = await migratorOf(outbox);
  await migrator.migrate();
  await migrator.check();
  const grants = (await outbox.query(`SHOW GRANTS FOR ${relay.name}`)).flatMap(Object.values).join('\n');
  expect(grants).toMatch(/SELECT, UPDATE, DELETE, TRIGGER ON \S+`outbox_event` /);
});

test('a user that may not create the table is told what to do, and needs no such right once it is there', async () => {
  const outbox = await unmigrated();
  const migrator = await migratorOf(outbox, (await outbox.createUser('SELECT, UPDATE, DELETE ON *')).url);
  await expect(migrator.migrate()).rejects.toMatchObject({
    reason: 'Unsuitable',
    message: expect.stringContaining('migrationUrlSecretRef'),
  });
  expect(await shapeOf(outbox)).toEqual([]);
  await (await migratorOf(outbox)).migrate();
  await migrator.migrate();
  await migrator.check();
});

test('a change of table is held until it is confirmed', async () => {
  const schema = otherDatabase();
  const outbox = await createMysqlOutbox({ database: { schema } });
  await own(outbox, `${schema}.outbox_event_relay_state`);
  const migrate = async (database) =>
    outbox.configure({ database }).then(async () => (await migratorOf(outbox)).migrate());
  await expect(migrate({ schema: 'public' })).rejects.toThrow(
    `relays the table ${schema}.outbox_event, and now names public.outbox_event`,
  );
  expect(await shapeOf(outbox)).toEqual([]);
  await migrate({ schema: 'public', confirmTable: 'public.outbox_event' });
  await own(outbox);
  await expect(migrate({ schema: 'public', table: 'outbox_evnet' })).rejects.toThrow(
    'relays the table public.outbox_event',
  );

  // The server's other databases may have resources of the same name.
  await createMysqlOutbox();
});

test('a table that was renamed with events in it is not replaced by an empty one', async () => {
  const outbox = await createMysqlOutbox();
  await outbox.insert();
  await outbox.query('RENAME TABLE outbox_event TO moved');
  await expect((await migratorOf(outbox)).migrate()).rejects.toThrow('RENAME TABLE `moved` TO `outbox_event`');
});

test('the ordering cannot change, even where the state is lost', async () => {
  const outbox = await createMysqlOutbox();
  await outbox.query('DROP TABLE outbox_event_relay_state');
  await outbox.configure({ ordering: 'OccurredAt' });
  await expect((await migratorOf(outbox)).migrate()).rejects.toThrow('set spec.ordering to Insertion');
});
