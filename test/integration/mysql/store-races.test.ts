// A claim is several statements here, so each case changes something between two of them.
import { expect, test } from 'vitest';
import { beginning } from '../../../src/outbox/place.ts';
import { ago, everyReplicaClaims, hour, idsOf, reap, request } from '../../conformance/store/requests.ts';
import { showLoneEvent } from '../../conformance/store/store-lone.ts';
import { until } from '../../support/until.ts';
import { openRig, outcomesOf } from './store-rig.ts';

const theLock = /FOR UPDATE/;
const theUpdate = /^UPDATE .*outbox_event` /;
const published = { status: 'PUBLISHED', published_at: ago(2 * hour) };

test('a claim gives up a run that a replay or a late commit has got ahead of, and no other', async () => {
  const { outbox, store, before } = await openRig();
  await outbox.add('a0 d0', published);
  await outbox.add('a1 b1 c1 d1 d2');
  const late = await outbox.begin();
  await late.add('b2');
  await outbox.add('b3');
  before(theLock, async () => {
    for (const id of ['a0', 'd0']) await outbox.update(id, { status: 'PENDING' });
    await outbox.remove('d2');
    await late.commit();
  });
  const requests = ['a', 'b', 'c', 'd'].map((id) => request(id));
  expect(idsOf(await store.claim(requests, 1e6))).toEqual([[], [], ['c1'], []]);
  expect(idsOf(await store.claim(requests, 1e6))).toEqual([['a0', 'a1'], ['b1', 'b2', 'b3'], [], ['d0', 'd1']]);
});

test('an event is not claimed as a lone one once a replay has got ahead of it', async () => {
  const { outbox, store, before } = await openRig();
  await showLoneEvent(outbox, store);
  await outbox.add('a0', published);
  await outbox.add('a1 b1');
  before(theLock, () => outbox.update('a0', { status: 'PENDING' }));
  const { claimed } = await store.findDue(beginning, { maxRows: 10, maxBytes: 1e6 });
  expect(claimed.rows).toMatchObject([{ eventId: 'b1' }]);
});

test('a run ends at a row that is no longer due when it is locked', async () => {
  const { outbox, store, before } = await openRig();
  await outbox.add('a1 a2 a3');
  before(theLock, () => outbox.update('a2', { status: 'DEAD' }));
  expect(idsOf(await store.claim([request('a')], 1e6))).toEqual([['a1']]);
});

test('a process that loses the lease in the middle of a claim gets nothing', async () => {
  const { database, outbox, store, before } = await openRig({});
  await store.holdLease(hour);
  await outbox.add('a1');
  before(theUpdate, () => database.query("UPDATE outbox_event_relay_state SET lease_holder = 'another'"));
  expect(idsOf(await store.claim([request('a')], 1e6))).toEqual([[]]);
  expect((await outbox.row('a1')).status).toBe('PENDING');
});

test('no insert waits for a claim, an outcome or the reaper', async () => {
  const { database, outbox, store, before } = await openRig();
  await outbox.insert([10, 20, 30].map((n) => ({ event_id: `a${n}`, relay_seq: n })));
  const application = await database.connect();
  await application.query('SET innodb_lock_wait_timeout = 1');
  let inserts = 0;
  // Into the gaps before, between and behind the rows, in each index.
  async function insertEverywhere() {
    inserts++;
    for (const n of [0, 10, 20, 30]) {
      for (const [offset, aggregate_id] of [
        [0, 'a'],
        [4, 'b'],
      ]) {
        const row = { relay_seq: n + inserts + offset, aggregate_id, event_id: `a${n}-${inserts}${aggregate_id}` };
        await application.query('BEGIN');
        await database.insert(row, application).finally(() => application.query('ROLLBACK'));
      }
    }
  }
  before(theUpdate, insertEverywhere);
  const { token, runs } = await store.claim([request('a')], 1e6);
  before(/SET claim_token = 0, status = 'PENDING'/, insertEverywhere);
  await store.settle(token, [...outcomesOf(runs[0].rows.slice(0, 2)), { status: 'PENDING', eventId: 'a30' }]);
  before(/^DELETE/, insertEverywhere);
  expect([await until('they have expired', () => reap(store, 1)), inserts]).toEqual([2, 3]);
});

test('an outcome that loses a deadlock to the application is written all the same', async () => {
  const { outbox, store, before } = await openRig();
  await outbox.add('a1 a2');
  const { token } = await store.claim([request('a')], 1e6);
  // The server rolls back the transaction that has changed less.
  const application = await outbox.lock('a2');
  await application.add(Array.from({ length: 50 }, (_, n) => `b${n}`).join(' '));
  let ended: Promise<unknown>;
  before(/SET claim_token = 0, status = 'PENDING'/, async () => {
    ended = application.update('a1', { headers: '{}' }).then(application.commit);
    await outbox.driverWaits();
  });
  const outcomes = [
    { status: 'PUBLISHED', eventId: 'a1' },
    { status: 'PENDING', eventId: 'a2' },
  ];
  expect(await store.settle(token, outcomes)).toEqual([]);
  await ended;
  expect(await outbox.row('a1')).toMatchObject({ status: 'PUBLISHED', attempt_count: 1, headers: '{}' });
});

test('the reaper leaves a row that is queued again after it was read', async () => {
  const { outbox, store, before } = await openRig();
  await outbox.add('a1 a2 a3', published);
  before(theLock, async () => {
    await outbox.update('a1', { status: 'PENDING' });
    await outbox.update('a2', { published_at: ago(0) });
  });
  expect(await reap(store, hour)).toBe(1);
  expect(await outbox.rows()).toMatchObject([{ event_id: 'a1' }, { event_id: 'a2' }]);
});

test('a process hands back on its next server what it had claimed, and what others have claimed it leaves', async () => {
  const { outbox, store } = await openRig(everyReplicaClaims);
  await outbox.add('a1 b1');
  await store.claim([request('b')], 1e6);
  const driver = await outbox.driver();
  for (const aggregates of [['a'], []]) {
    const own = await driver.createStore({ log: console });
    await own.open();
    await own
      .claim(
        aggregates.map((id) => request(id)),
        1e6,
      )
      .finally(own.close);
  }
  expect((await outbox.rows()).map(({ status }) => status)).toEqual(['PENDING', 'IN_FLIGHT']);
});
