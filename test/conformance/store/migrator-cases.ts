import { expect, test } from 'vitest';
import type { Harness } from './harness.ts';

export default function migratorCases({ createOutbox, origin }: Harness) {
  test('a migrated table is one that a store opens, and it numbers rows as they are inserted', async () => {
    const outbox = await createOutbox();
    const late = await outbox.begin();
    await late.add('b1');
    await outbox.add('a2 a1');
    await late.commit();
    await outbox.update('a1', { status: 'DEAD' });
    expect(await (await outbox.createStore()).open()).toMatchObject({ adopted: origin === 'adopted' });
    expect(await outbox.rows()).toMatchObject([
      { event_id: 'b1', status: 'PENDING', attempt_count: 0 },
      { event_id: 'a2', status: 'PENDING', attempt_count: 0 },
      { event_id: 'a1', status: 'DEAD' },
    ]);
  });
}
