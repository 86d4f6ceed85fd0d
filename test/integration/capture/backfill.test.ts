import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { readManifest } from '../../../src/cli/manifest.ts';
import { watchCapture } from '../../../src/stores/postgres/capture/health.ts';
import { readTopic } from '../../support/kcat.ts';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { onEachVersion, onNewestVersion } from '../database/versions.ts';
import { backfill, fill, tables, waiting } from './backfill-rig.ts';
import { capturing, createRole } from './rig.ts';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `${from + index}`);

/** Lets a backfill commit its first three rows, and holds it at the fifth until `release`. */
async function holdAtFifth(outbox) {
  await outbox.query(`CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      ASSERT current_setting('statement_timeout') = '0';
      IF NEW.payload = '3' THEN PERFORM pg_sleep(0.3); END IF;
      IF NEW.payload = '5' THEN PERFORM pg_advisory_xact_lock(5); END IF;
      RETURN NEW; END $$;
    CREATE TRIGGER hold BEFORE INSERT ON ${outbox.table} FOR EACH ROW EXECUTE FUNCTION hold()`);
  const holder = await outbox.connect();
  await holder.query('SELECT pg_advisory_lock(5)');
  const blocked = `SELECT pid FROM pg_stat_activity WHERE ${holder.processID} = ANY (pg_blocking_pids(pid))`;
  return {
    reached: async () => (await until('the backfill is held', async () => (await outbox.query(blocked))[0])).pid,
    release: () => holder.query('SELECT pg_advisory_unlock(5)'),
  };
}

async function interrupted(db) {
  const outbox = await waiting(db, `${tables['no key']}; ${fill(1, 6)}`);
  const hold = await holdAtFifth(outbox);
  const failed = expect(outbox.migrate()).rejects.toThrow();
  await db.query('SELECT pg_terminate_backend($1)', [await hold.reached()]);
  await failed;
  await hold.release();
  await db.query(fill(7, 7));
  expect((await outbox.column('payload')).slice(0, 3)).toEqual(numbers(1, 3));
  return outbox;
}

async function runScript(outbox, url = outbox.url) {
  const file = join(outbox.directory, 'script.sql');
  await writeFile(file, (await outbox.migrator()).script());
  return promisify(execFile)('psql', [url, '-qX', '-v', 'ON_ERROR_STOP=1', '-f', file]);
}

onNewestVersion((newDatabase) => {
  test.each(Object.keys(tables))('each waiting row goes once, ahead of the new ones, with %s', async (kind) => {
    const db = await newDatabase();
    // An older transaction is open elsewhere all the while.
    await (await db.connect()).query('BEGIN; SELECT pg_current_xact_id()');
    const outbox = await waiting(db, `${tables[kind]}; ${fill(1, 6)}; UPDATE app SET state = 'SENT' WHERE id = 1`);
    for (const sql of [
      ...[7, 8, 9, 10].map((id) => fill(id, id)),
      "UPDATE app SET state = 'SENT' WHERE id IN (2, 7)",
      'UPDATE app SET tries = 1 WHERE id IN (3, 8)',
      "UPDATE app SET state = 'RETRY' WHERE id IN (4, 9)",
      // The old poller has sent this one, and its key is used again.
      "DELETE FROM app WHERE id = 5; INSERT INTO app VALUES (5, 'again')",
      // A twin of an old row comes and goes.
      "INSERT INTO app VALUES (11, '6'); DELETE FROM app WHERE id = 11",
    ]) {
      await db.query(sql);
    }
    expect(await outbox.migrate()).toContain('backfilled 3 rows');
    const expected = ['3', '4', '6', '7', '8', '9', '10', 'again', '6'];
    expect(await outbox.column('payload')).toEqual(expected);
    await (await outbox.migrator()).check();
    await outbox.migrate();
    expect(await outbox.column('payload')).toEqual(expected);
  });
});

onEachVersion((newDatabase) => {
  test('a backfill that was killed goes on where it was', async () => {
    const outbox = await interrupted(await newDatabase());
    const kept = (await outbox.column('event_id')).slice(0, 3);
    await expect((await outbox.migrator()).check()).rejects.toThrow('has not finished');
    await outbox.migrate();
    expect(await outbox.column('payload')).toEqual(numbers(1, 7));
    expect((await outbox.column('event_id')).slice(0, 3)).toEqual(kept);
  });
});

