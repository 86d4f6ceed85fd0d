import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import callbacks from 'mysql2';
import mysql from 'mysql2/promise';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createInbox, createOutbox } from '../../../src/client/index.ts';
import { canonicalEvent, legacyEvent } from '../../support/client-events.ts';
import { readTopic } from '../../support/kcat.ts';
import { createMysqlOutbox } from '../../support/mysql/outbox.ts';
import { until } from '../../support/until.ts';

const dialect = 'mysql';
const writer = createOutbox({ dialect, canonical: true });
const inbox = createInbox({ dialect, consumer: 'billing' });
const noTransaction = { name: 'OutboxError', code: 'NO_TRANSACTION' };
let outbox: Awaited<ReturnType<typeof createMysqlOutbox>>;

beforeAll(async () => {
  const steps = [];
  outbox = await createMysqlOutbox({}, { cleanUp: (step) => steps.unshift(step) });
  await outbox.query(inbox.createTableSql);
  return async () => {
    for (const step of steps) await step();
  };
});

async function connect(settings = {}, url = outbox.url) {
  const connection = await mysql.createConnection({ uri: url, allowPublicKeyRetrieval: true, ...settings });
  onTestFinished(() => connection.destroy());
  return connection;
}

async function begin(settings = {}, url?) {
  const tx = await connect(settings, url);
  await tx.beginTransaction();
  return tx;
}

/** Like an ORM, this shows only the rows. */
const plain = (connection) => ({ query: async (text, values) => (await connection.query(text, values))[0] });

const rowsOf = (aggregateId) =>
  outbox.query(
    `SELECT *, CONCAT(occurred_at) AS at, next_attempt_at <= UTC_TIMESTAMP(6) AS due,
      TIMESTAMPDIFF(MINUTE, next_attempt_at, UTC_TIMESTAMP(6)) AS minutes
    FROM outbox_event WHERE aggregate_id = ? ORDER BY relay_seq`,
    [aggregateId],
  );

