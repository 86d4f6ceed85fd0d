import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { replayEvents } from '../../../src/admin/replay.ts';
import { keepDoing } from '../../support/existing-table.ts';
import { readTopic } from '../../support/kcat.ts';
import { until } from '../../support/until.ts';
import { createRig } from './admin-rig.ts';
import { captured, plainTable, triggersOf } from './capture-rig.ts';

const idsByKey = async (topic) =>
  Object.fromEntries(
    [...Map.groupBy(await readTopic(topic), ({ key }) => key)].map(([key, messages]) => [
      key,
      messages.map(({ headers }) => headers['event-id']),
    ]),
  );

test('beside a relay: status and list find the cause, retry and skip unblock, and replay sends again', async () => {
  const outbox = await createRig({ database: { table: "o'ut`box ?" } });
  await outbox.add('a1 b1', { payload: '{MARKER' });
  await outbox.add('a2 a3 b2 c1');
  await outbox.start();
  await Promise.all([outbox.reaches('a1', 'DEAD'), outbox.reaches('b1', 'DEAD'), outbox.reaches('c1', 'PUBLISHED')]);

  const [status, listed, shown] = await Promise.all([
    outbox.json('status'),
    outbox.cli(['dead', 'list']),
    outbox.json('dead', 'show', 'b1', '--payload'),
  ]);
  expect(status).toMatchObject({
    owner: 'default/orders@standalone',
    counts: { DEAD: 2, PENDING: 3, PUBLISHED: 1 },
    blocked: [
      { eventId: 'a1', waitingBehind: 2 },
      { eventId: 'b1', waitingBehind: 1 },
    ],
  });
  expect(listed.stdout).toMatch(/\na1 +a +order.placed +\S+Z +1 +2 +REJECTED_BEFORE_SEND.*JSON.*\nb1 .*\n$/);
  expect(listed.stdout + JSON.stringify(status)).not.toContain('MARKER');
  expect(shown).toMatchObject({ status: 'DEAD', payload: '{MARKER' });

  await outbox.pool.query(`UPDATE ${outbox.table} SET payload = '{}' WHERE event_id = 'a1'`);
  expect(
    await Promise.all([
      outbox.json('dead', 'retry', '--aggregate', 'a', '--yes'),
      outbox.json('dead', 'skip', 'b1', '--reason', 'unfit', '--yes'),
    ]),
  ).toMatchObject([
    { code: 0, changed: 1 },
    { code: 0, changed: 1 },
  ]);
  await outbox.drained();
  const replayed = await outbox.json('replay', '--aggregate', 'a', '--aggregate', 'b', '--since', '1h', '--yes');
  expect(replayed).toMatchObject({ code: 0, events: 4, aggregates: 2, leftOut: 1 });
  await outbox.drained();
  expect(await idsByKey(outbox.topic)).toEqual({
    a: ['a1', 'a2', 'a3', 'a1', 'a2', 'a3'],
    b: ['b2', 'b2'],
    c: ['c1'],
  });
});

test('status shows a gap of the capture, and acknowledge-gap ends that report', async () => {
  const outbox = await captured(plainTable);
  await outbox.query(`DROP TRIGGER ${(await triggersOf(outbox))[0]}`);
  await outbox.migrate();
  const { url } = await outbox.createUser('SELECT ON *');
  const status = await outbox.cli(['status', '--json'], { env: { DATABASE_URL: url } });
  expect(JSON.parse(status.stdout).capture).toMatchObject({ gaps: [{ id: 1, before: expect.any(String) }] });
  expect(await outbox.cli(['acknowledge-gap', '1'])).toMatchObject({ code: 0 });
  expect(await outbox.health()).toMatchObject({ faults: [], gaps: [] });
});

test('under live writes and two relays, a consumer only ever steps forward by one or goes back to the start', async () => {
  const outbox = await createRig({ mode: 'MultiReplica', replicas: 2 });
  const aggregates = [...'abcdefgh'];
  const [driver] = await Promise.all([outbox.driver(), outbox.start(), outbox.start()]);
  let written = 0;
  const stopWriter = keepDoing(async () => {
    await outbox.add(`${aggregates[written % 8]}${Math.floor(written / 8)}`);
    written++;
    await sleep(3);
  });
  let replayed = 0;
  await until('many aggregates were replayed', async () => {
    replayed += (await replayEvents(driver, { filters: { since: { agoMs: 3_600_000 } } })).tally.aggregates;
    return replayed >= 40;
  });
  await stopWriter();
  await outbox.drained();

  const received = await idsByKey(outbox.topic);
  for (const [index, aggregate] of aggregates.entries()) {
    const seen = received[aggregate].map((id) => Number(id.slice(1)));
    expect(
      seen.filter((n, at) => n !== 0 && n !== seen[at - 1] + 1),
      `${seen}`,
    ).toEqual([]);
    expect(seen.at(-1)).toBe(Math.floor((written - 1 - index) / 8));
  }
});
