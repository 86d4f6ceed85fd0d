import { describe, test } from 'vitest';
import { condition } from '../../support/kube.ts';
import { until } from '../../support/until.ts';
import { outcomes } from './kubelet.ts';
import { uidsOf, world } from './world.ts';

const autoscaler = (name) => ({
  metadata: { name },
  spec: {
    scaleTargetRef: { apiVersion: 'outboxrelay.dev/v1alpha1', kind: 'OutboxRelay', name },
    minReplicas: 3,
    maxReplicas: 5,
  },
});

describe.concurrent('rollout', () => {
  test('kubectl wait holds only for the current generation', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('waiting');
    const wait = () => main.kubectl('wait', '--for=condition=Ready', '--timeout=0', 'outboxrelay/waiting');
    await wait();
    kubelet.plan('waiting', { relay: outcomes.pending });
    await main.change('waiting', { retry: { maxAttempts: 5 } });
    await expect(wait()).rejects.toThrow(/condition not met/);
    await main.reaches('waiting', 'RollingOut');
    await expect(wait()).rejects.toThrow(/condition not met/);
    kubelet.plan('waiting', {});
    await main.reaches('waiting', 'Relaying');
    await wait();
  });

  test('scaling neither migrates nor replaces a pod, and several pods get a disruption budget', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('scaled', { mode: 'MultiReplica' });
    const [first] = uidsOf(await main.children('pods', 'scaled', 'relay'));
    expect(await main.children('poddisruptionbudgets', 'scaled')).toEqual([]);

    await main.kubectl('scale', 'outboxrelay/scaled', '--replicas=3');
    await main.reaches('scaled', 'Relaying', { saying: '3 of 3' });
    expect((await main.get('outboxrelays/scaled/scale')).status.replicas).toBe(3);
    expect(uidsOf(await main.children('pods', 'scaled', 'relay'))).toContain(first);
    await until('the budget covers the pods', async () => {
      const { status } = await main.get('poddisruptionbudgets/scaled-relay');
      return status.expectedPods === 3 && status.disruptionsAllowed === 1;
    });

    await main.kubectl('scale', 'outboxrelay/scaled', '--replicas=0');
    await main.reaches('scaled', 'ScaledToZero');
    expect(await main.children('poddisruptionbudgets', 'scaled')).toEqual([]);
    expect(kubelet.history('scaled', 'relay')).toHaveLength(3);
    expect(kubelet.history('scaled', 'migration')).toHaveLength(1);
  });

  test('an autoscaler scales MultiReplica, and cannot give SingleInstance a second pod', async ({ expect }) => {
    const { main, kubelet } = world;
    await Promise.all([main.addReady('auto', { mode: 'MultiReplica' }), main.addReady('single')]);
    for (const name of ['auto', 'single']) await main.create('horizontalpodautoscalers', autoscaler(name));
    await main.reaches('auto', 'Relaying', { saying: '3 of 3' });
    const refusal = await until('the autoscaler is refused', async () => {
      const able = condition(await main.get('horizontalpodautoscalers/single'), 'AbleToScale');
      return able?.reason === 'FailedUpdateScale' && able.message;
    });
    expect(refusal).toContain('SingleInstance allows one replica');
    expect(kubelet.history('single', 'relay')).toHaveLength(1);
  });

  test('pods overlap when only their tuning changes', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('tuned', { mode: 'MultiReplica', replicas: 2 });
    const old = uidsOf(await main.children('pods', 'tuned', 'relay'));
    kubelet.plan('tuned', { relay: outcomes.pending });
    await main.change('tuned', { delivery: { batchSize: 10 } });
    await until('a new pod', () => kubelet.history('tuned', 'relay').length === 3);
    expect(uidsOf(await main.children('pods', 'tuned', 'relay'))).toEqual(expect.arrayContaining(old));
    kubelet.plan('tuned', {});
    await main.reaches('tuned', 'Relaying');
  });

  const multi = { mode: 'MultiReplica', replicas: 2 };
  test.for([
    ['tuning-of-single', {}, { delivery: { batchSize: 10 } }],
    ['to-multi', {}, { mode: 'MultiReplica', replicas: 3 }],
    ['to-single', multi, { mode: 'SingleInstance', replicas: 1 }],
    ['new-topic', multi, { routing: { legacy: { topic: 'other' } } }],
    ['new-table', multi, { database: { table: 'other', confirmTable: 'public.other' } }],
  ])('every old pod has gone before a new one is made: %s', async ([name, before, after], { expect }) => {
    const { main, kubelet, operator } = world;
    await main.addReady(name, before);
    const old = await main.children('pods', name, 'relay');
    const setFinalizers = (finalizers) =>
      Promise.all(old.map(({ metadata }) => main.patch(`pods/${metadata.name}`, { metadata: { finalizers } })));
    await setFinalizers(['test.invalid/slow-to-stop']);
    await main.change(name, after);
    await main.reaches(name, 'RollingOut');
    await operator.renewals(2);
    expect(uidsOf(kubelet.history(name, 'relay'))).toEqual(uidsOf(old));

    await setFinalizers(null);
    const { spec } = await main.reaches(name, 'Relaying');
    expect(kubelet.history(name, 'relay')).toHaveLength(old.length + spec.replicas);
    const strategy = spec.mode === 'MultiReplica' ? 'RollingUpdate' : 'Recreate';
    expect((await main.deployment(name)).spec.strategy.type).toBe(strategy);
  });

  test('Suspended is said only once the last pod has gone', async ({ expect }) => {
    const { main } = world;
    await main.addReady('pausing');
    const [{ metadata }] = await main.children('pods', 'pausing', 'relay');
    await main.patch(`pods/${metadata.name}`, { metadata: { finalizers: ['test.invalid/slow-to-stop'] } });
    await main.change('pausing', { suspend: true });
    await until('no pod is counted', async () => (await main.get('outboxrelays/pausing')).status.replicas === 0);
    expect(condition(await main.get('outboxrelays/pausing'), 'Ready').reason).toBe('Stopping');
    await main.patch(`pods/${metadata.name}`, { metadata: { finalizers: null } });
    await main.reaches('pausing', 'Suspended');
  });
});
