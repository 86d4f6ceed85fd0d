import { describe, expect, test } from 'vitest';
import { diagnose } from '../../../src/admin/doctor.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { beginning } from '../../../src/outbox/place.ts';
import { RowRefused } from '../../../src/outbox/store.ts';
import { createDriver } from '../../../src/stores/postgres/index.ts';
import { createRole } from '../../support/database-access.ts';
import { migrateHere } from '../../support/existing-table.ts';
import { createDatabase } from '../../support/outbox.ts';
import { openStore, origins, outboxThatWas } from '../../support/store.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { onEachVersion } from './versions.ts';

/** An outbox with the events e1 and e2 of one aggregate, and an open store whose role does not own the table. */
async function running(origin = 'created', database = undefined, spec = {}) {
  const outbox = await outboxThatWas(origin, spec, database);
  const role = await createRole(outbox);
  await outbox.query(`GRANT ALL ON outbox_event, outbox_event_relay_state, outbox_event_relay_seq TO ${role.name};
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO ${role.name}`);
  await outbox.writeSecret('db/uri', role.url);
  for (const event_id of ['e1', 'e2']) await outbox.insert({ event_id });
  const store = await openStore({ ...outbox, url: role.url });
  await store.holdLease(600_000);
  const claim = async () => {
    const { token, runs } = await store.claim([{ aggregateId: 'a', maxRows: 9, writtenBy: 4e12, behind: [] }], 1e6);
    return { token, ids: runs[0].rows.map(({ eventId }) => eventId) };
  };
  const resource = await readManifest({ file: outbox.file });
  const driver = createDriver({ resource, credentials: {}, databaseUrl: role.url });
  async function doctorsFaults() {
    const sink = { probe: async () => {}, checkTopic: async () => undefined, close: async () => {} };
    const { findings } = await diagnose(driver, {
      resource,
      observeMs: 1,
      snapshotAgeMs: 600_000,
      router: () => ({ sink: 'events', topic: 'orders' }),
      createSink: async () => sink,
    });
    return findings.flatMap(({ level, message }) => (level === 'fail' ? message : []));
  }
  const statuses = () => outbox.query('SELECT DISTINCT status FROM outbox_event');
  return { outbox, role, store, claim, driver, doctorsFaults, statuses };
}

const reapAll = (store) => Array.fromAsync(store.reap(3_600_000));
const rename = (from: string, to: string) => `ALTER TABLE ${from} RENAME TO ${to};`;
const replaceBy = (sql: string) => `${rename('outbox_event', 'former')} ${sql};`;
const putBack = (kind = 'TABLE') => `DROP ${kind} outbox_event; ${rename('former', 'outbox_event')}`;
const partition = replaceBy(`
  CREATE TABLE outbox_event (LIKE former INCLUDING DEFAULTS INCLUDING GENERATED) PARTITION BY LIST (event_type);
  CREATE TABLE old PARTITION OF outbox_event FOR VALUES IN ('old'); CREATE TABLE new PARTITION OF outbox_event DEFAULT`);
const hideE1 = "CREATE POLICY tenant ON outbox_event USING (event_id <> 'e1');";
const secure = 'ALTER TABLE outbox_event ENABLE ROW LEVEL SECURITY;';
const alter = (change: string) => `ALTER TABLE outbox_event ${change}`;
const publish = 'CREATE PUBLICATION everything FOR ALL TABLES;';
const unpublish = 'DROP PUBLICATION everything';

