import { expect, test } from 'vitest';
import { createMysqlDatabase } from '../../support/mysql/outbox.ts';
import { add, captured, capturing, Killed, numbers, plainTable, sessionOf, triggersOf } from './capture-rig.ts';

const upTo = (count, from = 0) => Array.from({ length: count - from }, (_, n) => from + n);
const killAt = (pattern, skip = 0) => {
  let left = skip;
  return (sql) => pattern.test(sql) && left-- === 0 && Promise.reject(new Killed());
};

test.for(['PRIMARY KEY', ''])(
  'old rows go first, once each, while writers carry on and it is killed: %s',
  async (key) => {
    const ddl = `CREATE TABLE app (id INT ${key}, payload TEXT, touched INT DEFAULT 0)`;
    const outbox = await captured(`${ddl}; INSERT INTO app (id, payload) SELECT -n, n FROM ${numbers(2500)}`, null);
    await outbox.remap({ backfill: { all: true, orderBy: ['id'] } });
    const writer = await sessionOf(outbox.connect());
    let next = 2500;
    const write = () =>
      writer.query(`INSERT INTO app (id, payload) VALUES (${next}, ${next}); UPDATE app SET touched = touched + 1 WHERE id IN (-7, ${next});
      UPDATE app SET id = id + 100000 WHERE id = ${next++ - 1}`);
    const changing = (kill) => async (sql) => {
      if (/^(INSERT|CREATE|DROP)/.test(sql)) await write();
      await kill(sql);
    };
    for (const kill of [
      killAt(/^CREATE TRIGGER.*AFTER INSERT/),
      killAt(/^UPDATE.*plan =/s),
      killAt(/^INSERT INTO \S*queue/),
    ]) {
      await expect(outbox.install(changing(kill))).rejects.toThrow(Killed);
    }
    await expect(outbox.install(changing(killAt(/^UPDATE.*backfill_place = [1-9]/, 1)))).rejects.toThrow(Killed);
    expect((await outbox.watch()).faults).toMatchObject([{ problem: expect.stringMatching(/stopped after [1-9]/) }]);
    expect(await outbox.heldFrom()).toBeLessThan((await outbox.column('relay_seq'))[0]);
    const [firstCopy] = await outbox.column('event_id');
    await outbox.install(changing(() => {}));

    expect(await outbox.column('payload + 0')).toEqual([...upTo(2500).reverse(), ...upTo(next, 2500)]);
    expect((await outbox.column('event_id'))[0]).toBe(firstCopy);
    expect([await outbox.heldFrom(), await outbox.watch()]).toEqual([null, { faults: [], gaps: [] }]);
    expect(await triggersOf(outbox)).toHaveLength(1);
    expect(await outbox.query("SHOW TABLES LIKE '%stage'")).toEqual([]);
  },
);

test('rows that are equal in every column are counted', async () => {
  const outbox = await captured("CREATE TABLE app (payload TEXT); INSERT INTO app VALUES ('x'), ('x'), ('y')", null);
  await outbox.remap({ backfill: { all: true } });
  const seen = [];
  await outbox.install(async (sql) => {
    if (!/^INSERT INTO \S*(stage|queue)/.test(sql)) return;
    await outbox.query("INSERT INTO app VALUES ('x')");
    seen.push(await outbox.watch());
  });
  expect(await outbox.column('payload')).toEqual(['x', 'x', 'y', 'x', 'x']);
  expect(seen[0]).toEqual({ faults: [], gaps: [], backfill: { rows: 0 } });
});

test("the order is that of orderBy's collation and types, with NULL last, and where picks the rows", async () => {
  const db = await createMysqlDatabase();
  await db.query(`CREATE TABLE app (id INT PRIMARY KEY, name VARCHAR(9) COLLATE latin1_swedish_ci, at DATETIME(6), done INT, payload JSON);
    INSERT INTO app (id, name, at, done) VALUES (1, NULL, NULL, NULL), (2, 'B', NULL, NULL), (3, 'a', '2026-01-02', NULL),
      (4, 'A', '2026-01-01', NULL), (5, 'a', NULL, 1), (10, 'b', NULL, NULL)`);
  const backfill = { where: [{ column: 'done', isNull: true }], orderBy: ['name', 'at'] };
  const outbox = await capturing(db, { eventId: '{id}', backfill });
  expect(await outbox.migrate()).toContain('backfilled 5 rows');
  expect(await outbox.column('captured_id')).toEqual(['4', '3', '2', '10', '1']);
});

test('an unfinished backfill follows a new mapping, or is given up', async () => {
  const outbox = await captured(`${plainTable}; INSERT INTO app (payload) SELECT n FROM ${numbers(3)}`, null);
  const stop = () => expect(outbox.install(killAt(/backfilling = FALSE/))).rejects.toThrow(Killed);
  await outbox.remap({ eventType: 'old', backfill: { all: true } });
  await stop();
  await add(outbox, 3);
  await outbox.remap({ eventType: 'new', backfill: { all: true } });
  await stop();
  expect(await outbox.column('event_type')).toEqual(['new', 'new', 'new', 'old']);
  await outbox.remap({});
  await expect(outbox.migrate()).rejects.toThrow(/capture.backfill is gone/);
  await outbox.remap({ backfill: { none: true } });
  await outbox.migrate();
  expect([await outbox.column('payload'), await outbox.heldFrom()]).toEqual([['3'], null]);
});

test('an outbox of ours keeps its order and its schedules, and no backoff', async () => {
  const direct = await captured('DO 0', null, { name: 'direct' });
  const later = new Date('2037-01-01Z');
  const ids = [
    await direct.insert({ next_attempt_at: later }),
    await direct.insert({ next_attempt_at: later, status: 'FAILED' }),
  ];
  await direct.insert({ status: 'PUBLISHED' });
  const outbox = await capturing(direct, {
    table: 'direct',
    backfill: { where: [{ column: 'status', notIn: ['PUBLISHED'] }] },
  });
  await outbox.migrate();
  ids.push(await direct.insert());
  expect(await outbox.column('captured_id')).toEqual(ids);
  expect(await outbox.column('YEAR(next_attempt_at) = 2037')).toEqual([1, 0, 0]);
});
