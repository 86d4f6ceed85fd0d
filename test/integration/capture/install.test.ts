import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { onEachVersion } from '../database/versions.ts';
import { captured, capturing, createRole, plainTable } from './rig.ts';

const objects = async (db) =>
  db.query(`SELECT relname AS name, xmin::text FROM pg_class WHERE oid > 16383
    UNION ALL SELECT proname, xmin::text FROM pg_proc WHERE oid > 16383
    UNION ALL SELECT nspname, xmin::text FROM pg_namespace WHERE oid > 16383
    UNION ALL SELECT tgname, xmin::text FROM pg_trigger ORDER BY 1`);

const psql = (url, input) => execFileSync('psql', [url, '-qX', '-v', 'ON_ERROR_STOP=1'], { input, stdio: 'pipe' });
const write = (client, payload) =>
  client.query("INSERT INTO app (aggregate_id, event_type, payload) VALUES ('a', 't', $1)", [payload]);

onEachVersion((newDatabase) => {
  test('what cannot be captured is refused before anything changes', async () => {
    const db = await newDatabase();
    await db.query(`${plainTable}; CREATE VIEW seen AS TABLE app; CREATE TABLE bare (id int, doc json);
      CREATE TABLE used AS SELECT '{}' AS payload; CREATE TABLE parent (payload text); CREATE TABLE child () INHERITS (parent);
      CREATE TABLE parted (payload text) PARTITION BY LIST (payload); CREATE TABLE part PARTITION OF parted DEFAULT`);
    const before = await objects(db);
    const outbox = await capturing(db);
    for (const [capture, says] of [
      [{ table: 'App' }, 'does not exist'],
      [{ table: 'seen' }, 'not a table'],
      [{ table: 'parent' }, 'inherit'],
      [{ table: 'part' }, 'Capture public.parted'],
      [{ table: 'used' }, 'capture.backfill: {none: true}'],
      [{ table: 'bare' }, 'capture.payload needs column payload, which it does not have. Its columns are id, doc'],
      [{ headers: { a: '{Id}' } }, 'capture.headers needs column "Id"'],
      [{ backfill: { orderBy: ['at'] } }, 'capture.backfill needs column at'],
      [{ payload: 'id' }, 'column id is integer, and capture.payload needs text, JSON or bytes'],
      [{ eventType: '{id.type}' }, 'capture.eventType needs text, JSON or bytes'],
      [{ table: 'bare', payload: 'doc', occurredAt: 'doc' }, 'needs a time'],
      [{ where: [{ column: 'id', in: ['one'] }] }, 'capture.where does not suit'],
      [{ table: 'bare', payload: 'doc', backfill: { orderBy: ['doc'] } }, 'capture.backfill does not suit'],
      [{ headers: { id: '{id}', ID: '{id}' } }, 'differ only in case'],
      [{ headers: { 'a\0': '{id}' } }, 'a NUL character'],
      [{ timeZone: 'Mars/Olympus' }, 'capture.timeZone'],
    ]) {
      await outbox.remap(capture);
      await expect(outbox.migrate()).rejects.toMatchObject({
        reason: 'Unsuitable',
        message: expect.stringContaining(says),
      });
    }
    expect(await objects(db)).toEqual(before);
  });

  test("a capture never fills an application's table, adopted or not", async () => {
    const db = await newDatabase();
    await db.query(`${plainTable}; CREATE TABLE outbox_event (event_id varchar(96) PRIMARY KEY, aggregate_id text, event_type text,
      payload text, occurred_at timestamptz, correlation_id text, idempotency_key text, status text, attempt_count int,
      next_attempt_at timestamptz)`);
    const outbox = await capturing(db, {}, { database: { schema: 'public', table: 'outbox_event' } });
    for (let round = 0; round < 2; round++) {
      const before = await objects(db);
      await expect(outbox.migrate()).rejects.toThrow("is an application's table");
      expect(await objects(db)).toEqual(before);
      await createOutbox({}, { database: db });
    }
  });

  test('an outbox of ours is copied whole, and captures cannot feed each other', async () => {
    const db = await newDatabase();
    const first = await capturing(db, null, { name: 'first' });
    await first.migrate();
    const second = await capturing(db, { schema: 'relay', table: 'first' }, { name: 'second' });
    await second.migrate();
    const event = {
      payload: null,
      payload_bytes: Buffer.of(0, 255),
      payload_content_type: 'application/avro',
      route_topic: 't',
      route_key: 'k',
      headers: { a: 'b' },
      correlation_id: 'c',
      idempotency_key: 'i',
      occurred_at: new Date('2020-01-01'),
      next_attempt_at: new Date('2090-01-01'),
    };
    const id = await first.insert(event);
    expect(await second.copies()).toMatchObject([{ ...event, captured_id: id, aggregate_id: 'a', status: 'PENDING' }]);

    const before = await objects(db);
    await first.remap({ schema: 'relay', table: 'second', backfill: { none: true } });
    await expect(first.migrate()).rejects.toThrow('could feed itself');
    const third = await capturing(
      db,
      { schema: 'relay', table: 'second', backfill: { none: true } },
      { name: 'third' },
    );
    await expect(third.migrate()).rejects.toThrow('Capture relay.first instead');
    expect(await objects(db)).toEqual(before);

    // Without its capture, the table is an outbox like any other.
    await (await second.migrator()).removeCapture();
    await third.remap({ schema: 'relay', table: 'second', backfill: { orderBy: ['relay_seq'] } });
    await expect(third.migrate()).rejects.toThrow('cannot be backfilled');
    await third.remap({ schema: 'relay', table: 'second', backfill: { none: true } });
    await third.migrate();
    const direct = await second.insert({});
    expect(await third.column('captured_id')).toEqual([direct]);
  });

  test('a second migration changes nothing, and waits for no writer', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    const before = await objects(db);
    const writer = await db.connect();
    await writer.query('BEGIN');
    await write(writer, '1');
    expect(await outbox.migrate()).toBe('');
    const unchanged = (all) => all.filter(({ name }) => !name.endsWith('_relay_mend'));
    expect(unchanged(await objects(db))).toEqual(unchanged(before));
  });

  test('writers go on while the install waits for an open transaction', async () => {
    const db = await newDatabase();
    await db.query(plainTable);
    const outbox = await capturing(db, { backfill: { none: true } });
    const [open, writer] = [await db.connect(), await db.connect()];
    await open.query('BEGIN');
    await write(open, 'old');
    const said = [];
    const migration = (await outbox.migrator()).migrate({ onProgress: (message) => said.push(message) });
    const waits = "SELECT FROM pg_locks WHERE relation = 'app'::regclass AND NOT granted";
    await until('the install waits', async () => (await db.query(waits)).length > 0);
    await write(writer, 'meanwhile');
    await until('it says why', () => said.join().includes('"public"."app" is in use by a transaction'));
    await open.query('COMMIT');
    await migration;
    await write(writer, 'new');
    expect(await outbox.column('payload')).toEqual(['new']);
  });

  test('a first row that commits during the install is not passed over', async () => {
    const db = await newDatabase();
    await db.query(plainTable);
    const outbox = await capturing(db);
    const open = await db.connect();
    await open.query('BEGIN');
    await write(open, '1');
    const refused = expect(outbox.migrate()).rejects.toThrow('has rows');
    const waits = "SELECT FROM pg_locks WHERE relation = 'app'::regclass AND NOT granted";
    await until('the install waits', async () => (await db.query(waits)).length > 0);
    await open.query('COMMIT');
    await refused;
  });

  test('a change of the mapping under load loses nothing', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable, { eventId: '{id}', eventType: 'v0' });
    let writing = true;
    const writers = [0, 1, 2].map(async () => {
      const client = await db.connect();
      while (writing) await write(client, '{}');
    });
    for (const eventType of ['v1', 'v2']) {
      await outbox.remap({ eventId: '{id}', eventType });
      expect(await outbox.migrate()).toContain('changed the capture');
      await until('it is in use', async () => (await outbox.column('event_type')).at(-1) === eventType);
    }
    writing = false;
    await Promise.all(writers);
    const ids = (await db.query('SELECT id FROM app ORDER BY id')).map(({ id }) => id);
    expect((await outbox.column('captured_id::int')).sort((a, b) => a - b)).toEqual(ids);
    const types = await outbox.column('event_type');
    expect(types).toEqual(types.toSorted());
  });

  test('the writer needs no right and gains none, and no role need be a superuser', async () => {
    const db = await newDatabase();
    const [owner, migrating, relay, writer] = [
      await createRole(db),
      await createRole(db),
      await createRole(db),
      await createRole(db),
    ];
    await db.query(`GRANT CREATE ON DATABASE ${db.name} TO ${migrating.name}; GRANT CREATE ON SCHEMA public TO ${owner.name};
      ALTER DEFAULT PRIVILEGES FOR ROLE ${migrating.name} GRANT EXECUTE ON FUNCTIONS TO ${writer.name}`);
    const app = await owner.connect();
    await app.query(`CREATE TABLE app (aggregate_id text, event_type text, payload text) PARTITION BY LIST (aggregate_id);
      GRANT INSERT ON app TO ${writer.name}`);
    const outbox = await capturing(db, {}, { database: { migrationUrlSecretRef: { name: 'ddl', key: 'uri' } } });
    await outbox.writeSecret('db/uri', relay.url);
    await outbox.writeSecret('ddl/uri', migrating.url);
    await expect(outbox.migrate()).rejects.toThrow(`GRANT SELECT, TRIGGER ON "public"."app" TO ${migrating.name};`);
    await app.query(`GRANT SELECT, TRIGGER ON app TO ${migrating.name}`);
    await outbox.migrate();
    await db.query(`REVOKE ALL ON FUNCTION relay.orders_relay_mend FROM ${relay.name}`);
    await expect((await outbox.migrator()).check()).rejects.toThrow('GRANT EXECUTE ON FUNCTION');
    await outbox.migrate();
    await (await outbox.migrator()).check();

    await app.query('CREATE TABLE app_rest PARTITION OF app DEFAULT');
    const session = await writer.connect();
    await write(session, '1');
    await app.query('ALTER TABLE app RENAME payload TO body');
    await session.query("INSERT INTO app VALUES ('a', 't', '2')");
    await app.query('ALTER TABLE app RENAME body TO payload');
    await (await relay.connect()).query('SELECT relay.orders_relay_mend(NULL, 10)');
    expect(await outbox.column('status || payload')).toEqual(['PENDING1', 'PENDING2']);

    await expect(session.query(`SELECT FROM ${outbox.table}`)).rejects.toThrow('permission denied');
    const functions = await db.query(
      `SELECT has_function_privilege($1, oid, 'EXECUTE') AS may, proowner::regrole::text AS owner,
         NOT prosecdef OR 'search_path=pg_catalog, pg_temp' = ANY (proconfig) AS pinned
       FROM pg_proc WHERE pronamespace = 'relay'::regnamespace GROUP BY 1, 2, 3`,
      [writer.name],
    );
    expect(functions).toEqual([{ may: false, owner: migrating.name, pinned: true }]);
    await (await outbox.migrator()).removeCapture();
    await write(session, '3');
    expect(await outbox.copies()).toHaveLength(2);
  });

  test('a migration closes functions that a restore opened, and follows a new owner of the table', async () => {
    const db = await newDatabase();
    const [owner, stranger] = [await createRole(db), await createRole(db)];
    const outbox = await captured(db, plainTable);
    await db.query(`GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA relay TO PUBLIC;
      GRANT USAGE ON SCHEMA relay TO ${owner.name}; ALTER TABLE ${outbox.table} OWNER TO ${owner.name}`);
    await outbox.migrate();
    const functions = await db.query(
      `SELECT DISTINCT has_function_privilege($1, oid, 'EXECUTE') AS may, proowner::regrole::text AS owner
       FROM pg_proc WHERE proname LIKE 'orders_relay%' AND prosecdef`,
      [stranger.name],
    );
    expect(functions).toEqual([{ may: false, owner: owner.name }]);
    await write(db, '1');
    expect(await outbox.column('payload')).toEqual(['1']);
    expect(await db.query("SELECT relay.orders_relay_look(false) #> '{watched,gaps}' AS gaps")).toEqual([{ gaps: [] }]);
  });

  test('only the owner changes or removes a capture', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, plainTable);
    const before = await objects(db);
    await outbox.remap({ eventType: 'other' }, {}, { name: 'rival' });
    await expect(outbox.migrate()).rejects.toThrow('belongs to the OutboxRelay default/orders');
    await expect((await outbox.migrator()).removeCapture()).rejects.toThrow('default/orders');

    await db.query("UPDATE relay.orders_relay_state SET owner = 'default/orders', installation = 'east'");
    await outbox.remap({ eventType: 'other' });
    await expect(outbox.migrate('west')).rejects.toThrow('takeOverFrom: default/orders@east');
    await expect((await outbox.migrator('west')).removeCapture()).rejects.toThrow('default/orders@east');
    expect(await objects(db)).toEqual(before);

    await outbox.remap({ eventType: 'other' }, { database: { takeOverFrom: 'default/orders@east' } });
    expect(await outbox.migrate('west')).toContain('changed the capture');
  });

  test('a capture is dropped or moved only by --remove-capture, which keeps the copies', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, `${plainTable}; CREATE TABLE other (payload text)`);
    for (const capture of [null, { table: 'other' }]) {
      await outbox.remap(capture);
      await expect(outbox.migrate()).rejects.toThrow('--remove-capture');
    }
    await expect(db.query(`DROP TABLE ${outbox.table}`)).rejects.toThrow('depend on it');
    await write(db, '1');
    expect(await outbox.cli(['migrate', '--remove-capture'], { env: { DATABASE_URL: '' } })).toMatchObject({ code: 0 });
    expect(await db.query('SELECT FROM pg_trigger')).toEqual([]);
    await write(db, '2');
    await outbox.migrate();
    await db.query("INSERT INTO other VALUES ('3'); ALTER TABLE other RENAME TO renamed");
    await outbox.remap({ table: 'renamed' });
    await outbox.migrate();
    await db.query("INSERT INTO renamed VALUES ('4')");
    expect(await outbox.column('payload')).toEqual(['1', '3', '4']);
  });

  test('the printed script installs what the check demands', async () => {
    const db = await newDatabase();
    await db.query(plainTable);
    const outbox = await capturing(db, {}, { database: { migrations: 'External' } });
    const check = async () => (await outbox.migrator()).check();
    const runScript = async () => psql(db.url, (await outbox.migrator()).script());
    await runScript();
    await check();
    await write(db, '1');
    await outbox.remap({ eventType: 'new' });
    await expect(check()).rejects.toThrow(/is not the resource's.*migrate --print/);
    await runScript();
    await db.query('ALTER TABLE app DISABLE TRIGGER USER');
    await expect(check()).rejects.toThrow('missing or disabled');
    await runScript();
    await check();
    await write(db, '2');
    expect(await outbox.column('event_type')).toEqual(['t', 'new']);
    psql(db.url, (await outbox.migrator()).removalScript());
    await expect(check()).rejects.toThrow('is not installed');
  });
});

test('a virtual column, which is NULL in a trigger, is refused', async () => {
  const db = await createDatabase();
  await db.query("CREATE TABLE app (payload jsonb, aggregate_id text GENERATED ALWAYS AS (payload ->> 'id') VIRTUAL)");
  await expect((await capturing(db)).migrate()).rejects.toThrow('column aggregate_id is virtual');
});
