import { expect, test } from 'vitest';
import { canonicalColumns } from '../../../src/outbox/columns.ts';
import { beginning } from '../../../src/outbox/place.ts';
import type { Claimed } from '../../../src/outbox/store.ts';
import { ago, everyReplicaClaims, hour, idsOf, reap, request, written } from '../../conformance/store/requests.ts';
import { until } from '../../support/until.ts';
import { openRig, outcomesOf } from './store-rig.ts';

const many = (count, describe) => Array.from({ length: count }, (_, n) => describe(n));
const named = (heads) => heads.map(({ aggregateId }) => aggregateId);

test.each([1, 10])('ids that differ in case, accents or spaces are different aggregates (%i)', async (maxRows) => {
  const { outbox, store } = await openRig();
  const ids = ['e', 'E', 'é', 'É', 'e ', 'e\0', '', '😀', '😁', "e'\\?"];
  await outbox.insert(
    ids.map((aggregate_id, n) => ({ event_id: `x${n}`, aggregate_id, status: n ? undefined : 'DEAD' })),
  );
  expect(named((await store.findDue(beginning)).heads)).toEqual(ids.slice(1));
  const claimed = await store.claim(
    ids.map((id) => request(id, { maxRows })),
    1e6,
  );
  expect(idsOf(claimed)).toEqual(ids.map((_, n) => (n ? [`x${n}`] : [])));
});

test('columns that an application has added hide no event', async () => {
  const { database, outbox, store } = await openRig();
  const added = ['id', 'n', 'seq', 'listed', 'place', 'most', 'at', 'due'].map((name) => `ADD ${name} INT`);
  await database.query(`ALTER TABLE ${database.table} ${added}`);
  await store.verify();
  await outbox.add('a1 a2 b1');
  expect(named((await store.findDue(beginning)).heads)).toEqual(['a', 'b']);
  expect(idsOf(await store.claim([request('a', { maxRows: 2 })], 1e6))).toEqual([['a1', 'a2']]);
  expect(idsOf(await store.claim([request('b')], 1e6))).toEqual([['b1']]);
});

test('a canonical row is read with its envelope and its metadata, and without its payload', async () => {
  const { outbox, store } = await openRig();
  const envelope = Buffer.from('{"é": 1.10}');
  const metadata = {
    ...Object.fromEntries(canonicalColumns.map((column) => [column, '7'])),
    aggregate_sequence: '9007199254740993',
  };
  await outbox.add('a1', { ...metadata, envelope_bytes: envelope, occurred_at: '2026-06-11T09:30:00.123456Z' });
  const [row] = (await store.claim([request('a')], 1e6)).runs[0].rows;
  expect(row).toMatchObject({ envelope, payload: null, occurredAt: '2026-06-11T09:30:00.123456Z' });
  expect(row.canonical).toEqual({ ...metadata, envelope_bytes: undefined, causation_id: null });
});

