import { expect, test } from 'vitest';
import { until } from '../../support/until.ts';
import { add, captured, capturing, Killed, plainTable, sessionOf, triggersOf } from './capture-rig.ts';

const left = async (outbox) =>
  (await outbox.query('SELECT payload FROM app ORDER BY id')).map(({ payload }) => payload);

test('only the rows of confirmed events are deleted, also after a change of the mapping', async () => {
  const outbox = await captured(plainTable);
  for (const payload of ['sent', 'waiting', 'skipped', 'by hand', 'changed']) await add(outbox, payload);
  await outbox.publish("payload IN ('sent', 'skipped', 'changed')");
  await outbox.query(`UPDATE orders SET skipped_at = UTC_TIMESTAMP() WHERE payload = 'skipped';
    UPDATE orders SET status = 'PUBLISHED' WHERE payload = 'by hand'; UPDATE app SET payload = 'other' WHERE payload = 'changed'`);
  await outbox.remap({ eventType: 'fixed', cleanup: 'Delete' });
  expect((await outbox.cleanUp()).problem).toContain('no migration');
  await outbox.migrate();
  expect(await outbox.cleanUp()).toEqual({ more: false, problem: undefined });
  expect(await left(outbox)).toEqual(['waiting', 'skipped', 'by hand', 'other']);
});

test('a key that is used again never costs the new row', async () => {
  const ddl = `CREATE TABLE app (id BINARY(16), part VARCHAR(9) CHARACTER SET latin1, at TIMESTAMP(3), payload TEXT, PRIMARY KEY (id, part, at))`;
  const outbox = await captured(ddl, { cleanup: 'Delete' });
  const write = () => outbox.query("REPLACE INTO app VALUES (X'FF00', 'é,', '2026-06-11 09:30:00.123', 'same')");
  await write();
  await outbox.publish();
  await write();
  await outbox.cleanUp();
  expect(await left(outbox)).toEqual(['same']);
  await outbox.publish();
  await outbox.cleanUp();
  expect(await left(outbox)).toEqual([]);
});

test('a row that cannot be deleted holds up no other, is reported, and keeps its copy from the reaper', async () => {
  const outbox = await captured(plainTable, { cleanup: 'Delete' });
  for (const payload of ['free', 'referred to', 'locked', 'free']) await add(outbox, payload);
  await outbox.query('CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES app (id)); INSERT INTO child VALUES (2)');
  await outbox.publish();
  const writer = await sessionOf(outbox.connect(), 'BEGIN; SELECT * FROM app WHERE id = 3 FOR UPDATE');
  await add(writer, 'new');
  await until('the others are gone', async () => (await outbox.cleanUp()) && (await left(outbox)).length === 2);
  await writer.query('COMMIT');
  await until(
    'it is reported',
    async () => (await outbox.cleanUp()).problem?.includes('foreign key') && (await left(outbox)).length === 2,
  );
  expect((await outbox.health()).cleanupBlocked).toContain('foreign key');

  const store = await (await outbox.driver()).createStore({ log: { info() {}, warn() {}, error() {} } });
  try {
    await store.open();
    for await (const _ of store.reap(1));
  } finally {
    await store.close();
  }
  expect(await outbox.column('payload')).toEqual(['referred to', 'new']);
});

test("it pauses for another capture's backfill, and takes no row that was written in a gap", async () => {
  const outbox = await captured(plainTable, { cleanup: 'Delete' });
  await add(outbox, 'sent');
  await outbox.publish();
  const other = await capturing(outbox, null, { name: 'other' });
  await other.migrate();
  await other.remap({ backfill: { all: true } });
  await expect(
    other.install((sql) => /^INSERT INTO \S*stage/.test(sql) && Promise.reject(new Killed())),
  ).rejects.toThrow(Killed);
  expect((await outbox.cleanUp()).problem).toContain('backfill');
  await other.migrate();
  for (const name of await triggersOf(outbox)) await outbox.query(`DROP TRIGGER ${name}`);
  await outbox.query('TRUNCATE app');
  await add(outbox, 'never copied');
  await outbox.migrate();
  expect([await outbox.cleanUp(), await left(outbox)]).toEqual([{ more: false, problem: undefined }, ['never copied']]);
});
