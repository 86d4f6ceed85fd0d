import { expect, onTestFinished, test } from 'vitest';
import { listDeadLetters } from '../../../src/admin/dead.ts';
import { replayEvents } from '../../../src/admin/replay.ts';
import { readStatus } from '../../../src/admin/status.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { startEmbedded } from '../../../src/stores/index.ts';
import { repositoryRoot } from '../../support/tools.ts';

test("the demo's database takes the admin functions, and an idle or failed admin store keeps nobody waiting", async () => {
  const database = await startEmbedded(await readManifest({ file: `${repositoryRoot}examples/orders.yaml` }));
  const { driver } = database;
  const store = await driver.createStore({ log: console });
  onTestFinished(() => store.close());
  await (await driver.createMigrator()).migrate();

  const idle = await driver.openAdminStore({ access: 'read' });
  await expect(idle.listDead({ filters: { since: 'never' } })).rejects.toMatchObject({ reason: 'StatementFailed' });
  const events = [{ aggregateId: 'a', eventType: 'order.placed', payload: '{}' }];
  await database.write({ events, commit: true });
  await database.write({ events, commit: false });
  await store.open();
  await idle.close();

  expect(await readStatus(driver, { maxBlockers: 1 })).toMatchObject({
    counts: { PENDING: 1 },
    owner: 'default/orders@standalone',
  });
  expect(await Array.fromAsync(listDeadLetters(driver, { filters: {} }))).toEqual([]);
  expect(await replayEvents(driver, { filters: { since: { agoMs: 60_000 } } })).toMatchObject({ tally: { events: 0 } });
});
