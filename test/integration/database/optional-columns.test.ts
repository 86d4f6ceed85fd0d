import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { beginning } from '../../../src/outbox/place.ts';
import { readIndexed } from '../../../src/stores/postgres/indexed.ts';
import { printMigrations, readMigrations } from '../../../src/stores/postgres/migrate/files.ts';
import { namesOf } from '../../../src/stores/postgres/names.ts';
import { everyReplicaClaims, idsOf, request } from '../../conformance/store/requests.ts';
import { catalogOf, existingTable, insertRows, keepDoing, migrateHere } from '../../support/existing-table.ts';
import { createOutbox } from '../../support/outbox.ts';
import { runProcess } from '../../support/process.ts';
import { openStore, origins, outboxThatWas } from '../../support/store.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { onEachVersion } from './versions.ts';

const target = { names: namesOf({ schema: 'public', table: 'outbox_event' }), ordering: 'Insertion' };
const values = { payload_bytes: 'x', payload_content_type: 'text/plain', route_topic: 'own', route_key: 'own' };

/** The table as the release with schema version 4 left it. */
async function atVersion4(origin, spec = {}, database = undefined) {
  const outbox = await outboxThatWas(origin, spec, database, { migrate: false });
  const migrations = readMigrations(target, await readIndexed(outbox.pool, target.names)).slice(0, 4);
  for (const { sql, title } of migrations.flatMap(({ steps }) => steps)) {
    if (origin === 'adopted' || !title.includes('index')) await outbox.query(sql);
  }
  return outbox;
}

/** The claim of an aggregate's head, as that release writes it. An application's poller has no token. */
const claimAsBefore = (db, aggregate, token = randomUUID()) =>
  db.query(
    `UPDATE outbox_event SET status = 'IN_FLIGHT', claim_token = $2, next_attempt_at = now() + interval '1 minute'
     WHERE next_attempt_at <= now() AND status <> 'PUBLISHED' AND event_id = (
       SELECT event_id FROM outbox_event WHERE aggregate_id = $1 AND status <> 'PUBLISHED' ORDER BY relay_seq LIMIT 1)
     RETURNING event_id`,
    [aggregate, token],
  );

const claimOne = async (store, aggregate) => (await store.claim([request(aggregate)], 1e6)).runs[0].rows[0];
const columnNotes = async (outbox) =>
  JSON.parse((await outbox.cli(['doctor', '--json', '--observe', '1ms'])).stdout).findings.filter(
    ({ check }) => check === 'columns',
  );

onEachVersion((newDatabase) => {
  test.each(origins)(
    'a table that was %s is upgraded under an earlier relay, which sends no row that it cannot read',
    async (origin) => {
      const hook = await startWebhook();
      const outbox = await atVersion4(
        origin,
        { ...everyReplicaClaims, sinks: [hook.sink()], routing: {} },
        await newDatabase(),
      );
      const aggregates = ['a', 'b', 'c'];
      const written = [];
      let more = () => ({});
      const stopWriter = keepDoing(async (n) => {
        const row = { event_id: `e${n}`, aggregate_id: aggregates[n % 3], ...more(n) };
        await outbox.insert(row);
        written.push(row);
        await sleep(2);
      });
      const refused = new Set();
      const stopEarlier = keepDoing(async (n) => {
        const claimed = await claimAsBefore(outbox, aggregates[n % 3]).catch((error) => {
          if (error.constraint !== 'outbox_event_relay_claimant') throw error;
          refused.add(n % 3);
          return [];
        });
        for (const { event_id: id } of claimed) {
          hook.requests.push({ id, url: '/order.placed' });
          await outbox.query("UPDATE outbox_event SET status = 'PUBLISHED', claim_token = NULL WHERE event_id = $1", [
            id,
          ]);
        }
      });
      const sends = (count, from = hook.requests.length) =>
        until('events flow', () => hook.requests.length > from + count);

      await sends(10);
      const { relations } = await catalogOf(outbox);
      expect(await migrateHere(outbox)).toMatchObject({ adopted: origin === 'adopted', optional: { foreign: [] } });
      expect((await catalogOf(outbox)).relations).toEqual(relations);
      await sends(10);
      more = (n) => (n % 4 === 0 ? { route_topic: 'own' } : {});
      await until('the earlier relay is stopped at each aggregate', () => refused.size === 3);
      await outbox.start();
      await sends(60);
      await stopWriter();
      await outbox.drained();
      await stopEarlier();

      for (const aggregate of aggregates) {
        const sent = hook.requests.filter(({ id }) => aggregates[id.slice(1) % 3] === aggregate);
        expect(sent.map(({ id, url }) => id + url)).toEqual(
          written
            .filter((row) => row.aggregate_id === aggregate)
            .map((row) => `${row.event_id}/${row.route_topic ?? 'order.placed'}`),
        );
      }
    },
  );
});

test('the upgrade gives up its wait for the table, so that no writer queues behind it', async () => {
  const outbox = await atVersion4('created');
  const long = await outbox.connect();
  await long.query('BEGIN');
  await outbox.insert({}, long);
  await expect(migrateHere(outbox, { lockPatienceMs: 0 })).rejects.toThrow(/add the optional columns: .* is in use/);
});

test('each optional column keeps an earlier image and an old poller from its row, and from no other', async () => {
  const outbox = await outboxThatWas('adopted', everyReplicaClaims);
  const store = await openStore(outbox);
  for (const [column, value] of Object.entries(values)) {
    await outbox.insert({ aggregate_id: column, [column]: value });
    for (const token of [randomUUID(), null]) {
      await expect(claimAsBefore(outbox, column, token)).rejects.toThrow('outbox_event_relay_claimant');
    }
    expect(await claimOne(store, column)).toBeDefined();
  }
  await outbox.insert();
  expect(await claimAsBefore(outbox, 'a', null)).toHaveLength(1);
});