describe('an append', () => {
  test("commits and rolls back with the caller's transaction, with promises and with callbacks", async () => {
    const event = { ...legacyEvent, aggregateId: 'atomic' };
    const [kept, dropped, manual] = [await begin(), await begin(), await connect()];
    await manual.query('SET autocommit = 0');
    const ids = [];
    for (const tx of [kept, kept.connection, plain(kept), manual]) {
      ids.push(await writer.append(tx, event));
    }
    await writer.append(dropped.connection, event);
    expect(await rowsOf('atomic')).toEqual([]);
    await Promise.all([kept.commit(), manual.commit(), dropped.rollback()]);
    const row = { payload: '{"orderId":"order-42"}', status: 'PENDING', attempt_count: 0, due: 1 };
    expect(await rowsOf('atomic')).toMatchObject(ids.map((id) => ({ ...row, event_id: id, idempotency_key: id })));
  });

  test('is refused outside a transaction, and writes nothing', async () => {
    const event = { ...legacyEvent, aggregateId: 'refused' };
    const ended = await begin();
    await ended.commit();
    const cluster = callbacks.createPoolCluster();
    for (const pool of [outbox.pool, outbox.pool.pool, cluster.of('*')]) {
      await expect(writer.append(pool, event)).rejects.toThrow('a pool would write outside your transaction');
    }
    const takesCallbacks = { query: () => ({}) };
    for (const tx of [ended, ended.connection, plain(ended), plain(outbox.pool), takesCallbacks, null]) {
      await expect(writer.append(tx, event)).rejects.toMatchObject(noTransaction);
      await expect(inbox.once(tx, 'refused', expect.unreachable)).rejects.toMatchObject(noTransaction);
    }
    expect(await rowsOf('refused')).toEqual([]);
  });

  test('without the dialect names it, and leaves the transaction open', async () => {
    const tx = await begin();
    await writer.append(tx, { ...legacyEvent, aggregateId: 'open' });
    for (const each of [tx, tx.connection, plain(tx)]) {
      await expect(createOutbox().append(each, legacyEvent)).rejects.toThrow("pass the option dialect: 'mysql'");
    }
    expect(await rowsOf('open')).toEqual([]);
    expect(() => createOutbox({ dialect: 'mariadb' })).toThrow("'mysql' for MySQL and MariaDB");
    expect(() => createOutbox({ dialect, table: 'what?' })).toThrow('without "?"');
  });

  test.for([
    ['latin1', { charset: 'latin1', timezone: '+09:00' }, "sql_mode = '', time_zone = '-07:00'"],
    ['utf8mb3', { charset: 'utf8_general_ci' }, "sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI', time_zone = '+13:00'"],
    ['named', { namedPlaceholders: true, rowsAsArray: true }, "sql_mode = 'TRADITIONAL'"],
  ])('stores text and times exactly, whatever the session: %s', async ([name, settings, session]) => {
    const aggregateId = `${name} '); -- \\ \\' ? :x 注文 😀 `;
    const payloadJson = '{"z":12345678901234567890, "a":1.10,"é":"😀\\n\\""}';
    const eventId = name + '😀'.repeat(96 - name.length);
    const envelopeBytes = Buffer.from(payloadJson);
    const tx = await begin(settings);
    await tx.query(`SET ${session}`);
    await writer.appendAll(tx, [
      { eventId, aggregateId, eventType: 't', payloadJson, occurredAt: '2999-01-01t01:00:00.1234561+01:30' },
      { aggregateId, eventType: 't', payloadJson: null, occurredAt: new Date(5), publishAt: new Date(0) },
      { aggregateId, eventType: 't', payloadBytes: new ArrayBuffer(0), headers: { é: '\\' } },
    ]);
    const changes = { eventId: name, aggregateId, envelopeBytes, aggregateSequence: 2n ** 62n + 1n };
    await writer.appendCanonical(tx, { ...canonicalEvent, ...changes });
    await tx.commit();
    expect(await rowsOf(aggregateId)).toMatchObject([
      { event_id: eventId, aggregate_id: aggregateId, payload: payloadJson, at: '2998-12-31 23:30:00.123456', due: 1 },
      { payload: null, at: '1970-01-01 00:00:00.005000', minutes: 0 },
      { payload_bytes: Buffer.alloc(0), headers: '{"é":"\\\\"}', minutes: 0 },
      { payload: payloadJson, envelope_bytes: envelopeBytes, aggregate_sequence: String(2n ** 62n + 1n) },
    ]);
  });

  test.for([
    [{ aggregateId: `${'a'.repeat(700)} ` }, 'aggregateId must be at most 700 characters'],
    [{ eventIndex: 2 ** 31 }, 'eventIndex must fit'],
    [{ aggregateSequence: 2n ** 63n }, 'aggregateSequence must fit'],
    [{ occurredAt: '2026-02-30T00:00:00Z' }, 'occurredAt must be a valid Date'],
    [{ occurredAt: '9999-12-31T23:00:00-02:00' }, 'occurredAt must be in the years'],
  ])('refuses what a lax session would alter: $1', async ([change, message]) => {
    const tx = await begin();
    await tx.query("SET sql_mode = ''");
    await expect(writer.appendAllCanonical(tx, [{ ...canonicalEvent, ...change }])).rejects.toThrow(
      `events[0]: ${message}`,
    );
  });

  test('splits a batch to fit the smallest packet, and keeps its order', async () => {
    const events = Array.from({ length: 1100 }, (_, n) => ({
      ...{ aggregateId: 'batch', eventType: 't' },
      payload: n < 8 ? 'é'.repeat(250_000) : n,
    }));
    const tx = await begin();
    const sizes = [];
    const watched = {
      query: (text, values) => sizes.push(mysql.format(text, values).length) && plain(tx).query(text, values),
    };
    expect(await writer.appendAll(watched, [])).toEqual([]);
    const ids = await writer.appendAll(watched, events);
    await tx.commit();
    expect(Math.max(...sizes)).toBeLessThan(4 * 1024 * 1024);
    expect((await rowsOf('batch')).map((row) => row.event_id)).toEqual(ids);
  });

  test("fails with the driver's codes, and with no value", async () => {
    const tx = await begin();
    const event = { ...legacyEvent, eventId: 'MARKER', payload: 'MARKER' };
    await writer.append(tx, event);
    const errors = [
      await writer.append(tx, event).catch((error) => error),
      await createOutbox({ dialect, table: 'absent' })
        .append(tx.connection, event)
        .catch((error) => error),
    ];
    expect(errors).toMatchObject([
      { code: 'ER_DUP_ENTRY', errno: 1062, sqlState: '23000', message: expect.stringContaining('already exists') },
      { errno: 1146, message: expect.stringContaining('run its migrations') },
    ]);
    expect(inspect(errors, { depth: null, showHidden: true })).not.toMatch(new RegExp(`MARKER|${btoa('MARKER')}`));
  });

  test('needs only INSERT, also from another database, and is published', async () => {
    const table = 'odd `name`.é';
    const own = await createMysqlOutbox({ database: { table } });
    const user = await own.createUser(`INSERT ON ${own.table}`);
    const tx = await begin({}, Object.assign(new URL(user.url), { pathname: '' }).href);
    const event = { aggregateId: 'a', eventType: 't' };
    await createOutbox({ dialect, schema: own.name, table }).appendAll(plain(tx), [
      { ...event, payload: '😀', occurredAt: '2026-06-11T11:30:00.123456+02:00' },
      { ...event, payloadBytes: Buffer.from([0, 255]) },
    ]);
    await tx.commit();
    await own.start();
    await own.drained();
    expect((await readTopic(own.topic)).map(({ value }) => JSON.parse(value))).toMatchObject([
      { payload: '😀', occurredAt: '2026-06-11T09:30:00.123456Z' },
      { payloadBase64: 'AP8=' },
    ]);
  });
});

