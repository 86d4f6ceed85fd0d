// The manual's code for MySQL. It runs in the project that installed.test.ts sets up.
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { canonicalEvent, envelope, legacyEvent } from '../../support/client-events.ts';
import { createMysqlDatabase, createMysqlOutbox } from '../../support/mysql/outbox.ts';

const dialect = 'mysql';

function prisma(options) {
  return async ({ url }, load) => {
    const { PrismaClient } = load('./generated-mysql/client.ts');
    const { PrismaMariaDb } = load('@prisma/adapter-mariadb');
    const db = new PrismaClient({
      adapter: new PrismaMariaDb(`${url}?allowPublicKeyRetrieval=true`, options),
      transactionOptions: { maxWait: 60_000, timeout: 60_000 },
    });
    onTestFinished(() => db.$disconnect());
    const errno = (error) => Number(error.meta.driverAdapterError.cause.originalCode);
    return { db, adapt: load('./with-prisma.ts').fromPrisma, transaction: (work) => db.$transaction(work), errno };
  };
}

/** For each ORM: how to connect, to adapt a transaction, to open one, and to find the error's number. */
const recipes = {
  async kysely({ pool }, load) {
    const { Kysely, MysqlDialect } = await import('kysely');
    const db = new Kysely({ dialect: new MysqlDialect({ pool: pool.pool }) });
    const transaction = (work) => db.transaction().execute(work);
    return { db, adapt: load('./with-kysely.ts').fromKysely, transaction, errno: (error) => error.errno };
  },
  async drizzle({ pool }, load) {
    const db = (await import('drizzle-orm/mysql2')).drizzle(pool);
    const transaction = (work) => db.transaction(work);
    return { db, adapt: load('./mysql-with-drizzle.ts').fromDrizzle, transaction, errno: (error) => error.cause.errno };
  },
  async typeorm({ url }, load) {
    const db = await new (load('typeorm').DataSource)({ type: 'mysql', url }).initialize();
    onTestFinished(() => db.destroy());
    const errno = (error) => error.driverError.errno;
    return { db, adapt: (manager) => manager, transaction: (work) => db.transaction(work), errno };
  },
  prisma: prisma({ useTextProtocol: true }),
};