test.each(['Insertion', 'OccurredAt'])('no time that a lax writer can store hides a row (%s)', async (ordering) => {
  const { database, outbox, store } = await openRig({ ...everyReplicaClaims, ordering });
  const lax = await database.connect();
  await lax.query("SET sql_mode = 'ALLOW_INVALID_DATES'");
  const past = ['0000-00-00', '2020-00-00', '2020-02-31', '0000-01-01', '1969-12-31'];
  const rows = [
    ...[...past, '9999-12-31'].flatMap((time) => [{ occurred_at: time }, { inserted_at: time }]),
    ...past.flatMap((time) => [{ next_attempt_at: time }, { next_attempt_at: time, inserted_at: time }]),
    { next_attempt_at: '2020-00-00', inserted_at: '2019-01-01' },
    { next_attempt_at: null },
  ];
  for (const [n, row] of rows.entries())
    await database.insert({ ...row, aggregate_id: `a${n}`, event_id: `a${n}` }, lax);

  const heads = [...(await store.startFinding()), ...(await store.findDue(beginning)).heads];
  const since = new Map(heads.map(({ aggregateId, since }) => [aggregateId, since]));
  const { token, runs } = await store.claim(
    [...since].map(([id, time]) => request(id, { writtenBy: time + 2000 })),
    1e6,
  );
  const claimed = runs.flatMap((run) => run.rows);
  expect(claimed).toHaveLength(rows.length);
  const undated = claimed.filter(({ occurredAt }) => occurredAt === null).map(({ eventId }) => eventId);
  expect(undated.sort()).toEqual(['a0', 'a2', 'a4', 'a6']);
  expect(claimed.filter(({ ageMs, writtenAt }) => !(ageMs >= 0 && writtenAt >= 0))).toEqual([]);
  expect((await store.backlog()).lag[0].seconds).toBeGreaterThan(0);

  expect(await store.settle(token, outcomesOf(claimed, 'PENDING'))).toEqual([]);
  const again = await store.claim(
    claimed.map(({ aggregateId }) => request(aggregateId)),
    1e6,
  );
  expect(await store.settle(again.token, outcomesOf(claimed))).toEqual([]);
  for (const [n, time] of past.entries()) {
    await database.insert({ event_id: `p${n}`, status: 'PUBLISHED', occurred_at: time }, lax);
  }
  await until('all are reaped', async () => (await reap(store, 1)) >= 0 && (await outbox.rows()).length === 0);
});

test("a time that is no date does not spoil the reaper's record", async () => {
  const { database, outbox, store } = await openRig();
  const lax = await database.connect();
  await lax.query("SET sql_mode = 'ALLOW_INVALID_DATES'");
  await outbox.add('a1', { status: 'PUBLISHED', published_at: '2020-06-01T00:00:00Z' });
  await database.insert({ event_id: 'b1', status: 'PUBLISHED', occurred_at: '2021-00-00' }, lax);
  expect(await reap(store, hour)).toBe(2);
  const record = await database.query('SELECT CAST(reaped_through AS CHAR) AS through FROM outbox_event_relay_state');
  expect(record).toEqual([{ through: '2020-06-01 00:00:00.000000' }]);
});

test('pages of rows of one moment follow each other, whatever their numbers', async () => {
  const { outbox, store } = await openRig();
  const moment = written(hour);
  await outbox.insert(many(1200, (n) => ({ event_id: `e${n}`, aggregate_id: `a${n}`, relay_seq: -1 - n, ...moment })));
  await outbox.add('z1', { relay_seq: '9007199254740993', ...moment });
  const heads = [];
  for (let due = { upTo: beginning, end: false }; !due.end; heads.push(...due.heads))
    due = await store.findDue(due.upTo);
  expect(new Set(named(heads)).size).toBe(1201);
  const { token, runs } = await store.claim([request('z')], 1e6);
  expect([runs[0].rows.length, await store.settle(token, outcomesOf(runs[0].rows))]).toEqual([1, []]);
});

test('an outcome is recorded by a store that does not remember its claim', async () => {
  const { outbox, store } = await openRig();
  await outbox.add('a1 a2');
  const { token, runs } = await store.claim([request('a')], 1e6);
  await outbox.remove('a2');
  expect(await (await outbox.openStore()).settle(token, outcomesOf(runs[0].rows))).toEqual(['a2']);
  expect((await outbox.row('a1')).status).toBe('PUBLISHED');
});

test.each(['later ones were committed first', 'the numbers have begun anew'])(
  'a late commit is found by its number, though %s',
  async (why) => {
    const { database, outbox, store } = await openRig();
    if (why.endsWith('anew')) {
      await outbox.add('old', { status: 'PUBLISHED', relay_seq: 1_000_000 });
      await store.startFinding();
      await database.query(`TRUNCATE TABLE ${database.table}`);
    }
    await outbox.add('x0', { status: 'DEAD' });
    await outbox.insert(many(1500, (n) => ({ event_id: `x-${n}`, ...written(9 * hour) })));
    const transaction = await outbox.begin();
    await transaction.add('late', written(hour));
    await outbox.add('newer', { status: 'PUBLISHED' });
    await store.startFinding();
    await transaction.commit();
    const front = { at: Date.now(), tie: 0 };
    await until(
      'it is found, in a read that begins just before it',
      async () => {
        const { heads, from } = await store.findOverlooked({ takenTo: front, seenTo: front });
        return named(heads).includes('l') && from.at > Date.now() - 2 * hour;
      },
      20_000,
    );
  },
);

