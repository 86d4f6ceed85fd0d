import { mkdirSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listDeadLetters, resolveDeadLetters, showEvent } from '../../../src/admin/dead.ts';
import { readStatus } from '../../../src/admin/status.ts';
import { createRig, dead } from './admin-rig.ts';

const list = async (driver, filters = {}) =>
  (await Array.fromAsync(listDeadLetters(driver, { filters }))).flatMap(({ letters }) => letters);
const skip = { kind: 'skip', by: 'Zoë 🎉', reason: "it's \\ odd" };

test('ids that differ in case, accents or trailing spaces are not each other', async () => {
  const outbox = await createRig();
  const aggregates = ['a', 'A', 'á', 'a ', 'a\0', '', `${'🎉'.repeat(699)}x`, `${'🎉'.repeat(699)}y`];
  for (const [index, aggregate_id] of aggregates.entries()) {
    await outbox.insert({ event_id: `e${index}`, aggregate_id, ...dead });
    for (let behind = 0; behind < index; behind++) await outbox.insert({ aggregate_id });
  }
  const driver = await outbox.driver();
  const expected = aggregates.map((aggregateId, index) => ({
    eventId: `e${index}`,
    aggregateId,
    waitingBehind: index,
  }));
  expect(await list(driver)).toMatchObject(expected);
  expect((await readStatus(driver, { maxBlockers: 10 })).blocked).toMatchObject(expected);
  for (const letter of expected)
    expect(await list(driver, { aggregate: [letter.aggregateId] })).toMatchObject([letter]);

  for (const eventId of ['E0', 'é0', 'e0 ']) {
    await expect(showEvent(driver, { eventId, withPayload: false })).rejects.toMatchObject({ reason: 'UnknownEvent' });
    const store = await driver.openAdminStore({ access: 'write' });
    expect(await store.resolveDead({ eventIds: [eventId], resolution: skip }).finally(store.close)).toEqual({
      changed: 0,
    });
  }
});

test('a filter takes its text as text, and a time in any zone to the microsecond', async () => {
  const outbox = await createRig();
  const texts = ['a_b', 'axb', 'a%b', 'a\\b', 'a!b', 'A_B', 'a_b ', 'ä_b', "a'b", 'Żółć'];
  for (const [index, text] of texts.entries()) {
    const occurred_at = `2024-01-01 00:00:00.00000${index}`;
    await outbox.insert({ event_id: `${index}`, event_type: text, last_error: `<${text}>`, occurred_at, ...dead });
  }
  const driver = await outbox.driver();
  const found = async (filters) => (await list(driver, filters)).map(({ eventType }) => eventType);
  for (const text of texts) expect(await found({ eventType: [text] })).toEqual([text]);
  expect(await found({ eventType: ['*\\*', '*!*'] })).toEqual(['a\\b', 'a!b']);
  expect(await found({ cause: 'A_b>' })).toEqual(['a_b', 'A_B']);
  expect(await found({ cause: '\\' })).toEqual(['a\\b']);
  expect(await found({ cause: 'żÓŁĆ' })).toEqual(['Żółć']);

  const between = { since: '2024-01-01T05:45:00.000001+0545', until: '2023-12-31T09:00:00.0000029-15' };
  expect(await found(between)).toEqual(['axb', 'a%b']);
  expect(await found({ since: '0001-01-01T00:00:00+14:00', until: '9999-12-31T23:59:59-12:00' })).toEqual(texts);
  expect(await found({ since: { agoMs: 999 * 365 * 86_400_000 } })).toEqual(texts);
});