test('equal rows with no key are counted', async () => {
  const db = await createDatabase();
  const twins = (count) => `INSERT INTO app SELECT 1, 'same' FROM generate_series(1, ${count})`;
  const outbox = await waiting(db, `${tables['no key']}; ${twins(3)}`);
  await db.query(twins(2));
  await db.query('UPDATE app SET tries = 1');
  await db.query(`${twins(1)}; UPDATE app SET state = 'SENT' WHERE tries = 0`);
  await db.query(twins(1));
  expect(await outbox.migrate()).toContain('backfilled 3 rows');
});

test('a new row whose content is updated is sent as it was inserted', async () => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['a key']}; ${fill(1, 1)}`);
  await db.query(`${fill(2, 2)}; UPDATE app SET payload = 'edited' WHERE id = 2`);
  await outbox.migrate();
  expect(await outbox.column('payload')).toEqual(['1', '2']);
});

test.each([
  ['the mapping', { backfill, eventType: 'new' }, ['1', '2', '3', '4', '5', '6', '7'], 6],
  ['the choice of rows', { backfill: { ...backfill, where: [{ column: 'id', notIn: ['2'] }] } }, [...'134567'], 0],
  ['the order', { backfill: { orderBy: ['tries', 'state'] } }, [...'6543217'], 0],
  ['the backfill to all', { backfill: { all: true } }, [...'6543217'], 0],
  ['the backfill to none', { backfill: { none: true } }, ['7'], 0],
])('an interrupted backfill follows a change of %s', async (_, capture, expected, remapped) => {
  const outbox = await interrupted(await createDatabase());
  await outbox.remap(capture);
  await outbox.migrate();
  expect(await outbox.column('payload')).toEqual(expected);
  expect((await outbox.column('event_type')).filter((type) => type === 'new')).toHaveLength(remapped);
  await (await outbox.migrator()).check();
});

test('a backfill is a fault only while it is stuck or stopped', async () => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['no key']}; ${fill(1, 6)}`);
  const resource = await readManifest({ file: outbox.file });
  const look = () => watchCapture(db.pool, resource);
  const fault = (text) => ({ faults: [expect.objectContaining({ problem: expect.stringContaining(text) })], gaps: [] });
  const age = "UPDATE relay.orders_relay_capture SET backfilled_at = now() - interval '6 minutes'";
  const hold = await holdAtFifth(outbox);
  await db.query(age);
  const failed = expect(outbox.migrate()).rejects.toThrow();
  const pid = await hold.reached();
  const running = await look();
  expect(running).toEqual({ faults: [], gaps: [], backfill: { rows: expect.any(Number) } });
  const [status, doctor] = await Promise.all(
    [['status'], ['doctor', '--json', '--observe', '1ms']].map((args) => outbox.cli(args)),
  );
  expect(status.stdout).toContain(`Capture: a backfill is under way, and has copied ${running.backfill.rows} rows`);
  expect(
    JSON.parse(doctor.stdout).findings.filter(({ level, check }) => level === 'fail' || check === 'capture'),
  ).toMatchObject([{ level: 'warn', message: expect.stringContaining('under way') }]);
  await db.query(age);
  expect(await look()).toEqual(fault('for over 5 minutes'));
  await db.query('SELECT pg_terminate_backend($1, 60000)', [pid]);
  await failed;
  expect(await look()).toEqual(fault('has stopped after'));
});

test('the copies that a backfill drops do not pass for lost events', async () => {
  const outbox = await interrupted(await createDatabase());
  await outbox.query('UPDATE app SET tries = 1');
  await outbox.migrate();
  const counted = `SELECT FROM pg_stat_user_tables WHERE relid = '${outbox.table}'::regclass AND n_tup_del >= 3 AND n_tup_ins >= 10`;
  await until('the server has counted them', async () => (await outbox.query(counted)).length > 0);
  expect((await outbox.cli(['doctor', '--observe', '1ms'])).stdout).toContain('none seen; rollbacks');
});

test('an unfinished backfill is not given up by a slip, nor finished on hidden rows', async () => {
  const db = await createDatabase();
  const role = await createRole(db);
  await db.query(`${tables['a key']}; ${fill(1, 2)}; GRANT CREATE ON DATABASE ${db.name} TO ${role.name};
    GRANT SELECT, TRIGGER ON app TO ${role.name}; ALTER TABLE app ENABLE ROW LEVEL SECURITY`);
  const outbox = await capturing(db, { backfill });
  await outbox.writeSecret('db/uri', role.url);
  await expect(outbox.migrate()).rejects.toThrow('row-level security');
  await outbox.remap({});
  await expect(outbox.migrate()).rejects.toThrow('capture.backfill is gone');
  await db.query('ALTER TABLE app DISABLE ROW LEVEL SECURITY');
  await outbox.remap({ backfill });
  await outbox.migrate();
  expect(await outbox.column('payload')).toEqual(['1', '2']);
});

