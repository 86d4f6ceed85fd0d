import { expect, test } from 'vitest';
import { connectTo, createMysqlDatabase } from '../../support/mysql/outbox.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { add, capturing, numbers, plainTable, sessionOf } from './capture-rig.ts';

// Outboxes as applications have them. In each insert, @of is the aggregate and @body the payload.
const kinds = {
  router: {
    columns: '(id BINARY(16) PRIMARY KEY, kind VARCHAR(40), ref VARCHAR(40), type VARCHAR(40), payload JSON)',
    capture: {
      eventId: '{id}',
      aggregateId: '{kind}:{ref}',
      eventType: '{type}',
      key: '{ref}',
      headers: { id: '{id}' },
    },
    values: "UNHEX(REPLACE(UUID(), '-', '')), 'order', @of, 'Placed', @body",
    afterwards: 'DELETE FROM router',
  },
  zoneless: {
    columns:
      '(id CHAR(36) PRIMARY KEY, ref VARCHAR(40), `timestamp` DATETIME(6), payload VARCHAR(4000)) CHARACTER SET latin1',
    capture: { key: '{ref}', occurredAt: 'timestamp' },
    values: 'UUID(), @of, NOW(6), @body',
  },
  MixedCase: {
    columns: "(ownerId VARCHAR(191), eventName TEXT, payload JSON, state ENUM('NEW', 'SENT')) CHARACTER SET utf8",
    capture: { key: '{ownerId}', eventType: '{eventName}', where: [{ column: 'state', in: ['NEW'] }] },
    values: "@of, 'Placed', @body, 'NEW'",
  },
  flagged: {
    columns:
      '(id SERIAL PRIMARY KEY, aggregate_type TEXT, aggregate_id BIGINT, payload LONGTEXT, sent BIT(1)) CHARACTER SET utf8',
    capture: { aggregateId: '{aggregate_type}/{aggregate_id}', key: '{aggregate_id}' },
    values: "NULL, 'order', @of, @body, 0",
    afterwards: 'UPDATE flagged SET sent = 1',
  },
  records: {
    columns: '(`key` VARBINARY(99), value LONGBLOB, headers JSON)',
    capture: { key: '{key}', payload: 'value' },
    values: `@of, @body, '{"a": "b"}'`,
  },
  textual: {
    columns: '(headers TEXT, payload TEXT, created BIGINT) CHARACTER SET utf8mb4',
    capture: { key: '{headers.owner}', occurredAt: 'created' },
    values: "JSON_OBJECT('owner', @of), @body, 1781170200123",
  },
  by_status: {
    columns: `(id BIGINT AUTO_INCREMENT, status INT, owner INT, payload JSON, PRIMARY KEY (id, status))
      PARTITION BY LIST (status) (PARTITION fresh VALUES IN (0), PARTITION done VALUES IN (1))`,
    capture: { key: '{owner}' },
    values: 'NULL, 0, @of, @body',
    afterwards: 'UPDATE by_status SET status = 1',
  },
};

test('every kind of table is copied unaltered and in order, while its mapping changes under writers', async () => {
  const db = await createMysqlDatabase();
  await db.query('CREATE TABLE counts (id INT PRIMARY KEY, n INT); INSERT INTO counts VALUES (0, 0), (1, 0)');
  const { url } = await db.createUser('INSERT ON *', 'SELECT, UPDATE ON counts');
  const isolated = (level) => sessionOf(connectTo(url), `SET SESSION TRANSACTION ISOLATION LEVEL ${level}`);
  const writers = await Promise.all(['READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE'].map(isolated));
  for (const [table, { columns, capture, values, afterwards }] of Object.entries(kinds)) {
    await db.query(`CREATE TABLE ${table} ${columns}; UPDATE counts SET n = 0`);
    const outbox = await capturing(db, { table, ...capture }, { name: `of-${table.toLowerCase().replace('_', '-')}` });
    await outbox.migrate();
    let isChanged = false;
    // The writers take turns at each aggregate, under its lock, as an application's do.
    const writing = writers.map(async (writer) => {
      for (let round = 0; round < 4 || !isChanged; round++) {
        await writer.query(`BEGIN; SET @of = ${round % 2}; UPDATE counts SET n = n + 1 WHERE id = @of;
          SELECT CONCAT('{"n": ', n, ', "é": 1}') INTO @body FROM counts WHERE id = @of; INSERT INTO ${table} VALUES (${values}); COMMIT`);
      }
    });
    await outbox.remap({ table, ...capture, correlationId: 'changed' });
    await outbox.migrate().finally(() => {
      isChanged = true;
    });
    await Promise.all(writing);
    if (afterwards) await db.query(afterwards);
    const copies = await outbox.copies('route_key, COALESCE(payload, CONVERT(payload_bytes USING utf8mb4)) AS body');
    for (const { id, n } of await db.query('SELECT * FROM counts')) {
      const bodies = copies.filter(({ route_key }) => route_key === `${id}`).map(({ body }) => body);
      expect(bodies, table).toEqual(Array.from({ length: n }, (_, before) => `{"n": ${before + 1}, "é": 1}`));
    }
  }
});

test('a relay sends old rows, new ones and mended ones in order, and then deletes them', async () => {
  const db = await createMysqlDatabase();
  await db.query(`${plainTable}; INSERT INTO app SELECT n + 1, 'a', 'placed', n FROM ${numbers(20)}`);
  const hook = await startWebhook();
  const capture = { eventId: '{id}', backfill: { all: true }, cleanup: 'Delete' };
  const outbox = await capturing(db, capture, { sinks: [hook.sink()] });
  expect(await outbox.cli(['migrate'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('backfilled 20 rows'),
  });
  await db.query('ALTER TABLE app CHANGE aggregate_id owner VARCHAR(40)');
  await add(db, 20);
  await db.query('ALTER TABLE app CHANGE owner aggregate_id VARCHAR(40)');
  await add(db, 21);
  const ids = (await db.query('SELECT id FROM app ORDER BY id')).map(({ id }) => `${id}`);
  await outbox.start();
  await until('the table is empty', async () => (await db.query('SELECT 1 FROM app')).length === 0);
  expect(hook.ids()).toEqual(ids);
});