test('rows that are deleted unsent are counted, and no row that may have been sent', async () => {
  const { outbox, store } = await openRig();
  await outbox.add('a1 b1 c1 e1');
  await outbox.add('d1', { status: 'DEAD' });
  expect(await store.countVanished()).toBe(0);
  const { token, runs } = await store.claim([request('a')], 1e6);
  await store.settle(token, outcomesOf(runs[0].rows));
  for (const id of ['a1', 'b1', 'd1']) await outbox.remove(id);
  expect(await store.countVanished()).toBe(2);

  await outbox.openStore();
  await outbox.remove('c1');
  await outbox.add('h1', { status: 'PUBLISHED' });
  expect(await store.countVanished(), 'another relay may have sent it').toBe(0);
  await outbox.remove('e1');
  expect(await store.countVanished(), 'sent rows are not being deleted').toBe(1);
});

test.each(['Insertion', 'OccurredAt'])('no read grows with the backlog or the history (%s)', async (ordering) => {
  const { outbox, store, examinedBy } = await openRig({ ...everyReplicaClaims, ordering, delivery: { batchSize: 20 } });
  await outbox.add('d0', { status: 'DEAD', ...written(9 * hour) });
  await outbox.insert(many(3000, (n) => ({ event_id: `d-${n}`, ...written(8 * hour) })));
  await outbox.insert(many(3000, (n) => ({ event_id: `h${n}`, status: 'PUBLISHED', published_at: ago(0) })));
  await outbox.insert(many(3000, (n) => ({ event_id: `${'ab'[n % 2]}${n}`, ...written(4 * hour) })));
  await outbox.insert(many(3000, (n) => ({ event_id: `e${n}`, aggregate_id: `lone${n}`, ...written(2 * hour) })));
  const from = (hours) => ({ at: Date.now() - hours * hour, tie: 0 });

  let claimed: Claimed;
  const requests = (behind) => ['a', 'b', 'd'].map((id) => request(id, { behind }));
  const works = {
    claim: async () => (claimed = await store.claim(requests([]), 1e6)),
    claimAhead: () => store.claim(requests([claimed.token]), 1e6),
    shortRuns: () => store.claim([request('d', { maxRows: 3 }), request('a', { maxRows: 1 })], 1e6),
    settle: () => store.settle(claimed.token, outcomesOf(claimed.runs.flatMap(({ rows }) => rows))),
    poll: () => store.findDue(from(1)),
    reap: () => reap(store, hour),
  };
  for (const [name, work] of Object.entries(works)) expect(await examinedBy(work), name).toBeLessThan(400);
  expect(await examinedBy(() => store.findDue(from(3))), 'a page of 500').toBeLessThan(4500);
  const lone = async () => (claimed = (await store.findDue(from(3), { maxRows: 20, maxBytes: 1e6 })).claimed);
  expect(await examinedBy(lone), 'lone').toBeLessThan(400);
  expect(claimed.rows).toHaveLength(20);
  await store.findDue(from(1));
  expect(await examinedBy(() => store.findDue(from(5))), 'busy').toBeLessThan(1500);
});

test('the gauges count any number of event types, and estimate a long history', async () => {
  const { outbox, store } = await openRig();
  await outbox.insert(many(300, (n) => ({ event_id: `a${n}`, event_type: `type${n}`, ...written(hour + n) })));
  await outbox.insert(many(1500, (n) => ({ event_id: `h${n}`, status: 'PUBLISHED' })));
  const { counts, lag } = await store.backlog();
  expect([counts.PENDING, lag.length, lag[0].eventType]).toEqual([300, 50, 'type299']);
  expect(counts.PUBLISHED).toBeGreaterThanOrEqual(1000);
});
