import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { DatabaseFault, NotAccepting } from '../../../src/outbox/driver.ts';
import { RowRefused } from '../../../src/outbox/store.ts';
import { errorNumber } from '../../../src/stores/mysql/errors.ts';
import { Deadlocked, LockTimedOut, TimedOut } from '../../../src/stores/mysql/server.ts';
import { startFront } from '../../support/front.ts';
import { sharedMysql } from '../../support/mysql/outbox.ts';
import { freePort } from '../../support/ports.ts';
import { until } from '../../support/until.ts';
import { changed, createRig, failureOf } from './connection-rig.ts';

const bump = (id) => `UPDATE t SET n = n + 1 WHERE id = ${id}`;
const holderOf = async (rig) => (await rig.query(`SELECT IS_USED_LOCK('${rig.name}') AS id`))[0].id;
const running = (rig, start) =>
  rig.query('SELECT id AS id FROM information_schema.processlist WHERE db = ? AND info LIKE ?', [
    rig.name,
    `${start}%`,
  ]);

test('values arrive whole, and a batch has a result for each statement', async () => {
  const pool = (await createRig()).createPool();
  const sql = `SELECT 9007199254740993 AS big, 9007199254740991 AS safe, TIMESTAMP '2040-01-02 03:04:05.000006' AS at,
    _utf8mb4 X'efbbbff09f9880' AS text, X'00ff' AS bytes, '?' AS \`?\` -- a comment`;
  const row = { big: '9007199254740993', safe: 9007199254740991, at: '2040-01-02 03:04:05.000006' };
  const rest = { text: '\uFEFF😀', bytes: Buffer.from([0, 255]), '?': '?' };
  const ids = { sql: 'SELECT id FROM t ORDER BY id', asArrays: true };
  expect(await pool.batch([{ sql }, { sql: 'UPDATE t SET n = 0' }, ids])).toEqual([
    { rows: [{ ...row, ...rest }], matched: 1 },
    { rows: [], matched: 2 },
    { rows: [[1], [2]], matched: 2 },
  ]);
});

test('no error quotes a value, however it is printed', async () => {
  const rig = await createRig();
  await rig.query(`CREATE TABLE v (s VARCHAR(20) UNIQUE, n INT, at DATETIME); INSERT INTO v (s) VALUES ('pl4nted');
    CREATE TRIGGER no BEFORE UPDATE ON v FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = OLD.s;
    CREATE TRIGGER never BEFORE DELETE ON v FOR EACH ROW SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1142, MESSAGE_TEXT = OLD.s`);
  const [pool, session] = [rig.createPool(), await rig.openSession()];
  for (const [sql, number] of [
    ["INSERT INTO v (s) VALUES ('pl4nted')", 1062],
    ["INSERT INTO v (n) VALUES ('pl4nted')", 1366],
    ["INSERT INTO v (at) VALUES ('pl4nted')", 1292],
    ['UPDATE v SET n = 1', 1644],
    ['DELETE FROM v', 1142],
    ["SELECT FROM 'pl4nted'", 1064],
    ["SELECT 'pl4nted' FROM absent", 1146],
  ]) {
    const errors = [await failureOf(pool.query(sql)), await failureOf(session.query(sql))];
    expect(errors.map(errorNumber)).toEqual([number, number]);
    expect(inspect(errors, { depth: 9, showHidden: true })).not.toContain('pl4nted');
    expect(errors[0] instanceof RowRefused).toBe(!sql.startsWith('SELECT'));
    expect(errors[1]).toBeInstanceOf(DatabaseFault);
  }
  expect(pool.losses).toBe(0);
});

test('a statement past max_allowed_packet is refused with its mend, and the connection lives', async () => {
  const rig = await createRig();
  const [pool, [{ most }]] = [rig.createPool(), await rig.query('SELECT @@max_allowed_packet AS most')];
  await expect(pool.query(`SELECT '${'x'.repeat(most)}'`)).rejects.toThrow('raise max_allowed_packet');
  expect(pool.losses).toBe(0);
});

test('a login that fails names its mend, and only an absent server is worth waiting for', async () => {
  const rig = await createRig();
  const user = await rig.createUser('SELECT ON t');
  const attempt = async (parts) => {
    await rig.writeSecret('db/uri', changed(user.url, parts));
    return failureOf(rig.openSession().then((session) => session.change('DELETE FROM t')));
  };
  const wrong = await attempt({ password: 'pl4nted ' });
  expect(wrong.message).toMatch(/white space.*check the user and the password/);
  expect(inspect(wrong)).not.toContain('pl4nted');
  expect(wrong).not.toBeInstanceOf(NotAccepting);
  expect((await attempt({})).message).toContain('GRANT');
  expect(await attempt({ port: await freePort() })).toBeInstanceOf(NotAccepting);
  expect(await attempt({ port: (await startFront(await freePort())).port })).toBeInstanceOf(NotAccepting);
});

test('a rotated password serves the next connection, saved in any way', async () => {
  const secrets = { 'db/user': 'nobody', 'db/password': 'none' };
  const database = { userSecretRef: { name: 'db', key: 'user' }, passwordSecretRef: { name: 'db', key: 'password' } };
  const rig = await createRig({ database }, { secrets });
  const [pool, { name }] = [rig.createPool(), await rig.createUser('SELECT ON t')];
  await rig.writeSecret('db/user', `${name}\n`);
  await expect(pool.query('DO 0')).rejects.toThrow('check the user');
  await rig.writeSecret('db/password', `\uFEFFsecret-of-${name}\r\n`);
  expect(await pool.query('SELECT CURRENT_USER() AS me')).toEqual([{ me: `${name}@%` }]);
});

