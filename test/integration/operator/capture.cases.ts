import { describe, test } from 'vitest';
import { condition } from '../../support/kube.ts';
import { until } from '../../support/until.ts';
import { outcomes } from './kubelet.ts';
import { containerOf, uidsOf, world } from './world.ts';

const capture = { table: 'outbox', payload: 'body' };

async function captureOf(workload) {
  const { data } = await world.main.get(`configmaps/${workload.spec.template.spec.volumes[0].configMap.name}`);
  return JSON.parse(Object.values(data)[0]).spec.capture;
}

describe.concurrent('a capture', () => {
  test('that is refused leaves the relay running, and undoing it migrates again', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('unmapped', { capture });
    const pods = uidsOf(await main.children('pods', 'unmapped', 'relay'));
    kubelet.plan('unmapped', { migration: outcomes.failed('public.outbox has no column "bdoy"') });
    await main.change('unmapped', { capture: { payload: 'bdoy' } });
    await main.reaches('unmapped', 'MigrationFailed', { type: 'Stalled', saying: '"bdoy" (the previous relay keeps' });

    kubelet.plan('unmapped', { migration: outcomes.pending });
    await main.change('unmapped', { capture });
    const { status } = await main.reaches('unmapped', 'Migrating');
    const job = await until('its Job', () => main.get(`jobs/${status.migration.job}`));
    expect(await captureOf(job)).toEqual(capture);
    kubelet.plan('unmapped', {});
    await main.reaches('unmapped', 'Relaying');
    expect(uidsOf(await main.children('pods', 'unmapped', 'relay'))).toEqual(pods);
  });

  test('that changes together with the routing is installed while no relay runs', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('rerouted');
    const [{ metadata }] = await main.children('pods', 'rerouted', 'relay');
    await main.patch(`pods/${metadata.name}`, { metadata: { finalizers: ['test.invalid/slow'] } });
    kubelet.plan('rerouted', { migration: outcomes.pending });
    await main.change('rerouted', { capture, routing: { legacy: { format: 'Payload' } } });
    const stopping = await main.reaches('rerouted', 'Stopping');
    expect(condition(stopping, 'Migrated').status).toBe('False');
    await world.operator.renewals(1);
    expect(kubelet.history('rerouted', 'migration')).toHaveLength(1);

    await main.patch(`pods/${metadata.name}`, { metadata: { finalizers: null } });
    await main.reaches('rerouted', 'Migrating');
    expect((await main.deployment('rerouted')).spec.replicas).toBe(0);
    kubelet.plan('rerouted', {});
    await main.reaches('rerouted', 'Relaying');
    expect(await captureOf(await main.deployment('rerouted'))).toEqual(capture);
  });

  test('shows its backfill, also after a failure', async ({ expect }) => {
    const { main, kubelet } = world;
    kubelet.plan('backfill', { migration: outcomes.failed('password authentication failed') });
    await main.add('backfill', { capture: { ...capture, backfill: { orderBy: ['id'] } } });
    await main.reaches('backfill', 'MigrationFailed');
    kubelet.plan('backfill', { migration: outcomes.running(new Date(Date.now() - 600_000).toISOString()) });
    const relay = await main.reaches('backfill', 'Backfilling', { saying: 'logs -f job/backfill-migrate-' });
    expect([condition(relay, 'Reconciling').status, condition(relay, 'Stalled')]).toEqual(['True', undefined]);
  });

  test('is removed only on request, and not while the spec has one', async ({ expect }) => {
    const { main } = world;
    const argsOnceReady = async () => {
      await main.reaches('removed', 'Relaying');
      const job = await until('one Job', async () => {
        const jobs = await main.children('jobs', 'removed');
        return jobs.length === 1 && jobs[0];
      });
      return containerOf(job).args;
    };
    const asking = (value) => ({ annotations: { 'outboxrelay.dev/remove-capture': value } });
    await main.addReady('removed', { capture });
    await main.change('removed', { capture: null });
    expect(await argsOnceReady()).toEqual(['migrate']);
    await main.patch('outboxrelays/removed', { metadata: asking('true'), spec: { capture } });
    expect(await argsOnceReady()).toEqual(['migrate']);
    await main.change('removed', { capture: null });
    expect(await argsOnceReady()).toEqual(['migrate', '--remove-capture', '--and-migrate']);
  });
});
