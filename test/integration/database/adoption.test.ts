import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createRole } from '../../support/database-access.ts';
import {
  canonicalColumns,
  catalogOf,
  existingTable,
  insertRows,
  keepDoing,
  migrateHere,
  pollOnce,
} from '../../support/existing-table.ts';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { onEachVersion } from './versions.ts';

const indexes = `CREATE INDEX app_aggregate ON outbox_event (aggregate_id, occurred_at) WHERE status <> 'PUBLISHED';
  CREATE INDEX app_waiting ON outbox_event (occurred_at) WHERE status <> 'PUBLISHED';
  CREATE INDEX app_published ON outbox_event (occurred_at) WHERE status = 'PUBLISHED';`;

/** The opposite of the rows' order in the table, with ties. */
const backwards = { occurred_at: "'2024-01-01Z'::timestamptz - n / 3 * interval '1 second'" };

const waitingIds = async (db, order: string) =>
  (await db.query(`SELECT event_id FROM outbox_event WHERE status <> 'PUBLISHED' ORDER BY ${order}`)).map(
    (row) => row.event_id,
  );

const waitsFor = (db, what: string) =>
  until(`the migration waits in ${what}`, async () => {
    const sql =
      "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE $1";
    return (await db.query(sql, [`%${what}%`]))[0]?.pid;
  });

