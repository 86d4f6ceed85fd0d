// MySQL 5.7 has no SKIP LOCKED, so claims take turns under an advisory lock.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { lockName, namesOf } from '../../../../src/stores/mysql/names.ts';
import { createMysqlOutbox } from '../../../support/mysql/outbox.ts';
import { type PrivateMysql, startMysql } from '../../../support/mysql/private-server.ts';
import { everyReplicaClaims, idsOf, request } from '../requests.ts';
import claimCases from '../store-claim.ts';
import findCases from '../store-find.ts';
import settleCases from '../store-settle.ts';
import { mysqlHarness, testOutbox } from './harness.ts';
import raceCases from './race.ts';

let server: PrivateMysql;
beforeAll(async () => {
  server = await startMysql({ version: '5.7', settings: { 'max-allowed-packet': '1M' } });
});
afterAll(() => server?.close());

const harness = mysqlHarness(() => server.url);
for (const cases of [claimCases, settleCases, findCases, raceCases]) cases(harness);

async function open() {
  const database = await createMysqlOutbox(everyReplicaClaims, { server: server.url });
  const outbox = await testOutbox(database);
  return { database, outbox, store: await outbox.openStore() };
}

test('a claim waits for its turn', async () => {
  const { database, outbox, store } = await open();
  await outbox.add('a1');
  const rival = await database.connect();
  await rival.query(`DO GET_LOCK(${lockName(namesOf(outbox.resource.spec.database), 'claim')}, 0)`);
  const claiming = store.claim([request('a')], 1e6);
  expect(await Promise.race([claiming, outbox.driverWaits()])).toBeUndefined();
  await rival.end();
  expect(idsOf(await claiming)).toEqual([['a1']]);
});

test('a row, a claim and its outcomes may each be larger than max_allowed_packet', async () => {
  const { database, outbox, store } = await open();
  const ids = Array.from({ length: 400 }, (_, n) => `${n}`.padEnd(690, '€'));
  for (const [n, id] of ids.entries()) await outbox.add(`e${n}`, { aggregate_id: id });
  await database.query(`UPDATE outbox_event SET payload = REPEAT('p', 9e5), headers = REPEAT('h', 9e5) LIMIT 1`);
  const { token, runs } = await store.claim(
    ids.map((id) => request(id)),
    1e7,
  );
  const rows = runs.flatMap((run) => run.rows);
  expect([rows.length, rows[0].payload.length, rows[0].headers.length]).toEqual([400, 9e5, 9e5]);
  const failure = { status: 'FAILED', cause: '€'.repeat(1000), usesAttempt: true, mayHaveArrived: false, delayMs: 1 };
  const outcomes = rows.map(({ eventId }) => ({ ...failure, eventId }));
  expect(await store.settle(token, outcomes)).toEqual([]);
});

test('text that is not UTF-8 makes its row DEAD, and is never sent changed', async () => {
  const { database, outbox, store } = await open();
  await outbox.add('a1 a2 a3 b1');
  await outbox.add('c1', { payload: '"\uFFFD\uFFFD\uFFFD"' });
  await database.query(`UPDATE outbox_event SET payload = X'22EDA08022' WHERE event_id = 'a2';
    UPDATE outbox_event SET aggregate_id = X'EDA080' WHERE event_id = 'b1'`);
  await store.findDue({ at: 0, tie: 0 });
  expect(idsOf(await store.claim([request('a'), request('c')], 1e6))).toEqual([['a1'], ['c1']]);
  const dead = (await outbox.rows()).filter(({ status }) => status === 'DEAD');
  expect(dead.map(({ last_error }) => last_error.split(' ')[1])).toEqual(['payload', 'aggregate_id']);
});
