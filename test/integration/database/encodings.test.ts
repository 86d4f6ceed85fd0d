import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createOutbox } from '../../support/outbox.ts';
import { openStore } from '../../support/store.ts';
import { repositoryRoot } from '../../support/tools.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';

test('the migrations are ASCII, which every encoding has', () => {
  const folder = `${repositoryRoot}migrations/postgres/`;
  expect(readdirSync(folder).filter((file) => /\P{ASCII}/u.test(readFileSync(folder + file, 'utf8')))).toEqual([]);
});

async function relayOn(encoding: string) {
  const hook = await startWebhook();
  const outbox = await createOutbox({ sinks: [hook.sink()] }, { encoding });
  return { outbox, hook };
}

test('in LATIN1, text arrives as UTF-8, and a cause that the encoding lacks is still recorded', async () => {
  const { outbox, hook } = await relayOn('LATIN1');
  const sound = await outbox.insert({ aggregate_id: 'café', payload: '"déjà"' });
  await outbox.start();
  await outbox.reaches(sound, 'PUBLISHED');
  expect(JSON.parse(hook.requests[0].body)).toMatchObject({ aggregateId: 'café', payload: 'déjà' });

  const store = await openStore(outbox);
  const token = crypto.randomUUID();
  const later = new Date(Date.now() + 3_600_000);
  const eventId = await outbox.insert({ status: 'IN_FLIGHT', claim_token: token, next_attempt_at: later });
  await store.settle(token, [{ eventId, status: 'DEAD', cause: 'no …', usesAttempt: true, outage: false, delayMs: 0 }]);
  expect(await outbox.row(eventId)).toMatchObject({ status: 'DEAD', last_error: 'no \\u2026' });

  const { code, stderr } = await outbox.cli(['dead', 'skip', eventId, '--reason', '5 €', '--yes']);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('no equivalent in encoding "LATIN1"') });
});

test.each([
  ['WIN1252', '81', 'character with byte sequence 0x81 in encoding "WIN1252" has no equivalent in encoding "UTF8"'],
  ['SQL_ASCII', 'ff', 'invalid byte sequence for encoding "UTF8": 0xff'],
])('in %s, a row that cannot be sent goes DEAD alone, with its cause', async (encoding, byte, cause) => {
  const { outbox, hook } = await relayOn(encoding);
  const bad = `convert_from('\\x${byte}', '${encoding}')`;
  const columns = ['aggregate_id', 'correlation_id', 'event_type', 'payload'];
  await outbox.insert({ event_id: 'before', aggregate_id: 'payload', payload: '"é"' });
  for (const column of columns) {
    await outbox.insert({ event_id: column, aggregate_id: column });
    await outbox.query(`UPDATE outbox_event SET ${column} = 'MARKER' || ${bad} WHERE event_id = $1`, [column]);
  }
  await outbox.insert({ event_id: 'behind', aggregate_id: 'payload' });
  await outbox.insert({ event_id: 'other', aggregate_id: 'é' });

  const relay = await outbox.start();
  await until('the others are delivered', () => hook.ids().length === 2);
  await until('the backlog is measured', async () => (await relay.status()).backlog?.dead === columns.length);
  expect(hook.ids().toSorted()).toEqual(['before', 'other']);
  expect(hook.requests.find(({ id }) => id === 'before').body).toContain('"é"');
  expect((await relay.status()).problems).toEqual([]);
  const causes = columns.map((column) => `REJECTED_BEFORE_SEND: ${column} cannot be sent as UTF-8: ${cause}`);
  const dead = await outbox.query("SELECT last_error FROM outbox_event WHERE status = 'DEAD' ORDER BY event_id");
  expect(dead.map(({ last_error }) => last_error)).toEqual(causes);
  expect(relay.logs().filter(({ code }) => code === 'OUTBOX_DEAD_LETTER')).toHaveLength(columns.length);
  expect(relay.output()).not.toContain('MARKER');

  const commands = [['dead', 'list', '--json'], ['status'], ['doctor', '--observe', '1ms']];
  const [list, status, doctor] = await Promise.all(commands.map((args) => outbox.cli(args)));
  expect([list.stderr, status.stderr, doctor.stderr]).toEqual(['', '', '']);
  for (const each of causes) expect(list.stdout).toContain(JSON.stringify(each));
  expect(await outbox.cli(['dead', 'skip', ...columns, '--reason', 'unreadable', '--yes'])).toMatchObject({ code: 0 });
  await until('the follower is delivered', () => hook.ids().includes('behind'));
});
