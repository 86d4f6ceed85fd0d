import { expect, onTestFinished, test } from 'vitest';
import { replayEvents } from '../../../src/admin/replay.ts';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { openAdminStore } from '../../../src/stores/mysql/admin/index.ts';
import { serverOf } from '../../../src/stores/mysql/connection/index.ts';
import { until } from '../../support/until.ts';
import { confirmed, createRig } from './admin-rig.ts';

const ofA = { filters: { aggregate: ['a'] } };
const published = { status: "'PUBLISHED'", published_at: 'UTC_TIMESTAMP(6)' };
const lock = (seq: number) => `SELECT 1 FROM outbox_event WHERE relay_seq = ${seq} FOR UPDATE`;
const publish = (id: string) =>
  `UPDATE outbox_event SET status = 'PUBLISHED', published_at = UTC_TIMESTAMP(6) WHERE event_id = '${id}'`;
const isHeld = async (outbox, id: string) => (await outbox.row(id)).next_attempt_at.getUTCFullYear() > 2500;

test('waits for a claim that has locked a later event, and for its send', async () => {
  const outbox = await createRig();
  await outbox.add('a1', confirmed);
  const first = await outbox.begin(lock(1));
  const replaying = replayEvents(await outbox.driver(), ofA);
  await outbox.waitsIn('FOR UPDATE');
  await outbox.add('a2');
  const claim = await outbox.begin(lock(2));
  await first.query('COMMIT');
  await until('it is held', () => isHeld(outbox, 'a1'));
  await outbox.waitsIn('outbox_event');
  await claim.query(`UPDATE outbox_event SET status = 'IN_FLIGHT', claim_token = 7,
    next_attempt_at = UTC_TIMESTAMP() + INTERVAL 1 SECOND + INTERVAL 500000 MICROSECOND WHERE relay_seq = 2; COMMIT`);

  await replaying;
  const [hold, orphan] = [await outbox.row('a1'), await outbox.row('a2')];
  expect(hold.next_attempt_at.getTime(), 'it was held until the claim ran out').toBeGreaterThanOrEqual(
    orphan.next_attempt_at.getTime(),
  );
  expect(await isHeld(outbox, 'a1')).toBe(false);
  expect(orphan, 'a late outcome matches nothing').toMatchObject({ status: 'IN_FLIGHT', claim_token: 0 });
});

test('takes the events that were published since the plan, also one whose number the plan had long passed', async () => {
  const outbox = await createRig();
  await outbox.add('a1', confirmed);
  await outbox.add('a2');
  const writer = await outbox.begin();
  await outbox.add('a3', {}, writer);
  await outbox.add('b1', { ...confirmed, relay_seq: 50_000 });
  async function confirm() {
    await writer.query('COMMIT');
    await outbox.add('a4');
    for (const id of ['a2', 'a3', 'a4']) await outbox.query(publish(id));
    return true;
  }
  expect((await replayEvents(await outbox.driver(), { ...ofA, confirm })).tally.events).toBe(4);
  expect(await outbox.queued()).toBe('a1 a2 a3 a4');
});

test('makes no insert wait, and goes on after a deadlock', async () => {
  const outbox = await createRig();
  await outbox.add('a1 a2', confirmed);
  // The server undoes the transaction that has changed less.
  const other = await outbox.begin(lock(2));
  await outbox.add('x1 x2 x3 x4 x5 x6', confirmed, other);
  const replaying = replayEvents(await outbox.driver(), ofA);
  await outbox.waitsIn('FOR UPDATE');

  const writer = await outbox.connect();
  await writer.query('SET innodb_lock_wait_timeout = 1');
  await outbox.add('a0 a3 b1', {}, writer);
  await outbox.add('c1', { relay_seq: -1 }, writer);
  await other.query(`${lock(1)}; COMMIT`);
  expect((await replaying).tally.events).toBe(2);
  expect(await outbox.query('SELECT event_id, replay_count FROM outbox_event WHERE replay_count')).toEqual([
    { event_id: 'a1', replay_count: 1 },
    { event_id: 'a2', replay_count: 1 },
  ]);
});

test('leaves in place the hold of an interrupted replay that lies ahead of its own start', async () => {
  const outbox = await createRig();
  await outbox.add('a1', { replay_count: 1, next_attempt_at: '3000-01-01' });
  await outbox.add('a2', confirmed);
  await outbox.add('a3', { ...confirmed, event_type: 'order.paid' });
  const driver = await outbox.driver();
  await replayEvents(driver, { filters: { eventType: ['order.paid'] } });
  expect([await outbox.queued(), await isHeld(outbox, 'a1')]).toEqual(['a1 a3', true]);
  await replayEvents(driver, { filters: { interrupted: true } });
  expect([await outbox.queued(), await isHeld(outbox, 'a1')]).toEqual(['a1 a2 a3', false]);
});

test('keeps apart the aggregates that differ in case or trailing spaces, and numbers past 2^53', async () => {
  const outbox = await createRig();
  for (const [index, aggregate_id] of ['a', 'A', 'a ', 'a', 'á'].entries()) {
    const row = { event_id: `e${index}`, aggregate_id, relay_seq: `${2n ** 60n + BigInt(index)}`, ...confirmed };
    await outbox.query('INSERT INTO outbox_event SET ?', [{ ...row, event_type: 't' }]);
  }
  await replayEvents(await outbox.driver(), ofA);
  expect(await outbox.queued()).toBe('e0 e3');
});

test('reads the table for its plan, and then only the rows of each round and the newest', async () => {
  const outbox = await createRig();
  await outbox.fill(3000, { aggregate_id: 'n % 300', relay_seq: '1 + n * 100', ...published });
  const resource = await readManifest({ file: outbox.file });
  const server = serverOf({ resource, credentials: fileCredentials(outbox.directory), databaseUrl: undefined });
  const session = await server.openSession('command');
  const store = await openAdminStore({ ...server, openSession: async () => session }, resource, { access: 'write' });
  onTestFinished(store.close);
  const stepped = async () => Number((await session.query("SHOW SESSION STATUS LIKE 'Handler_read_next'"))[0].Value);

  const { suffixes } = await store.planReplay({ filters: { since: { agoMs: 3_600_000 } } });
  const [few, most] = await Array.fromAsync(suffixes.pages(290)).then((pages) => pages.toReversed());
  const before = await stepped();
  expect(await store.replaySuffixes({ suffixes: few })).toEqual({ events: 100, inFlight: [] });
  expect((await stepped()) - before).toBeLessThan(1500);

  expect(await store.replaySuffixes({ suffixes: most })).toEqual({ events: 2900, inFlight: [] });
  expect(
    await outbox.query(`SELECT status, replay_count, next_attempt_at <= UTC_TIMESTAMP(6) AS due, COUNT(*) AS events
      FROM outbox_event GROUP BY 1, 2, 3`),
  ).toEqual([{ status: 'PENDING', replay_count: 1, due: 1, events: 3000 }]);
});