/** A change, what is said of it, and its mend, unless that is the SQL that is printed. `migrate` is that command. */
const changes: [sql: string, says: string | RegExp, mend?: string, tidy?: string][] = [
  [secure + hideE1, 'row-level security on "public"."outbox_event" would hide rows'],
  ['ALTER TABLE outbox_event_relay_state ENABLE ROW LEVEL SECURITY', /row-level security on .*relay_state/],
  [partition, 'is partitioned', putBack()],
  [
    `CREATE TABLE parent (LIKE outbox_event INCLUDING GENERATED) PARTITION BY LIST (event_type);
     ALTER TABLE parent ATTACH PARTITION outbox_event DEFAULT`,
    'is a partition of parent',
  ],
  ['CREATE TABLE child () INHERITS (outbox_event)', 'table inheritance with child', 'DROP TABLE child'],
  [`CREATE TABLE base (); ${alter('INHERIT base')}`, 'table inheritance with base'],
  [replaceBy('CREATE VIEW outbox_event AS TABLE former'), 'is a view', putBack('VIEW')],
  [replaceBy('CREATE TABLE outbox_event (LIKE former INCLUDING ALL)'), 'which is now former', putBack()],
  [alter('SET UNLOGGED'), 'is unlogged'],
  ['CREATE RULE frozen AS ON UPDATE TO outbox_event DO INSTEAD NOTHING', 'rule frozen rewrites'],
  ['REVOKE UPDATE ON outbox_event FROM $role', 'lacks a right'],
  ['REVOKE ALL ON outbox_event_relay_state FROM $role', 'lacks a right'],
  ['DROP INDEX outbox_event_relay_head', 'outbox_event_relay_head" is missing', 'migrate'],
  [alter('DROP CONSTRAINT outbox_event_pkey'), 'has no unique index'],
  [alter('DROP outage_at'), 'column outage_at is missing'],
  [alter('ALTER occurred_at TYPE timestamp'), 'column occurred_at is timestamp without time zone'],
  [alter('ALTER aggregate_id DROP NOT NULL'), 'allows NULL in aggregate_id'],
  [alter('DROP CONSTRAINT outbox_event_relay_status'), 'with a status that no relay looks for'],
  [alter('DROP CONSTRAINT outbox_event_relay_numbered'), 'can be written with no place', 'migrate'],
  [alter('ALTER relay_seq SET DEFAULT 7'), 'does not draw from'],
  ['ALTER SEQUENCE outbox_event_relay_seq CACHE 20', 'is cached'],
  ['ALTER SEQUENCE outbox_event_relay_seq INCREMENT -1', 'counts down'],
  [publish + alter('REPLICA IDENTITY NOTHING'), 'does not have a replica identity', undefined, unpublish],
  [alter('ALTER relay_status DROP EXPRESSION'), 'is on other columns', 'migrate'],
];

async function expectRefusedUntilMended({ outbox, role, store, claim, driver, doctorsFaults, statuses }, change) {
  const [sql, says, mend, tidy = ''] = change;
  await outbox.query(sql.replace('$role', role.name));
  await expect(store.verify(), sql).rejects.toThrow(says);
  const { fix } = await store.verify().catch((error) => error);
  for (const call of [claim, store.backlog, store.startFinding, () => reapAll(store)]) {
    await expect(call(), sql).rejects.toThrow(says);
  }
  expect((await doctorsFaults()).join('\n'), sql).toMatch(says);
  await expect((await driver.createMigrator()).check(), sql).rejects.toThrow(says);
  await expect(driver.openAdminStore({ access: 'write' }), sql).rejects.toThrow(says);

  await (mend === 'migrate' ? migrateHere(outbox) : outbox.query(mend ?? fix));
  expect(await statuses(), sql).toEqual([{ status: 'PENDING' }]);
  await store.verify();
  const { token, ids } = await claim();
  expect(ids, sql).toEqual(['e1', 'e2']);
  await store.settle(
    token,
    ids.map((eventId) => ({ eventId, status: 'PENDING' })),
  );
  await outbox.query(tidy);
}

onEachVersion((newDatabase) => {
  test('each change of the table stops the work, is named everywhere, and ends with its mend', async () => {
    const world = await running('created', await newDatabase());
    for (const change of changes) await expectRefusedUntilMended(world, change);
  });
});

test("PostgreSQL 18's refusal of REPLICA IDENTITY FULL, and of a row filter, is named", async () => {
  const world = await running();
  const full = publish + alter('REPLICA IDENTITY FULL');
  await expectRefusedUntilMended(world, [full, 'unpublished generated columns', undefined, unpublish]);
  const filtered = "CREATE PUBLICATION few FOR TABLE outbox_event WHERE (event_type = 'x')";
  await expectRefusedUntilMended(world, [
    filtered,
    'WHERE expression',
    "ALTER PUBLICATION few SET (publish = 'insert')",
  ]);
});

test('the relay moves to a copy of its table by the steps that it prints', async () => {
  const { outbox, store, claim } = await running();
  await outbox.query(replaceBy('CREATE TABLE outbox_event (LIKE former INCLUDING ALL)'));
  await outbox.insert({ event_id: 'e3' });
  const { fix } = await store.verify().catch((error) => error);
  const columns = 'event_id, aggregate_id, event_type, relay_seq, inserted_at';
  await outbox.query(`INSERT INTO outbox_event (${columns}) SELECT ${columns} FROM former;
    ${/ALTER SEQUENCE [^,]*/.exec(fix)}; DROP TABLE former`);
  await migrateHere(outbox);
  await store.verify();
  expect((await claim()).ids).toEqual(['e1', 'e2', 'e3']);
});

