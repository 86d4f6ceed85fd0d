import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { createInbox } from '../../../src/client/index.ts';
import { createDatabase } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';

const inbox = createInbox({ consumer: 'billing' });

async function setUp() {
  const db = await createDatabase();
  await db.query(`${inbox.createTableSql}; CREATE TABLE effect (name text)`);
  const begin = async () => {
    const tx = await db.connect();
    await tx.query('BEGIN');
    return tx;
  };
  const effect = (tx, name) => () => tx.query('INSERT INTO effect VALUES ($1)', [name]);
  return {
    ...db,
    begin,
    effect,
    effects: async () => (await db.query('SELECT name FROM effect ORDER BY name')).map((row) => row.name),
    async deliver(key, name = key, by = inbox) {
      const tx = await begin();
      const ran = await by.once(tx, key, effect(tx, name));
      await tx.query('COMMIT');
      return ran;
    },
  };
}

test('five deliveries have one effect, for each key and each consumer', async () => {
  const { deliver, effects } = await setUp();
  const ran = await Promise.all([1, 2, 3, 4, 5].map(() => deliver('a')));
  expect(ran.filter(Boolean)).toHaveLength(1);
  expect(await deliver('a')).toBe(false);
  await deliver('b');
  await deliver('a', 'a elsewhere', createInbox({ consumer: 'shipping' }));
  expect(await effects()).toEqual(['a', 'a elsewhere', 'b']);
});

test('a delivery waits for one in progress, and runs if that one rolls back', async () => {
  const { begin, deliver, effect, effects, query } = await setUp();
  const first = await begin();
  await inbox.once(first, 'a', effect(first, 'first'));
  const second = deliver('a', 'second');
  const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  await until('the second delivery waits', async () => (await query(waiting)).length > 0);
  await first.query('ROLLBACK');
  expect(await second).toBe(true);
  expect(await effects()).toEqual(['second']);
});

test('a failed effect leaves no key, even if the caller commits', async () => {
  const { begin, deliver } = await setUp();
  for (const [key, fail, message] of [
    ['in code', () => Promise.reject(new Error('declined')), 'declined'],
    ['in SQL', (tx) => tx.query('SELECT 1 / 0'), 'division by zero'],
  ]) {
    const tx = await begin();
    await expect(inbox.once(tx, key, () => fail(tx))).rejects.toThrow(message);
    await tx.query('COMMIT');
    expect(await deliver(key)).toBe(true);
  }
});

test('outside a transaction it runs nothing and records nothing', async () => {
  const { connect, deliver, effect, effects, pool } = await setUp();
  for (const tx of [pool, await connect()]) {
    await expect(inbox.once(tx, 'a', effect(tx, 'outside'))).rejects.toMatchObject({ code: 'NO_TRANSACTION' });
  }
  await deliver('a');
  expect(await effects()).toEqual(['a']);
});

test('an adapter whose result cannot be read is refused, and leaves no key', async () => {
  const { begin, deliver, effect, effects } = await setUp();
  const tx = await begin();
  for (const shape of [({ rows, rowCount }) => [rows, rowCount], ({ rowCount }) => rowCount]) {
    const adapter = { query: (text, values) => tx.query(text, values).then(shape) };
    await expect(inbox.once(adapter, 'a', effect(tx, 'unread'))).rejects.toThrow('must give an array of rows');
  }
  await tx.query('COMMIT');
  await deliver('a');
  expect(await effects()).toEqual(['a']);
});

test('a key that is too long for an index dedupes too, as does a long one that was recorded whole', async () => {
  const { deliver, query } = await setUp();
  const [long, repetitive] = [randomBytes(8000).toString('base64'), 'k'.repeat(8000)];
  await query("INSERT INTO processed_event VALUES ('billing', $1)", [repetitive]);
  const ran = [];
  for (const key of [long, long, `${long}.`, repetitive]) ran.push(await deliver(key));
  expect(ran).toEqual([true, false, true, false]);
});
