import { describe, test } from 'vitest';
import { until } from '../../support/until.ts';
import { containerOf, createTenant, uidsOf, world } from './world.ts';

const installationOf = async (tenant, name) =>
  containerOf(await tenant.deployment(name)).env.find((each) => each.name === 'OUTBOX_RELAY_INSTALLATION').value;

describe.concurrent('identity', () => {
  test("the installation is the namespace's UID, unless the operator is given a name", async ({ expect }) => {
    const { main, cluster } = world;
    await main.addReady('placed');
    expect(await installationOf(main, 'placed')).toBe((await cluster.get('namespaces/main')).metadata.uid);

    const named = await createTenant('named');
    const operator = await named.startOperator('--installation=green');
    await named.addReady('placed');
    expect(await installationOf(named, 'placed')).toBe('green');
    await operator.stop();
  });

  test('a change of table is held, with the relay left running, until it is confirmed', async ({ expect }) => {
    const { main } = world;
    await main.addReady('slip');
    const pods = uidsOf(await main.children('pods', 'slip', 'relay'));
    const jobs = uidsOf(await main.children('jobs', 'slip'));
    const held = (table) => main.reaches('slip', 'TableChangeHeld', { type: 'Stalled', saying: `"${table}"` });
    await main.change('slip', { database: { table: 'outbox_events' } });
    await held('public.outbox_events');
    expect(uidsOf(await main.children('pods', 'slip', 'relay'))).toEqual(pods);
    expect(uidsOf(await main.children('jobs', 'slip'))).toEqual(jobs);

    await main.change('slip', { database: { confirmTable: 'public.outbox_events' } });
    expect((await main.reaches('slip', 'Relaying')).status.table).toBe('public.outbox_events');
    await main.change('slip', { database: { schema: 'shop' } });
    await held('shop.outbox_events');
    await main.change('slip', { suspend: true });
    await until('it can still be suspended', async () => (await main.deployment('slip')).spec.replicas === 0);
  });
});