onEachVersion((newDatabase) => {
  test('adopts under concurrent writes and polling, and the old poller and then the relay carry on', async () => {
    const outbox = await createOutbox({}, { database: await newDatabase(), migrate: false });
    await outbox.query(
      existingTable() + indexes + insertRows(1, 500, { status: "'PUBLISHED'" }) + insertRows(501, 5000),
    );
    const [app, poller] = [await createRole(outbox), await createRole(outbox)];
    await outbox.query(
      `GRANT INSERT ON outbox_event TO ${app.name}; GRANT SELECT, UPDATE ON outbox_event TO ${poller.name}`,
    );
    const before = await catalogOf(outbox);

    const [writing, polling] = [await app.connect(), await poller.connect()];
    const polled: string[] = [];
    let last = 5000;
    const stopWriter = keepDoing(() => writing.query(insertRows(++last, last)).then(() => sleep(2)));
    const stopPoller = keepDoing(async () => polled.push(...(await pollOnce(polling))));
    await until('the poller works', () => polled.length > 0);
    expect(await outbox.cli(['migrate'])).toMatchObject({ code: 0, stdout: expect.stringContaining('(adopted)') });
    const [polledThen, lastThen] = [polled.length, last];
    await until('both still work', () => polled.length > polledThen && last > lastThen + 20);
    await Promise.all([stopWriter(), stopPoller()]);

    const after = await catalogOf(outbox);
    expect(after.relations).toEqual(expect.arrayContaining(before.relations));
    expect(after.relations.map(({ relname }) => relname)).not.toContain('outbox_event_relay_reap');
    expect(after.constraints.filter(({ convalidated }) => !convalidated)).toEqual([]);
    const typeOf = (name) =>
      after.columns.find((column) => column.relname === 'outbox_event' && column.attname === name).format_type;
    expect([typeOf('event_id'), typeOf('correlation_id')]).toEqual(['character varying(96)', 'character varying(128)']);
    expect(
      await outbox.query(
        "SELECT count(*)::int AS rows FROM outbox_event WHERE payload::json ->> 'n' = substr(event_id, 2)",
      ),
    ).toEqual([{ rows: last }]);
    const waiting = await waitingIds(outbox, 'occurred_at');
    expect(await waitingIds(outbox, 'relay_seq NULLS FIRST')).toEqual(waiting);

    await outbox.start();
    await outbox.drained();
    const messages = await readTopic(outbox.topic);
    for (let aggregate = 0; aggregate < 10; aggregate++) {
      const sent = messages.filter(({ key }) => key === `a${aggregate}`).map(({ headers }) => headers['event-id']);
      expect(sent).toEqual(waiting.filter((id) => id.endsWith(`${aggregate}`)));
    }
    // Years old, but not ours to delete.
    expect(await outbox.row('e1')).toMatchObject({
      status: 'PUBLISHED',
      relay_seq: null,
      inserted_at: null,
      contract_id: null,
    });
  });

  test('gives way to writers while a long transaction holds the table, and names it in the end', async () => {
    const db = await newDatabase();
    await db.query(existingTable());
    const [long, writer] = [await db.connect(), await db.connect()];
    await long.query(`BEGIN; ${insertRows(1, 1)}`);
    await expect(migrateHere(db, { lockPatienceMs: 0 })).rejects.toThrow(
      `is in use by a transaction of role "postgres" (pid ${long.processID})`,
    );

    const migrating = migrateHere(db);
    await waitsFor(db, 'v_existed');
    // This queues behind the migration, and would wait for as long as the long transaction lasts.
    await writer.query(insertRows(2, 2));
    await long.query('COMMIT');
    await migrating;
    expect(await db.query('SELECT event_id, relay_seq FROM outbox_event ORDER BY 1')).toEqual([
      { event_id: 'e1', relay_seq: '-2' },
      { event_id: 'e2', relay_seq: '-1' },
    ]);
  });

  test('killed while numbering and while building an index, it finishes with the same order', async () => {
    const db = await newDatabase();
    await db.query(`ALTER DATABASE ${db.name} SET default_transaction_isolation = 'serializable'`);
    await db.query(existingTable() + insertRows(1, 2500, backwards));
    const expected = await waitingIds(db, 'occurred_at, ctid');
    // Stops the numbering at one row, as the old poller's lock on it would.
    await db.query(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
      CREATE TRIGGER stall BEFORE UPDATE ON outbox_event FOR EACH ROW WHEN (NEW.idempotency_key = 'k1100') EXECUTE FUNCTION stall()`);
    const other = await db.connect();
    await other.query('SELECT pg_advisory_lock(1)');
    const kill = async (when: () => Promise<number>) => {
      const failure = expect(migrateHere(db)).rejects.toThrow(/terminat/);
      await db.query('SELECT pg_terminate_backend($1)', [await when()]);
      await failure;
    };
    const numbered = async () => (await db.query('SELECT count(relay_seq)::int AS rows FROM outbox_event'))[0].rows;
    await kill(() =>
      until('half are numbered', async () => (await numbered()) > 1090).then(() => waitsFor(db, 'v_floor')),
    );
    expect(await numbered()).toBeLessThan(2500);

    await other.query('SELECT pg_advisory_unlock(1)');
    await other.query('BEGIN; SELECT 1');
    await kill(() => waitsFor(db, 'CREATE INDEX CONCURRENTLY'));
    const invalid = () => db.query('SELECT indexrelid::regclass::text AS name FROM pg_index WHERE NOT indisvalid');
    expect(await invalid()).toEqual([{ name: 'outbox_event_relay_head' }]);
    await other.query('COMMIT');

    await Promise.all([migrateHere(db), migrateHere(db), migrateHere(db)]);
    expect(await invalid()).toEqual([]);
    expect(await waitingIds(db, 'relay_seq')).toEqual(expected);
    expect(
      await db.query('SELECT count(DISTINCT relay_seq)::int AS rows, max(relay_seq)::int FROM outbox_event'),
    ).toEqual([{ rows: 2500, max: -1 }]);
  });

  test('a row that bypasses the defaults is numbered during the migration, and refused after it', async () => {
    const db = await newDatabase();
    await db.query(existingTable() + insertRows(1, 1, { status: "'PUBLISHED'" }));
    await migrateHere(db);
    const bypasses = [{ relay_seq: 'NULL' }, { relay_seq: '0' }, { inserted_at: 'NULL' }];
    for (const values of bypasses) await expect(db.query(insertRows(2, 2, values))).rejects.toThrow('relay_numbered');

    // History can be edited, and is sent again only with a place.
    await db.query('UPDATE outbox_event SET attempt_count = 2');
    await expect(db.query("UPDATE outbox_event SET status = 'PENDING'")).rejects.toThrow('relay_numbered');
    await db.query("UPDATE outbox_event SET status = 'PENDING', relay_seq = DEFAULT, inserted_at = DEFAULT");

    await db.query('ALTER TABLE outbox_event DROP CONSTRAINT outbox_event_relay_numbered');
    await db.query(bypasses.map((values, n) => insertRows(n + 2, n + 2, values)).join(''));
    const [long, writer] = [await db.connect(), await db.connect()];
    await long.query(`BEGIN; ${insertRows(5, 5)}`);
    const migrating = migrateHere(db);
    await waitsFor(db, 'ADD CONSTRAINT%relay_numbered');
    await writer.query(insertRows(6, 6));
    await long.query('COMMIT');
    await migrating;
    // Their true place is unknown, but it is not before e1, which was there first.
    expect(await waitingIds(db, 'relay_seq')).toEqual(['e1', 'e4', 'e5', 'e2', 'e3', 'e6']);
    expect((await catalogOf(db)).constraints).toContainEqual({
      conname: 'outbox_event_relay_numbered',
      convalidated: true,
    });
  });

  const uuid = "('00000000-0000-4000-8000-' || lpad(n::text, 12, '0'))::uuid";
  test.each([
    [
      'uuid keys and a jsonb payload',
      {
        event_id: 'uuid PRIMARY KEY',
        aggregate_id: 'uuid',
        correlation_id: 'uuid',
        idempotency_key: 'uuid',
        payload: 'jsonb',
      },
      { event_id: uuid, aggregate_id: uuid.replace('n::', '7::'), correlation_id: uuid, idempotency_key: uuid },
    ],
    [
      'a bigint aggregate, a json payload, and NULL where the relay has a default',
      {
        id: 'serial PRIMARY KEY',
        event_id: 'varchar(36) COLLATE "C" UNIQUE',
        aggregate_id: 'bigint',
        payload: 'json',
        status: 'text',
        attempt_count: 'smallint',
        next_attempt_at: 'timestamptz(3)',
        correlation_id: 'text',
        idempotency_key: 'text',
      },
      {
        aggregate_id: '7',
        attempt_count: 'NULL',
        next_attempt_at: 'NULL',
        correlation_id: 'NULL',
        idempotency_key: 'NULL',
      },
    ],
    [
      'the canonical columns, and its own headers, last_error and published_at',
      { ...canonicalColumns, headers: 'text', last_error: 'varchar(10)', published_at: 'timestamptz' },
      { aggregate_id: '7', headers: `'{"tenant":"t"}'` },
    ],
  ])('adopts and relays a table with %s', async (_, columns, values) => {
    let refuses = true;
    const hook = await startWebhook(() => (refuses ? 400 : 200));
    const outbox = await createOutbox(
      { sinks: [hook.sink()], retry: { baseDelay: '100ms' } },
      { database: await newDatabase(), migrate: false },
    );
    await outbox.query(existingTable(columns) + insertRows(1, 3, values));
    const files = async () => (await catalogOf(outbox)).relations;
    const before = await files();
    await migrateHere(outbox);
    expect(await files()).toEqual(expect.arrayContaining(before));
    await outbox.query(insertRows(4, 4, values));

    await outbox.start();
    const [first] = await waitingIds(outbox, 'relay_seq');
    expect((await outbox.reaches(first, 'DEAD')).last_error).toContain('400');
    const refused = hook.requests.splice(0).map(({ id }) => id);
    expect(new Set(refused)).toEqual(new Set([first]));
    refuses = false;
    expect(await outbox.cli(['dead', 'retry', first, '--yes'])).toMatchObject({ code: 0 });
    await outbox.drained();
    expect(hook.requests.map(({ body }) => JSON.parse(body).payload.n)).toEqual([1, 2, 3, 4]);
  });
});