test('a missing right to read the sequence, or to reap, is named with its GRANT', async () => {
  const { outbox, role, store } = await running();
  await outbox.query(`REVOKE DELETE ON outbox_event FROM ${role.name}`);
  await store.verify();
  await expect(reapAll(store)).rejects.toThrow('GRANT DELETE ON "public"."outbox_event"');
  await outbox.query(`REVOKE USAGE, SELECT ON outbox_event_relay_seq FROM ${role.name}, PUBLIC`);
  await expect(store.verify()).rejects.toThrow('GRANT USAGE ON "public"."outbox_event_relay_seq"');
});

test('migrate names a table that has been partitioned, and builds nothing on it', async () => {
  const { outbox } = await running();
  await outbox.query(`${partition} DROP INDEX outbox_event_relay_head, outbox_event_relay_due`);
  await expect(migrateHere(outbox)).rejects.toThrow('is partitioned');
  expect(await outbox.query("SELECT FROM pg_index WHERE indrelid = 'outbox_event'::regclass")).toEqual([]);
});

test('events that a cached sequence numbered out of order are renumbered once it is mended', async () => {
  const { outbox, store, claim } = await running();
  await outbox.query('ALTER SEQUENCE outbox_event_relay_seq CACHE 20');
  const sessions = [await outbox.connect(), await outbox.connect()];
  for (const n of [3, 4, 5]) await outbox.insert({ event_id: `e${n}` }, sessions[n % 2]);
  await expect(store.verify()).rejects.toThrow('is cached');
  await outbox.query('ALTER SEQUENCE outbox_event_relay_seq CACHE 1');
  await store.verify();
  expect((await claim()).ids).toEqual(['e1', 'e2', 'e3', 'e4', 'e5']);
});

const trigger = (body: string, when = 'true', timing = 'BEFORE') => `
  CREATE OR REPLACE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; END $$;
  CREATE OR REPLACE TRIGGER meddle ${timing} UPDATE ON outbox_event FOR EACH ROW WHEN (${when}) EXECUTE FUNCTION meddle();`;

describe('between two checks', () => {
  const open = 'CREATE POLICY everything ON outbox_event USING (true);';
  const skipE1 = trigger('RETURN NULL', "OLD.event_id = 'e1'");
  const moveE1 = `CREATE TABLE child () INHERITS (outbox_event); DELETE FROM outbox_event WHERE event_id = 'e1';
    INSERT INTO child (event_id, aggregate_id, event_type, relay_seq) VALUES ('e1', 'a', 't', 1)`;
  const copyE2 = replaceBy(`CREATE TABLE outbox_event (LIKE former INCLUDING ALL);
    INSERT INTO outbox_event (event_id, aggregate_id, event_type) VALUES ('e3', 'a', 't')`);

  test.each([
    ['row-level security', '', secure + hideE1],
    ['a policy that narrows', secure + open, `DROP POLICY everything ON outbox_event; ${hideE1}`],
    ['a first trigger', '', skipE1],
    ['a trigger beside a foreign key', 'CREATE TABLE receipt (id varchar(96) REFERENCES outbox_event)', skipE1],
    ['a child table', '', moveE1],
    ['a second child table', 'CREATE TABLE gone () INHERITS (outbox_event); DROP TABLE gone', moveE1],
    ['a new table under the name', '', copyE2],
  ])('the claim takes nothing after %s', async (_, before, change) => {
    const { outbox, store, claim, statuses } = await running();
    await outbox.query(before);
    await store.verify();
    // This leaves the connection with a plan for the claim.
    const { token, ids } = await claim();
    expect(ids).toEqual(['e1', 'e2']);
    await store.settle(
      token,
      ids.map((eventId) => ({ eventId, status: 'PENDING' })),
    );
    await outbox.query(change);
    expect((await claim()).ids).toEqual([]);
    expect(await statuses()).toEqual([{ status: 'PENDING' }]);
  });

  test('the reaper deletes nothing from a table that has been partitioned', async () => {
    const { outbox, store } = await running();
    await outbox.query(`${partition} INSERT INTO outbox_event (aggregate_id, event_type, status, occurred_at, published_at)
      SELECT 'a', type, 'PUBLISHED', at, at FROM (VALUES ('old', now() - interval '9 days'), ('new', now())) v (type, at)`);
    await reapAll(store);
    expect(await outbox.query('SELECT FROM outbox_event')).toHaveLength(2);
  });

  test('a command changes nothing', async () => {
    const { outbox, driver, statuses } = await running();
    await outbox.query("UPDATE outbox_event SET status = 'DEAD'");
    const admin = await driver.openAdminStore({ access: 'write' });
    await outbox.query(secure + hideE1);
    const retrying = admin.resolveDead({ eventIds: ['e1', 'e2'], resolution: { kind: 'retry' } });
    await expect(retrying.finally(admin.close)).rejects.toThrow('row-level security');
    expect(await statuses()).toEqual([{ status: 'DEAD' }]);
  });

  test('hidden rows do not pass for an empty backlog', async () => {
    const { outbox, store } = await running();
    await outbox.query(secure);
    await expect(store.backlog()).rejects.toThrow('row-level security');
  });
});