test("a script and a migration at once copy each row once, under the role's statement_timeout", async () => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['no key']}; ${fill(1, 6)}`);
  const hold = await holdAtFifth(outbox);
  const script = runScript(outbox, `${db.url}?options=-cstatement_timeout%3D20s`);
  const pid = await hold.reached();
  await db.query(fill(7, 7));
  const migration = outbox.migrate();
  const second = `SELECT FROM pg_stat_activity WHERE ${pid} = ANY (pg_blocking_pids(pid))`;
  await until('the second waits', async () => (await db.query(second)).length > 0);
  await hold.release();
  expect((await script).stderr).toContain('backfilled 6 rows');
  await migration;
  expect(await outbox.column('payload')).toEqual(numbers(1, 7));
});

test('rows are filtered and kept as the trigger would', async () => {
  const db = await createDatabase();
  const rows = `INSERT INTO app VALUES (1, '{"of": "x"}'), (2, 'no JSON'), (3, '{"of": "y"}'), (4, '{"of": "z"}')`;
  const outbox = await waiting(db, `${tables['a key']}; ${rows}`, {
    aggregateId: '{payload.of}',
    where: [{ column: 'id', notIn: ['3'] }],
  });
  await outbox.migrate();
  expect(await outbox.copies()).toMatchObject([
    { aggregate_id: 'x', status: 'PENDING' },
    { status: 'DEAD', payload: expect.stringContaining('no JSON') },
    { aggregate_id: 'z', status: 'PENDING' },
  ]);
});

test('a capture that is put in again goes behind what the first has left, and repeats none of it', async () => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['a key']}; ${fill(1, 2)}`);
  await db.query(fill(3, 3));
  await outbox.migrate();
  await (await outbox.migrator()).removeCapture();
  await db.query(`DELETE FROM app WHERE id = 3; INSERT INTO app VALUES (3, 'again'); ${fill(4, 4)}`);
  await outbox.migrate();
  expect(await outbox.column('payload')).toEqual(['1', '2', '3', 'again', '4']);
});

test("an outbox of ours is taken in its own order, without its relay's backoff", async () => {
  const first = await createOutbox();
  const later = new Date(Date.now() + 3_600_000);
  await first.insert({ event_id: 'z', status: 'FAILED', next_attempt_at: later });
  await first.insert({ event_id: 'y', next_attempt_at: later });
  await first.insert({ event_id: 'x', status: 'PUBLISHED' });
  await first.query("UPDATE outbox_event SET attempt_count = 1 WHERE event_id = 'z'");
  const where = [{ column: 'status', notIn: ['PUBLISHED'] }];
  const second = await capturing(first, { table: 'outbox_event', backfill: { where } }, { name: 'second' });
  await second.migrate();
  expect(await second.copies('captured_id, status, next_attempt_at > now() AS scheduled')).toEqual([
    { captured_id: 'z', status: 'PENDING', scheduled: false },
    { captured_id: 'y', status: 'PENDING', scheduled: true },
  ]);
});

test.each(['Insertion', 'OccurredAt'])('a relay waits for the backfill, and sends in order by %s', async (ordering) => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['no key']}; ${fill(1, 50)}`, {}, { ordering });
  await db.query(fill(51, 51));
  const relay = await outbox.start();
  const problems = async () => JSON.stringify((await relay.status()).problems);
  await until('it says why it waits', async () => (await problems()).includes('until the backfill'));
  expect(await outbox.column('status')).toEqual(['PENDING']);
  await outbox.migrate();
  const earlierThanNew = `SELECT count(*)::int FROM ${outbox.table} o, ${outbox.table} n
    WHERE n.payload = '51' AND o.inserted_at < n.inserted_at AND o.occurred_at < n.occurred_at`;
  expect(await db.query(earlierThanNew)).toEqual([{ count: 50 }]);
  await outbox.drained();
  const sent = (await readTopic(outbox.topic)).map(({ value }) => `${JSON.parse(`${value}`).payload}`);
  expect(sent).toEqual(numbers(1, 51));
  expect(relay.output()).not.toContain('renumbered');
});