test('a constraint that was dropped is missed by doctor, and put back whatever was claimed meanwhile', async () => {
  const outbox = await createOutbox();
  await outbox.query('ALTER TABLE outbox_event DROP CONSTRAINT outbox_event_relay_claimant');
  await outbox.insert({ route_key: 'k' });
  await outbox.insert({ route_key: 'k', aggregate_id: 'b' });
  await claimAsBefore(outbox, 'a');
  expect(await columnNotes(outbox)).toMatchObject([{ level: 'warn', fix: 'outbox-relay migrate' }]);
  expect((await migrateHere(outbox)).optional.foreign).toEqual([]);
  await expect(claimAsBefore(outbox, 'b')).rejects.toThrow('outbox_event_relay_claimant');
});

const applications = {
  route_key: 'integer DEFAULT 7',
  route_topic: "text DEFAULT 'mine'",
  captured_id: "text DEFAULT 'mine'",
};
const addThem = `ALTER TABLE outbox_event ${Object.entries(applications).map((column) => `ADD ${column.join(' ')}`)}`;

test.each([
  ['adopted now', (spec) => outboxThatWas('adopted', spec, undefined, { migrate: false })],
  ['adopted before', (spec) => atVersion4('adopted', spec)],
  ['created before', (spec) => atVersion4('created', spec)],
])("the application's column of the same name stays its own, in a table %s", async (_, make) => {
  const outbox = await make(everyReplicaClaims);
  await outbox.query(addThem);
  const input = printMigrations(target);
  const script = () => runProcess('psql', ['-X', '-v', 'ON_ERROR_STOP=1', outbox.url], { input });
  const withoutState = () => outbox.query('DROP TABLE outbox_event_relay_state').then(() => migrateHere(outbox));
  for (const migrate of [script, () => migrateHere(outbox), withoutState]) {
    await migrate();
    const id = await outbox.insert({ aggregate_id: randomUUID(), payload_content_type: 'a/b' });
    const row = await claimOne(await openStore(outbox), (await outbox.row(id)).aggregate_id);
    expect(row).toMatchObject({ shownId: id, routeTopic: null, routeKey: null, contentType: 'a/b' });
  }
  await outbox.insert();
  expect(await claimAsBefore(outbox, 'a', null)).toHaveLength(1);
});

test('both documented ways get the relay its column, and a running relay sends no row without it', async () => {
  const outbox = await createOutbox(everyReplicaClaims, { migrate: false });
  await outbox.query(existingTable(applications));
  const { stdout, stderr } = await outbox.cli(['migrate']);
  expect(stdout + stderr).toContain("column route_key was there already, so it stays the application's own");
  const [, { fix }] = await columnNotes(outbox);
  const store = await openStore(outbox);

  await outbox.query(`ALTER TABLE outbox_event RENAME route_key TO shard; ${/UPDATE .*;/.exec(fix)[0]}`);
  await migrateHere(outbox);
  await outbox.query(insertRows(1, 1, { route_key: "'k'" }));
  expect(await claimOne(store, 'a1')).toBeUndefined();
  await store.verify();
  await expect(claimAsBefore(outbox, 'a1')).rejects.toThrow('outbox_event_relay_claimant');
  expect(await claimOne(store, 'a1')).toMatchObject({ routeTopic: 'mine', routeKey: 'k' });
  expect(await columnNotes(outbox)).toMatchObject([{ level: 'ok' }]);
});

test("a column of the relay's that is renamed is a fault, and no empty one takes its place", async () => {
  const outbox = await createOutbox();
  const store = await openStore(outbox);
  await outbox.query('ALTER TABLE outbox_event RENAME payload_bytes TO bytes');
  await expect(store.verify()).rejects.toThrow('column payload_bytes is missing');
  await expect(migrateHere(outbox)).rejects.toThrow('column payload_bytes is missing');
});

test('a running relay takes no captured row until it reads captured_id', async () => {
  const outbox = await createOutbox(everyReplicaClaims);
  const store = await openStore(outbox);
  await outbox.insert({ aggregate_id: 'first' });
  await store.findDue(beginning);
  await outbox.query('DELETE FROM outbox_event; ALTER TABLE outbox_event ADD captured_id text');
  const key = await outbox.insert({ captured_id: '42' });
  const lone = await store.findDue(beginning, { maxRows: 10, maxBytes: 1e6 });
  expect([lone.claimed.rows, ...idsOf(await store.claim([request('a')], 1e6))]).toEqual([[], []]);
  await store.verify();
  const ids = { eventId: key, shownId: '42', correlationId: '42', idempotencyKey: '42' };
  expect(await claimOne(store, 'a')).toMatchObject(ids);
});

test('a captured_id that the application adds to its adopted table is its own', async () => {
  const outbox = await outboxThatWas('adopted', everyReplicaClaims);
  await outbox.query("ALTER TABLE outbox_event ADD captured_id text DEFAULT 'mine'");
  await migrateHere(outbox);
  const id = await outbox.insert();
  expect(await claimOne(await openStore(outbox), 'a')).toMatchObject({ shownId: id });
  await outbox.insert({ aggregate_id: 'b' });
  expect(await claimAsBefore(outbox, 'b', null)).toHaveLength(1);
});