describe.each(origins)('on a table that was %s, a trigger', (origin) => {
  test('that skips or changes a claim or an outcome has it rolled back, and is named', async () => {
    const { outbox, store, claim, statuses } = await running(origin);
    const undo = "UPDATE outbox_event SET status = 'PENDING' WHERE event_id = NEW.event_id; RETURN NULL";
    const ofE1 = "NEW.event_id = 'e1' AND NEW.status <> 'PENDING'";
    async function expectRefused(call, sql) {
      await outbox.query(sql);
      await store.verify();
      const error = await call().catch((error) => error);
      expect(error, sql).toBeInstanceOf(RowRefused);
      expect(error.message).toMatch(/\(meddle\) skips or changes/);
    }
    const meddlers = [
      trigger('RETURN NULL'),
      trigger('RETURN NULL', ofE1),
      trigger('RETURN OLD', ofE1),
      trigger("NEW.status = 'DEAD'; RETURN NEW", ofE1),
      trigger(undo, ofE1, 'AFTER'),
    ];
    for (const sql of meddlers) await expectRefused(claim, sql);
    expect(await statuses()).toEqual([{ status: 'PENDING' }]);

    const harmless = trigger("NEW.idempotency_key = 'touched'; RETURN NEW");
    await outbox.query(harmless);
    const { token, ids } = await claim();
    const outcomes = ids.map((eventId) => ({ eventId, status: 'PUBLISHED' }));
    for (const sql of meddlers) await expectRefused(() => store.settle(token, outcomes), sql);
    expect(await statuses()).toEqual([{ status: 'IN_FLIGHT' }]);

    await outbox.query(harmless);
    expect(await store.settle(token, outcomes)).toEqual([]);
    expect(await statuses()).toEqual([{ status: 'PUBLISHED' }]);
    expect((await claim()).ids).toEqual([]);
  });

  test('that undoes the claim of a lone event has that read rolled back too', async () => {
    const { outbox, store, statuses } = await running(origin);
    await outbox.query("DELETE FROM outbox_event WHERE event_id <> 'e1'");
    await outbox.query(trigger('RETURN OLD'));
    await store.verify();
    await store.findDue(beginning);
    expect(store.findsLoneEvents()).toBe(true);
    const due = await store.findDue(beginning, { maxRows: 100, maxBytes: 1e6 });
    expect([due.claimed, due.heads.length, await statuses()]).toEqual([undefined, 1, [{ status: 'PENDING' }]]);
  });
});

test('a running relay says why it has stopped, drops its gauges, and resumes by itself', async () => {
  const hook = await startWebhook();
  const spec = { sinks: [hook.sink()], delivery: { publishTimeout: '3s', inFlightTimeout: '6s' } };
  const { outbox, role, store } = await running('created', await createDatabase(), spec);
  await store.releaseLease();
  const relay = await outbox.start();
  const pending = () => relay.metric('outbox_pending_size{status="PENDING"}');
  const unusable = () => relay.metric('outbox_problem{reason="TableUnusable"}');
  const expected = ['e1', 'e2'];
  await outbox.drained();

  for (const [change, says] of [
    [`${secure} CREATE POLICY tenant ON outbox_event USING (event_id NOT LIKE '%-first')`, 'row-level security'],
    [`REVOKE ALL ON outbox_event FROM ${role.name}`, 'lacks a right'],
  ]) {
    await until('all is well', async () => (await pending()) === 0 && (await unusable()) === 0);
    await outbox.query(change);
    for (const place of ['first', 'second']) expected.push(await outbox.insert({ event_id: `${says[0]}-${place}` }));
    await until('the problem shows', unusable);
    const { problems, backlog } = await relay.status();
    const { message } = problems.find(({ reason }) => reason === 'TableUnusable');
    expect(message).toContain(says);
    expect([backlog, await pending()]).toEqual([undefined, undefined]);
    expect(hook.ids()).toEqual(expected.slice(0, -2));
    await outbox.query(message.split('To mend it: ')[1]);
    await outbox.drained();
    expect(hook.ids()).toEqual(expected);
  }
  expect(relay.logs()).toContainEqual(expect.objectContaining({ code: 'OUTBOX_TABLE_UNUSABLE' }));

  await outbox.query(trigger('RETURN NULL', "NEW.status = 'PUBLISHED'"));
  await outbox.insert();
  await until('the trigger is named', async () =>
    (await relay.status()).problems.some(({ message }) => /cannot be recorded.*\(meddle\)/.test(message)),
  );
});
