import { describe, test } from 'vitest';
import { until } from '../support/until.ts';
import { createApplication, forwardDatabase, image, kube, kubectl, setSecret } from './cluster.ts';

describe.concurrent('a relay', () => {
  test('delivers in order while it changes mode and scales, and its deletion leaves the table', async (context) => {
    const { expect } = context;
    const app = await createApplication('orders', context);
    await setSecret('orders-db', { uri: app.url, unrelated: 'not for the relay' });
    await app.apply();
    await kubectl(['wait', '--for=condition=Ready', '--timeout=150s', 'outboxrelay/orders']);
    const finish = app.startLoad();
    await app.flows();

    const inPod = (...command) => kubectl(['exec', 'deploy/orders-relay', '--', ...command]);
    expect(await inPod('outbox-relay', 'status')).toContain('"public"."outbox_event"');
    expect(await inPod('ls', '/etc/outbox-relay/secrets/orders-db/')).toBe('uri\n');
    expect(await inPod('cat', '/proc/mounts')).toMatch(/^\S+ \/ \S+ ro,/m);
    const [{ version }] = await app.query('SELECT schema_version AS version FROM outbox_event_relay_state');
    await until('the status has the figures', async () => {
      const { status } = await kube.get('outboxrelays/orders');
      return status.schemaVersion === version && status.backlog.dead === 0;
    });

    await app.change({ mode: 'MultiReplica' });
    await kubectl(['scale', 'outboxrelay/orders', '--replicas=3']);
    await app.reaches('Relaying', { saying: '3 of 3' });
    await app.flows();
    await app.change({ replicas: 2, delivery: { batchSize: 7 } });
    await app.reaches('Relaying', { saying: '2 of 2' });
    await app.flows();
    await app.change({ mode: 'SingleInstance', replicas: 1 });
    await app.reaches('Relaying', { saying: '1 of 1' });
    await app.flows();
    const { written, arrived } = await finish();
    expect(arrived).toEqual(written);

    const table = () => app.query('SELECT * FROM outbox_event ORDER BY relay_seq');
    const before = await table();
    await kubectl(['delete', 'outboxrelay/orders']);
    await until('its pods have gone', async () => (await kube.children('pods', 'orders')).length === 0);
    expect(await table()).toEqual(before);
  });

  test('delivers in order across suspend, External migrations and a new address of its database', async (context) => {
    const { expect } = context;
    const app = await createApplication('payments', context);
    await setSecret('payments-db', { uri: app.url });
    await app.apply({ suspend: true });
    await app.reaches('Suspended');
    const finish = app.startLoad();
    await until('rows wait', async () => (await app.count(`status = 'PENDING'`)) > 100);
    expect(await app.count(`status <> 'PENDING'`)).toBe(0);
    await app.change({ suspend: false });
    await app.reaches('Relaying');
    await app.flows();

    await app.change({ suspend: true });
    await app.reaches('Suspended');
    // A pod that has exited stays listed until the kubelet has cleaned up.
    expect((await app.pods()).filter(({ status }) => status.phase !== 'Succeeded')).toEqual([]);
    expect(await app.count(`status = 'IN_FLIGHT'`)).toBe(0);
    await app.change({ suspend: false, database: { migrations: 'External' } });
    await app.reaches('Relaying');
    await app.flows();

    const [pod] = await app.pods();
    await app.change({ database: { table: 'absent', confirmTable: 'public.absent' } });
    await app.reaches('MigrationFailed', { saying: 'the previous relay keeps running' });
    await app.flows();
    expect((await app.pods()).map(({ metadata }) => metadata.uid)).toEqual([pod.metadata.uid]);
    expect(await app.query(`SELECT to_regclass('absent') AS made`)).toEqual([{ made: null }]);

    const address = await forwardDatabase(app.url, context);
    await setSecret('payments-moved', { uri: address.url });
    await app.change({ database: { table: null, confirmTable: null, urlSecretRef: { name: 'payments-moved' } } });
    await app.reaches('Relaying');
    const opened = address.connections();
    await app.flows();
    expect(opened).toBeGreaterThan(1);
    const { written, arrived } = await finish();
    expect(arrived).toEqual(written);
  });

  test('is migrated beside a native sidecar that never ends', async (context) => {
    const app = await createApplication('proxied', context);
    await setSecret('proxied-db', { uri: app.url });
    await app.apply({ pod: { sidecars: [{ name: 'proxy', image, command: ['sleep', '86400'] }] } });
    await app.reaches('Relaying');
    const [{ status }] = await kube.children('pods', 'proxied', 'migration');
    context.expect(status).toMatchObject({ phase: 'Succeeded', initContainerStatuses: [{ name: 'proxy' }] });
    context.expect(await kube.events('proxied')).not.toContain('MigrationFailed');
  });
});
