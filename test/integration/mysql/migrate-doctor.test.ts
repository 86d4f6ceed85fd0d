import { expect, test } from 'vitest';
import { examine } from '../../support/mysql/migrating.ts';
import { createMysqlOutbox } from '../../support/mysql/outbox.ts';

const create = (spec = {}) => createMysqlOutbox({ suspend: true, ...spec });
const finding = (level: string, text: string) => [{ level, message: expect.stringContaining(text) }];

test('the command passes a sound outbox, and says what a user without PROCESS cannot see', async () => {
  const outbox = await create();
  const { url } = await outbox.createUser('ALL ON *');
  const { code, stdout } = await outbox.cli(['doctor', '--observe', '1ms'], { env: { DATABASE_URL: url } });
  expect(stdout).toMatch(/connection +M\w+ \d+\.\d+\.\d+, database "test_\w+", user `user_\w+`@`%`, (not )?encrypted/);
  expect(stdout).toMatch(/snapshots +not checked: .* PROCESS/);
  expect(code).toBe(0);
});

test('a lock that only keeps writers out is found, also by a user who cannot see whose it is', async () => {
  const outbox = await create();
  const { url } = await outbox.createUser('ALL ON *');
  await (await outbox.connect()).query('LOCK TABLES outbox_event READ');
  expect((await examine(outbox, { url })).locks).toMatchObject(finding('fail', 'locked'));
});

test('waiting rows that are deleted are found, and a rollback raises no alarm', async () => {
  const outbox = await create();
  await outbox.insert();
  const writer = await outbox.connect();
  const rollBack = () =>
    writer.query("BEGIN; INSERT INTO outbox_event (aggregate_id, event_type) VALUES ('a', 't'); ROLLBACK");
  expect((await examine(outbox, { during: rollBack }))['lost rows']).toMatchObject(finding('ok', 'none'));
  const during = () => outbox.query('DELETE FROM outbox_event');
  expect((await examine(outbox, { during }))['lost rows']).toMatchObject(finding('fail', 'at least 1 were deleted'));
});

test('a writer that deletes each row as it inserts it is suspected', async () => {
  const outbox = await create();
  const write =
    "BEGIN; INSERT INTO outbox_event (aggregate_id, event_type) VALUES ('a', 't'); DELETE FROM outbox_event; COMMIT;";
  await outbox.query(write.repeat(12));
  expect((await examine(outbox))['lost rows']).toMatchObject(finding('warn', 'of the last 12 numbers'));
});

test('the head of an aggregate is that of its ordering', async () => {
  const outbox = await create({ ordering: 'OccurredAt' });
  await outbox.insert({ aggregate_id: 'a', occurred_at: '2020-01-02', status: 'DEAD' });
  await outbox.insert({ aggregate_id: 'a', occurred_at: '2020-01-01' });
  await outbox.insert({ aggregate_id: 'a ', relay_seq: -5 });
  expect((await examine(outbox)).delivery).toMatchObject(finding('warn', 'due in 2 aggregates'));
});

test('a foreign key that stops the reaper, and events in a table that was swapped out, are found', async () => {
  const outbox = await create();
  await outbox.insert();
  await outbox.query(`
    CREATE TABLE former AS SELECT * FROM outbox_event;
    CREATE TABLE child (seq BIGINT PRIMARY KEY, CONSTRAINT tie FOREIGN KEY (seq) REFERENCES outbox_event (relay_seq))`);
  expect((await examine(outbox)).updates).toMatchObject([
    ...finding('warn', '`tie` of `child`'),
    ...finding('warn', '`former`'),
  ]);
});