export function describeMysqlRecipes(project) {
  describe('on MySQL', () => {
    test("the manual's writer and its plain SQL work", async () => {
      const { load, blocks } = project();
      const outbox = await createMysqlOutbox();
      await outbox.query("CREATE TABLE orders (id varchar(9), status text); INSERT INTO orders VALUES ('o', 'new')");
      await load('./mysql-with-mysql2.ts').markPaid(outbox.pool, 'o');
      await outbox.query(blocks['legacy.sql'] + blocks['mysql-insert.sql']);
      expect(await outbox.query('SELECT status FROM orders')).toEqual([{ status: 'paid' }]);
      expect(await outbox.query('SELECT payload, payload_bytes FROM outbox_event ORDER BY relay_seq')).toMatchObject([
        { payload: '{"orderId":"o"}' },
        { payload: '{"orderId":"order-42"}' },
        { payload_bytes: Buffer.from([8, 42]) },
      ]);
    });

    test("the manual's SQL dedupes", async () => {
      const { load, blocks } = project();
      const db = await createMysqlDatabase();
      const { createTableSql } = load('outbox-relay-client').createInbox({ dialect, consumer: 'billing' });
      expect(blocks['mysql-processed-event.sql']).toBe(createTableSql);
      await db.query(createTableSql);
      const record = (key) =>
        db.query(blocks['mysql-record-key.sql'], ['billing', key]).then(
          () => 'new',
          ({ errno }) => errno,
        );
      await record('old');
      await db.query('UPDATE processed_event SET processed_at = processed_at - INTERVAL 31 DAY');
      expect([await record('old'), await record('OLD')]).toEqual([1062, 'new']);
      await db.query(blocks['mysql-prune.sql']);
      expect([await record('old'), await record('OLD')]).toEqual(['new', 1062]);
    });

    test('Prisma with prepared statements is told what to set, unless the server can prepare a savepoint', async () => {
      const { load } = project();
      const outbox = await createMysqlOutbox();
      const { adapt, transaction } = await prisma({})(outbox, load);
      const writer = load('outbox-relay-client').createOutbox({ dialect });
      const appended = transaction((tx) => Promise.all([1, 2, 3].map(() => writer.append(adapt(tx), legacyEvent))));
      const failure = await appended.then(() => '', String);
      const [{ n, mariadb }] = await outbox.query(
        "SELECT COUNT(*) AS n, VERSION() LIKE '%Maria%' AS mariadb FROM outbox_event",
      );
      expect([n, failure]).toEqual(mariadb ? [3, ''] : [0, expect.stringContaining('useTextProtocol: true')]);
    });

    test.for(Object.keys(recipes))("%s writes in the caller's transaction alone, and dedupes", async (name) => {
      const { load } = project();
      const outbox = await createMysqlOutbox();
      const { createOutbox, createInbox } = load('outbox-relay-client');
      const [writer, inbox] = [createOutbox({ dialect, canonical: true }), createInbox({ dialect, consumer: 'c' })];
      await outbox.query(inbox.createTableSql);
      const { db, adapt, transaction, errno } = await recipes[name](outbox, load);

      await expect(writer.append(adapt(db), legacyEvent)).rejects.toMatchObject({ code: 'NO_TRANSACTION' });
      await expect(inbox.once(adapt(db), 'k', () => {})).rejects.toMatchObject({ code: 'NO_TRANSACTION' });
      await expect(createOutbox().append(adapt(db), legacyEvent)).rejects.toThrow("dialect: 'mysql'");
      const undone = transaction((tx) => writer.append(adapt(tx), legacyEvent).then(() => Promise.reject('undone')));
      await expect(undone).rejects.toBe('undone');

      const events = Array.from({ length: 1000 }, (_, n) => ({ ...canonicalEvent, eventId: `e-${n}` }));
      const deliver = () =>
        transaction((tx) => inbox.once(adapt(tx), 'k', () => writer.appendAllCanonical(adapt(tx), events)));
      expect((await Promise.all([1, 2, 3, 4, 5].map(deliver))).filter(Boolean)).toHaveLength(1);
      const both = (tx) => Promise.all(['k', 'new'].map((key) => inbox.once(adapt(tx), key, () => {})));
      expect([await transaction(both), await transaction(both)]).toEqual([
        [false, true],
        [false, false],
      ]);
      const stored = 'SELECT envelope_bytes, CONCAT(occurred_at) AS at, COUNT(*) AS n FROM outbox_event GROUP BY 1, 2';
      expect(await outbox.query(stored)).toEqual([
        { envelope_bytes: envelope, at: '2026-06-11 09:30:00.123456', n: 1000 },
      ]);

      const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      const together = [
        { payloadBytes: bytes, topic: '? 😀' },
        { payloadText: '', contentType: 'text/plain', publishAt: '2999-01-01T02:00:00+02:00' },
        { payloadJson: null },
      ].map((event) => ({ aggregateId: 'a', eventType: 't', ...event }));
      await transaction((tx) => Promise.all(together.map((event) => writer.append(adapt(tx), event))));
      expect(
        await outbox.query("SELECT * FROM outbox_event WHERE aggregate_id = 'a' ORDER BY relay_seq"),
      ).toMatchObject([
        { payload_bytes: bytes, route_topic: '? 😀' },
        { payload: '', next_attempt_at: new Date('2999-01-01Z') },
        { payload: null },
      ]);

      const again = { ...legacyEvent, eventId: 'e-1', payload: 'MARKER' };
      const error = await transaction((tx) => writer.append(adapt(tx), again)).catch((thrown) => thrown);
      expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(new RegExp(`MARKER|${btoa('"MARKER"')}`));
      expect([errno(error), error.message]).toEqual([1062, expect.stringContaining('already exists')]);
    });
  });
}