test('a transaction commits or rolls back whole, and never keeps its advisory lock', async () => {
  const rig = await createRig();
  const [pool, options] = [rig.createPool(), { lock: `'${rig.name}'` }];
  const results = await pool.transaction(async (transaction) => {
    await transaction.change(bump(1));
    expect(await holderOf(rig)).not.toBeNull();
    await expect(pool.transaction((other) => other.change(bump(2)), { ...options, timeoutMs: 2000 })).rejects.toThrow(
      LockTimedOut,
    );
    await expect(transaction.change('INSERT INTO t VALUES (1, 1)')).rejects.toThrow(RowRefused);
    return transaction.finish([{ sql: bump(2) }]);
  }, options);
  expect([results, await rig.values(), await holderOf(rig)]).toEqual([[{ rows: [], matched: 1 }], [1, 1], null]);

  for (const work of [
    (transaction) => transaction.change(bump(1)).then(() => Promise.reject(new Error('no'))),
    (transaction) => transaction.finish([{ sql: bump(1) }, { sql: 'wrong' }]).catch(() => {}),
  ]) {
    await failureOf(pool.transaction(work, options));
    await pool.transaction((transaction) => transaction.query('DO 0'));
    expect([await rig.values(), await holderOf(rig)]).toEqual([[1, 1], null]);
  }
});

test.each(['pool', 'session'])('after a deadlock, nothing more of the work is written by a %s', async (kind) => {
  const rig = await createRig();
  const [own, other] = [kind === 'pool' ? rig.createPool() : await rig.openSession(), await rig.connect()];
  // The server rolls back the transaction that has done less.
  await other.query(`BEGIN; INSERT INTO t VALUES (3, 0), (4, 0), (5, 0), (6, 0); ${bump(2)}`);
  const error = await failureOf(
    own.transaction(async (transaction = own) => {
      await transaction.change(bump(1));
      await Promise.allSettled([other.query(`${bump(1)}; ROLLBACK`), transaction.change(bump(2))]);
      await transaction.change(bump(1));
    }),
  );
  expect([errorNumber(error), error instanceof Deadlocked, await rig.values()]).toEqual([
    1213,
    kind === 'pool',
    [0, 0],
  ]);
});

test('waits for a row and for a table run out', async () => {
  const rig = await createRig();
  const [pool, other] = [rig.createPool(), await rig.connect()];
  await other.query(`BEGIN; ${bump(1)}`);
  await expect(pool.within(20_000).change(bump(1))).rejects.toThrow(LockTimedOut);
  await other.query('ROLLBACK; LOCK TABLES t WRITE');
  await expect(pool.within(2000).change(bump(1))).rejects.toThrow(LockTimedOut);
});

test('a slow UPDATE is stopped on the server, and never commits', async () => {
  const rig = await createRig();
  const slow = 'UPDATE t SET n = 1 + SLEEP(600)';
  await expect(rig.createPool().within(200).change(slow)).rejects.toThrow(TimedOut);
  await until('it has stopped', async () => (await running(rig, 'UPDATE t')).length === 0, 20_000);
  expect(await rig.values()).toEqual([0, 0]);
});

test('a relay that freezes in a transaction loses its locks, and a connection at rest stays', async () => {
  const rig = await createRig();
  const [pool, resting] = [rig.createPool(2000), rig.createPool(2000)];
  await resting.transaction((transaction) => transaction.query('DO 0'));
  let wasFreed = false;
  const frozen = pool.transaction(
    async (transaction) => {
      await transaction.change(bump(1));
      wasFreed = await until('the lock is free', async () => (await holderOf(rig)) === null, 20_000);
    },
    { lock: `'${rig.name}'` },
  );
  await expect(frozen).rejects.toThrow('was lost');
  await resting.change(bump(1));
  expect([wasFreed, await rig.values(), pool.losses, resting.losses]).toEqual([true, [1, 0], 1, 0]);
});

test('many callers share five connections, and killed ones are replaced without a move', async () => {
  const rig = await createRig();
  const pool = rig.createPool();
  const ask = async () => (await pool.query('SELECT CONNECTION_ID() AS id, SLEEP(0.01)'))[0].id;
  const ids = new Set(await Promise.all(Array.from({ length: 50 }, ask)));
  expect(ids.size).toBeLessThanOrEqual(5);
  for (const id of ids) await rig.query(`KILL ${id}`);
  await until('the losses are counted', () => pool.losses === ids.size);
  expect(ids.has(await ask())).toBe(false);
  expect(rig.moves).toEqual([]);
});

test("a signal ends a session's statement with its reason", async () => {
  const rig = await createRig();
  const stop = new AbortController();
  const asleep = failureOf((await rig.openSession(stop.signal)).query('SELECT SLEEP(600)'));
  await until('it runs', async () => (await running(rig, 'SELECT SLEEP')).length === 1);
  stop.abort(new Error('enough'));
  expect(await asleep).toBe(stop.signal.reason);
});

test('a Secret that names another place is a move, after which no connection is opened', async () => {
  const rig = await createRig();
  const front = await startFront(Number(new URL(sharedMysql()).port));
  await rig.writeSecret('db/uri', changed(rig.url, { port: front.port }));
  const pool = rig.createPool();
  await pool.query('DO 0');
  await rig.writeSecret('db/uri', rig.url);
  await until('it moves', () => rig.moves.length === 1);
  expect(await pool.change(bump(1))).toBe(1);
  await front.hangUp();
  await expect(pool.change(bump(1))).rejects.toThrow('another server');
});
