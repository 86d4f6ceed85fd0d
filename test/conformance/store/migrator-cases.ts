import { expect, test } from 'vitest';
import type { Harness } from './harness.ts';

const migratorOf = async (outbox, variant?) => (await outbox.driver(variant)).createMigrator();

export default function migratorCases({ createOutbox, createUnmigrated, origin, needsEveryIndex }: Harness) {
  const adopted = origin === 'adopted';

  test('migrations that run at once make one table, which numbers rows as they are inserted', async () => {
    const outbox = await createUnmigrated();
    const migrator = await migratorOf(outbox);
    const mismatch = { reason: 'SchemaMismatch', fix: 'outbox-relay migrate' };
    await expect(migrator.check()).rejects.toMatchObject(mismatch);
    await expect(outbox.openStore()).rejects.toMatchObject(mismatch);
    await expect((await outbox.driver()).openAdminStore({ access: 'read' })).rejects.toMatchObject(mismatch);

    await Promise.all([migrator.migrate(), migrator.migrate(), migrator.migrate()]);
    const { schemaVersion, ...table } = await migrator.check();
    expect(table).toEqual({ name: expect.stringContaining('outbox_event'), adopted });
    expect(await (await outbox.createStore()).open()).toEqual({ schemaVersion, adopted });

    const late = await outbox.begin();
    await late.add('b1');
    await outbox.add('a2 a1');
    await late.commit();
    const rows = await outbox.rows();
    expect(rows).toMatchObject(['b1', 'a2', 'a1'].map((id) => ({ event_id: id, status: 'PENDING', attempt_count: 0 })));
    await migrator.migrate();
    expect(await outbox.rows()).toEqual(rows);
  });

  test('the table refuses a sixth status and a partly canonical row', async () => {
    const outbox = await createOutbox();
    await outbox.add('a1');
    const row = await outbox.row('a1');
    // The column's type may refuse this one, and then no constraint is named.
    await expect(outbox.update('a1', { status: 'SENT' })).rejects.toThrow();
    for (const change of [{ contract_id: 'c' }, { causation_id: 'c' }]) {
      await expect(outbox.update('a1', change)).rejects.toThrow(/constraint/i);
    }
    expect(await outbox.row('a1')).toEqual(row);
    await outbox.update('a1', { status: 'DEAD' });
  });

  test('the script needs no login, and makes the table that a migration makes', async () => {
    const [byScript, byMigrator] = [await createUnmigrated(), await createOutbox()];
    await byScript.runAsOwner((await migratorOf(byScript, { login: 'unknown' })).script());
    expect(await (await migratorOf(byScript)).check()).toEqual(await (await migratorOf(byMigrator)).check());
    expect(await byScript.shape()).toEqual(await byMigrator.shape());
  });

  test('a missing index and an older schema are refused, and a migration mends them', async () => {
    const outbox = await createOutbox();
    const migrator = await migratorOf(outbox);
    const [table, shape] = [await migrator.check(), await outbox.shape()];
    for (const [damage, reason] of Object.entries({
      claimIndexDropped: 'IndexUnusable',
      olderSchema: 'SchemaMismatch',
    })) {
      await outbox.damage(damage);
      await expect(migrator.check()).rejects.toMatchObject({ reason });
      await migrator.migrate();
      expect([await migrator.check(), await outbox.shape()]).toEqual([table, shape]);
    }
  });

  test("a later release's schema is accepted, and left alone", async () => {
    const outbox = await createOutbox();
    const migrator = await migratorOf(outbox);
    const { schemaVersion } = await migrator.check();
    await outbox.damage('newerSchema');
    const later = { schemaVersion: schemaVersion + 1 };
    expect(await migrator.check()).toMatchObject(later);
    await outbox.damage('reapIndexDropped');
    const shape = await outbox.shape();
    await migrator.migrate();
    expect(await migrator.check().catch((error) => error)).toMatchObject(
      needsEveryIndex ? { reason: 'IndexUnusable' } : later,
    );
    expect(await outbox.shape()).toEqual(shape);
  });

  test('another ordering is refused, and a role that only reads fails the check', async () => {
    const outbox = await createOutbox();
    const shape = await outbox.shape();
    const reordered = await migratorOf(outbox, { spec: { ordering: 'OccurredAt' } });
    await expect(reordered.migrate()).rejects.toMatchObject({ reason: 'Unsuitable' });
    await expect(reordered.check()).rejects.toMatchObject({ reason: 'SchemaMismatch' });
    expect(await outbox.shape()).toEqual(shape);

    const reader = await migratorOf(outbox, { login: 'reader' });
    const fault = await reader.check().catch((error) => error);
    expect(fault).toMatchObject({ reason: 'RightMissing' });
    await outbox.runAsOwner(fault.fix);
    expect(await reader.check()).toMatchObject({ adopted });
  });
}