describe('the inbox', () => {
  async function deliver(key, { by = inbox, settings = {} } = {}) {
    const tx = await begin(settings);
    // The snapshot is older than any delivery that this one waits for.
    await tx.query('SELECT COUNT(*) FROM processed_event');
    const ran = await by.once(tx, key, () => writer.append(tx, { ...legacyEvent, aggregateId: key.slice(0, 99) }));
    await tx.commit();
    return ran;
  }

  const waitFor = (count) =>
    until(`${count} wait for a lock`, async () => {
      const running = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT %'";
      return (await outbox.query(running)).length === count;
    });

  test.for(['FOUND_ROWS', '-FOUND_ROWS'])('gives five deliveries one effect, with %s', async (flag) => {
    const first = await begin();
    expect(await inbox.once(first, flag, () => {})).toBe(true);
    const later = [1, 2, 3, 4].map(() => deliver(flag, { settings: { flags: [flag] } }));
    await waitFor(4);
    await first.commit();
    expect(await Promise.all(later)).toEqual([false, false, false, false]);
    expect(await deliver(flag, { by: createInbox({ dialect, consumer: 'Billing' }) })).toBe(true);
  });

  test('runs one of the deliveries that wait, if the first rolls back', async () => {
    const first = await begin();
    await inbox.once(first, 'undone', () => {});
    const retried = () =>
      deliver('undone').catch((error) => (error.errno === 1213 ? retried() : Promise.reject(error)));
    const later = [1, 2, 3, 4].map(retried);
    await waitFor(4);
    await first.rollback();
    expect((await Promise.all(later)).filter(Boolean)).toHaveLength(1);
    expect(await rowsOf('undone')).toHaveLength(1);
  });

  test('tells apart keys that differ in case, accents, spaces or their last byte', async () => {
    const long = randomBytes(4000).toString('hex');
    const keys = ['e', 'E', 'é', 'e ', '😀', '😁', '?', long, `${long}.`];
    for (const ran of [true, false]) {
      for (const key of keys) expect(await deliver(key, { settings: { charset: 'latin1' } }), key).toBe(ran);
    }
  });

  test('refuses a table that takes two keys for one', async () => {
    const by = createInbox({ dialect, consumer: 'c', table: 'loose' });
    await outbox.query(by.createTableSql.replace(/VARBINARY\(\d+\)/g, 'VARCHAR(100) COLLATE utf8mb4_general_ci'));
    expect([await deliver('key', { by }), await deliver('key', { by })]).toEqual([true, false]);
    await expect(deliver('KEY', { by })).rejects.toThrow('give it the columns of createTableSql');
  });

  test('takes no other error for a duplicate', async () => {
    const by = createInbox({ dialect, consumer: 'c', table: 'demanding' });
    await outbox.query(by.createTableSql.replace('delivery', 'tenant INT NOT NULL, delivery'));
    await expect(deliver('key', { by })).rejects.toThrow('a column that must be filled has no default');
    expect(() => createInbox({ dialect, consumer: 'é'.repeat(128) })).toThrow('at most 255 bytes');
  });

  test('leaves no key of a failed effect, even if the caller commits', async () => {
    const tx = await begin();
    await expect(inbox.once(tx.connection, 'failed', () => tx.query('SELECT absent'))).rejects.toMatchObject({
      errno: 1054,
    });
    await tx.commit();
    expect(await deliver('failed')).toBe(true);
  });

  test("leaves another delivery's key, when its own transaction has gone", async () => {
    const tx = await begin();
    const effect = async () => {
      // A deadlock does the same.
      await tx.rollback();
      await deliver('overtaken');
      throw new Error('lost');
    };
    await expect(inbox.once(tx, 'overtaken', effect)).rejects.toThrow('lost');
    expect(await deliver('overtaken')).toBe(false);
  });
});
