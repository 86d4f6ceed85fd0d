import { expect, test } from 'vitest';
import { add, captured, plainTable, triggersOf } from './capture-rig.ts';

test('a table that has left InnoDB is a fault, whose mend works', async () => {
  const outbox = await captured(plainTable);
  await outbox.query('ALTER TABLE app ENGINE = MyISAM');
  const { faults } = await outbox.watch();
  expect(faults).toMatchObject([{ problem: expect.stringContaining('MyISAM') }]);
  await expect((await outbox.migrator()).check()).rejects.toThrow(/ENGINE = InnoDB/);
  await outbox.query(faults[0].fix);
  expect(await outbox.watch()).toEqual({ faults: [], gaps: [] });
});

test.for([
  ['names the capture', {}],
  ['no longer does', null],
])("the trigger is removed after the relay's tables were dropped, by a resource that %s", async ([, capture]) => {
  const outbox = await captured(plainTable);
  await outbox.query('DROP TABLE orders, orders_relay_state, orders_relay_capture, orders_relay_kept');
  await expect(add(outbox, 1)).rejects.toThrow(/doesn't exist/);
  await outbox.remap(capture);
  await (await outbox.migrator()).removeCapture();
  expect(await triggersOf(outbox)).toEqual([]);
  await add(outbox, 2);
});

test('bytes that were kept are not sent as damaged text once their column is text again', async () => {
  const outbox = await captured(plainTable);
  await outbox.query(`ALTER TABLE app MODIFY payload BLOB;
    INSERT INTO app VALUES (1, 'a', 'placed', X'31FF32'), (2, 'b', 'placed', X'C3A9'), (3, 'c', 'placed', NULL);
    DELETE FROM app; ALTER TABLE app MODIFY payload TEXT`);
  await outbox.mend();
  expect(await outbox.column("IF(status = 'DEAD', status, payload)")).toEqual(['DEAD', 'é', null]);
  expect(await outbox.query("SELECT HEX(cell) AS hex FROM orders_relay_kept WHERE name = 'payload'")).toEqual([
    { hex: '31FF32' },
  ]);
});