test('long texts are cut short, and bytes are shown in base64', async () => {
  const outbox = await createRig();
  const long = '🎉'.repeat(2001);
  await outbox.add('a1', { ...dead, event_type: long, last_error: long, correlation_id: ' ', idempotency_key: '' });
  await outbox.query("UPDATE outbox_event SET payload = REPEAT('é', 1000001)");
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  await outbox.add('b1', { payload: null, payload_bytes: bytes, payload_content_type: '' });
  const show = async (eventId) => showEvent(await outbox.driver(), { eventId, withPayload: true });
  expect(await show('a1')).toMatchObject({
    eventType: '🎉'.repeat(1000),
    cause: '🎉'.repeat(2000),
    correlationId: ' ',
    idempotencyKey: 'a1',
    payload: 'é'.repeat(1_000_000),
    payloadBytes: 2_000_002,
    payloadCutShort: true,
  });
  expect(await show('b1')).toMatchObject({
    payloadBase64: bytes.toString('base64'),
    contentType: null,
    payloadCutShort: false,
  });
});

test('a captured event is named by the id that consumers see, and a kept row is skipped but not retried', async () => {
  const outbox = await createRig();
  await outbox.fill(20, { aggregate_id: 'n', captured_id: "'many'" });
  await outbox.add('a1', { captured_id: 'one', status: 'PUBLISHED' });
  await outbox.add('a2', { captured_id: 'one', unmapped: '{}', relay_seq: -5, ...dead });
  await outbox.add('b1', { captured_id: 'one ', status: 'PUBLISHED' });
  const driver = await outbox.driver();
  const store = await driver.openAdminStore({ access: 'read' });
  expect(
    Object.fromEntries(await store.findKeys({ ids: ['many', 'one', 'one ', 'a1', 'ONE'] }).finally(store.close)),
  ).toEqual({
    many: ['e0', 'e1', 'e2', 'e3', 'e4', 'e5'],
    one: ['a2'],
    'one ': ['b1'],
  });
  const { blocked } = await readStatus(driver, { maxBlockers: 1 });
  expect(blocked).toMatchObject([{ eventId: 'a2', shownId: 'one', unmapped: true }]);

  const retried = await resolveDeadLetters(driver, { letters: { filters: {} }, resolution: { kind: 'retry' } });
  expect(retried).toMatchObject({ changed: 0, unmapped: 1 });
  await resolveDeadLetters(driver, { letters: { eventIds: ['one'] }, resolution: skip });
  expect(await outbox.row('a2')).toMatchObject({
    skip_reason: skip.reason,
    skipped_by: expect.stringMatching(/^Zoë 🎉 \(database role \w+@.+\)$/),
  });
});

test('the event behind a skipped one comes due anew', async () => {
  const outbox = await createRig();
  await outbox.add('a1', { ...dead, claim_token: 7 });
  await outbox.add('a2 a3', { next_attempt_at: '2020-01-01' });
  await resolveDeadLetters(await outbox.driver(), { letters: { eventIds: ['a1'] }, resolution: skip });
  const [skipped, next, last] = await Promise.all(['a1', 'a2', 'a3'].map(outbox.row));
  expect(skipped.claim_token).toBe(0);
  expect([next, last].map((row) => row.next_attempt_at >= skipped.skipped_at)).toEqual([true, false]);
});

test('a list that outgrows memory needs only SELECT, and a folder in which it leaves nothing', async () => {
  const outbox = await createRig({ ordering: 'OccurredAt' });
  const count = 5200;
  await outbox.fill(count, {
    aggregate_id: 'n % 3',
    status: "'DEAD'",
    inserted_at: "TIMESTAMP '2024-01-01 00:00:00' - INTERVAL n DIV 700 SECOND",
    occurred_at: "TIMESTAMP '2024-01-01 00:00:00' - INTERVAL n SECOND",
  });
  const driver = await outbox.driver({ databaseUrl: (await outbox.createUser('SELECT ON *')).url });
  const folder = `${outbox.directory}/spool`;
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(list(driver)).rejects.toThrow('set TMPDIR to a writable folder');

  mkdirSync(folder);
  const found = [];
  for await (const { letters } of listDeadLetters(driver, { filters: {} })) {
    expect(readdirSync(folder)).toEqual([]);
    found.push(...letters.map(({ eventId, waitingBehind }) => `${eventId} ${waitingBehind}`));
  }
  expect(found).toEqual(Array.from({ length: count }, (_, n) => `e${n} ${Math.floor(n / 3)}`));
});
