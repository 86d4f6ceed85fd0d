import pg from 'pg';
import { expect, test } from 'vitest';
import { onPlainColumns } from '../../../src/stores/postgres/indexed.ts';
import { indexKinds, indexName } from '../../../src/stores/postgres/indexes.ts';
import { readMigrations } from '../../../src/stores/postgres/migrate/files.ts';
import { isPooledByTransaction } from '../../../src/stores/postgres/migrate/pooler.ts';
import { namesOf } from '../../../src/stores/postgres/names.ts';
import { checkSchema, requiredVersion } from '../../../src/stores/postgres/schema.ts';
import { startPooler } from '../../support/database-access.ts';
import { catalogOf, existingTable, insertRows, migrateHere } from '../../support/existing-table.ts';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { runProcess } from '../../support/process.ts';
import { until } from '../../support/until.ts';
import { onEachVersion } from './versions.ts';

const names = namesOf({ schema: 'public', table: 'outbox_event' });

onEachVersion((newDatabase) => {
  test('rows written with no number while the constraint was dropped go behind the others', async () => {
    const db = await newDatabase();
    await migrateHere(db);
    await db.query(`ALTER TABLE outbox_event DROP CONSTRAINT outbox_event_relay_numbered;
      INSERT INTO outbox_event (event_id, aggregate_id, event_type, relay_seq)
      VALUES ('1', 'a', 't', DEFAULT), ('2', 'a', 't', 0), ('3', 'a', 't', 0)`);
    await migrateHere(db);
    expect(await db.query('SELECT event_id, relay_seq FROM outbox_event ORDER BY 1')).toEqual(
      ['1', '2', '3'].map((n) => ({ event_id: n, relay_seq: n })),
    );
  });

  test('three columns make an event, with a time-ordered id; a sixth status or a partial canonical row is refused', async () => {
    const db = await newDatabase();
    expect(await migrateHere(db)).toMatchObject({ version: requiredVersion, adopted: false, eventIdType: 'text' });
    const rows = await db.query(
      `INSERT INTO outbox_event (aggregate_id, event_type, payload)
       SELECT 'a', 't', NULL FROM generate_series(1, 20) n WHERE pg_sleep(0.002 + 0 * n)::text = '' RETURNING *`,
    );
    const ids = rows.map((row) => row.event_id);
    expect(ids).toEqual(ids.toSorted());
    expect(rows.map((row) => Number(row.relay_seq))).toEqual(ids.map((_, index) => index + 1));
    for (const row of rows) {
      expect(row).toMatchObject({ status: 'PENDING', attempt_count: 0 });
      expect(row.event_id).toMatch(/^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
      expect(Number.parseInt(row.event_id.replace('-', '').slice(0, 12), 16)).toBeLessThanOrEqual(
        row.occurred_at.getTime(),
      );
    }
    for (const change of ["status = 'SENT'", "contract_id = 'c'", "causation_id = 'c'"]) {
      await expect(db.query(`UPDATE outbox_event SET ${change}`)).rejects.toMatchObject({ code: '23514' });
    }
    expect(await db.query("SELECT FROM pg_trigger WHERE tgrelid = 'outbox_event'::regclass")).toEqual([]);
  });

  test('runs at once, and a further run changes nothing and needs no lock that a writer holds', async () => {
    const db = await newDatabase();
    await Promise.all([1, 2, 3, 4].map(() => migrateHere(db)));
    const before = await catalogOf(db);
    const writer = await db.connect();
    await writer.query("BEGIN; INSERT INTO outbox_event (aggregate_id, event_type) VALUES ('a', 't')");
    await migrateHere(db, { lockPatienceMs: 0 });
    expect(await catalogOf(db)).toEqual(before);
    expect(await db.query('SELECT schema_version FROM outbox_event_relay_state')).toEqual([
      { schema_version: requiredVersion },
    ]);
  });

  test('odd names stay names, and several outboxes share a database', async () => {
    const db = await newDatabase();
    await db.query(`ALTER DATABASE ${db.name} SET standard_conforming_strings = off`);
    const schema = 'My "Schema"; --';
    const tables = ["it's $sql$ {{table}} %s \\ $1\n", `${'é'.repeat(31)}a`, `${'é'.repeat(31)}b`, 'select'];
    await db.query(`CREATE SCHEMA "a$_sql$"; ${existingTable({}, { name: '"a$_sql$"."%I\'$sql$"' })}`);
    await db.query(insertRows(1, 3, {}, '"a$_sql$"."%I\'$sql$"'));
    const outboxes = [...tables.map((table) => ({ schema, table })), { schema: 'a$_sql$', table: "%I'$sql$" }];
    await Promise.all(outboxes.map((outbox) => migrateHere(db, outbox)));
    for (const outbox of outboxes) {
      const { table } = namesOf(outbox);
      expect(await db.query(insertRows(9, 9, {}, table).replace(/;$/, ' RETURNING relay_seq'))).toEqual([
        { relay_seq: '1' },
      ]);
    }
  });

  test('an outbox waits for another whose long name begins the same, while that one is being created', async () => {
    const db = await newDatabase();
    const [first, second] = ['a', 'b'].map((last) => ({ schema: 'public', table: 'x'.repeat(62) + last }));
    const other = await db.connect();
    const [, creation] = readMigrations({ names: namesOf(first), ordering: 'Insertion' }, onPlainColumns);
    await other.query(`BEGIN; ${creation.steps[0].sql}`);
    const migrating = migrateHere(db, second);
    const waits = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await until('it waits', async () => (await db.query(waits)).length > 0);
    await other.query('COMMIT');
    expect(await migrating).toMatchObject({ adopted: false });
  });

  test.each(['Insertion', 'OccurredAt'])(
    'the printed SQL creates and adopts as the command does (%s)',
    async (ordering) => {
      const indexesOf = (db) =>
        db.query("SELECT indexdef FROM pg_indexes WHERE tablename = 'outbox_event' ORDER BY indexname");
      const created = await createOutbox({ ordering }, { database: await newDatabase(), migrate: false });
      const { stdout } = await created.cli(['migrate', '--print'], { env: { DATABASE_URL: 'not needed' } });
      const adopted = await newDatabase();
      await adopted.query(existingTable({ aggregate_id: 'text COLLATE "C"', status: 'text' }) + insertRows(1, 5));
      // Each part in a transaction where its heading allows one, as a migration tool would run it.
      const parts = stdout.split(/^(?=-- ==== )/m);
      const script = parts
        .map((part) => (part.includes('NO TRANSACTION') ? part : `BEGIN;\n${part}\nCOMMIT;\n`))
        .join('');
      for (const db of [created, adopted]) {
        await runProcess('psql', ['-X', '-v', 'ON_ERROR_STOP=1', db.url], { input: script + script });
        expect(await checkSchema(db.pool, names, ordering)).toMatchObject({ adopted: db === adopted });
      }
      const built = [await indexesOf(created), await indexesOf(adopted)];
      expect(built.map((indexes) => indexes.length)).toEqual([5, 5]);

      const dropAll = `DROP INDEX ${indexKinds.map((kind) => indexName(names, kind, ordering))}`;
      for (const db of [created, adopted]) await db.query(dropAll);
      await expect(runProcess('psql', ['-X', '-v', 'ON_ERROR_STOP=1', created.url], { input: script })).rejects.toThrow(
        'outbox-relay doctor prints the SQL',
      );
      for (const db of [created, adopted]) await migrateHere(db, { ordering });
      expect([await indexesOf(created), await indexesOf(adopted)]).toEqual(built);
    },
  );
});

test('an older schema is refused, and a newer one is accepted and left alone', async () => {
  const db = await createDatabase();
  const check = (ordering = 'Insertion') => checkSchema(db.pool, names, ordering);
  await expect(check()).rejects.toThrow(/does not exist in database "test_\w+". To mend it: outbox-relay migrate/);
  await migrateHere(db);
  await expect(check('OccurredAt')).rejects.toThrow('was migrated for ordering Insertion');
  await expect(migrateHere(db, { ordering: 'OccurredAt' })).rejects.toThrow('was migrated for ordering Insertion');

  await db.query('UPDATE outbox_event_relay_state SET schema_version = schema_version - 1');
  await expect(check()).rejects.toThrow(`older than the ${requiredVersion} that this relay needs`);

  await db.query('UPDATE outbox_event_relay_state SET schema_version = 99; ALTER TABLE outbox_event ADD later text');
  await db.query('DROP INDEX outbox_event_relay_dead');
  const before = await catalogOf(db);
  expect(await migrateHere(db)).toMatchObject({ version: 99 });
  expect(await catalogOf(db)).toEqual(before);
});

test('mends a dropped or wrong index, a dropped table, and a table restored without its state', async () => {
  const db = await createDatabase();
  await migrateHere(db);
  await db.query('DROP INDEX outbox_event_relay_head');
  await expect(checkSchema(db.pool, names, 'Insertion')).rejects.toThrow('"outbox_event_relay_head" is missing');
  await db.query("CREATE INDEX outbox_event_relay_head ON outbox_event (aggregate_id) WHERE status <> 'PUBLISHED'");
  await expect(checkSchema(db.pool, names, 'Insertion')).rejects.toThrow('is on other columns');
  await migrateHere(db);
  await db.query('DROP TABLE outbox_event');
  expect(await migrateHere(db)).toMatchObject({ adopted: false });
  // Nothing says any more whose history this is, so it must not be reaped by default.
  await db.query('DROP TABLE outbox_event_relay_state');
  expect(await migrateHere(db)).toMatchObject({ adopted: true });
});

test('the documented way to change the ordering works', async () => {
  const db = await createDatabase();
  await migrateHere(db);
  await db.query("UPDATE outbox_event_relay_state SET ordering = 'OccurredAt'");
  await migrateHere(db, { ordering: 'OccurredAt' });
  await db.query('DROP INDEX CONCURRENTLY outbox_event_relay_head');
  expect(await checkSchema(db.pool, names, 'OccurredAt')).toMatchObject({ adopted: false });
});

test('the state can be updated under a publication of all tables', async () => {
  const db = await createDatabase();
  await db.query('CREATE PUBLICATION everything FOR ALL TABLES');
  await migrateHere(db);
  expect(await db.query("UPDATE outbox_event_relay_state SET owner = 'a/b' RETURNING owner")).toEqual([
    { owner: 'a/b' },
  ]);
});

test('External and --check only check', async () => {
  const outbox = await createOutbox({}, { migrate: false });
  const missing = { code: 1, stderr: expect.stringContaining('does not exist') };
  expect(await outbox.cli(['migrate', '--check'])).toMatchObject(missing);
  await outbox.configure({ database: { migrations: 'External' } });
  expect(await outbox.cli(['migrate'])).toMatchObject(missing);
  expect((await catalogOf(outbox)).relations).toEqual([]);
  await migrateHere(outbox);
  expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0 });
});

test.each([1, 2, 3])('knows a pooler in transaction mode that lends %i connections in turn', async (connections) => {
  const outbox = await createOutbox({}, { migrate: false });
  const url = await startPooler(outbox, 'transaction', connections);
  async function connect() {
    const client = new pg.Client(url);
    await client.on('error', () => {}).connect();
    return client;
  }
  const clients = await Promise.all(Array.from({ length: connections }, connect));
  for (const client of clients) await client.query('BEGIN');
  for (const client of clients) await client.query('COMMIT');
  expect(await isPooledByTransaction(clients[0], connect)).toBe(true);
});

test('refuses to migrate through a pooler in transaction mode, but not in session mode', async () => {
  const outbox = await createOutbox({}, { migrate: false });
  const through = async (mode) => ({ env: { DATABASE_URL: await startPooler(outbox, mode) } });
  const byTransaction = await through('transaction');
  expect(await outbox.cli(['migrate'], byTransaction)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('migrationUrlSecretRef'),
  });
  expect((await catalogOf(outbox)).relations).toEqual([]);
  expect(await outbox.cli(['migrate'], await through('session'))).toMatchObject({ code: 0 });
  expect(await outbox.cli(['migrate'], byTransaction)).toMatchObject({ code: 0 });
});
