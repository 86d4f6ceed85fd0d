import { describe, test } from 'vitest';
import { condition } from '../../support/kube.ts';
import { until } from '../../support/until.ts';
import { outcomes } from './kubelet.ts';
import { containerOf, uidsOf, world } from './world.ts';

describe.concurrent('migration', () => {
  test('comes before the Deployment, and each step is announced once', async ({ expect }) => {
    const { main, kubelet } = world;
    kubelet.plan('first', { migration: outcomes.pending });
    await main.add('first');
    const migrating = await main.reaches('first', 'Migrating');
    expect(condition(migrating, 'Reconciling').status).toBe('True');
    expect(await main.deployment('first')).toBeUndefined();

    kubelet.plan('first', {});
    const { status } = await main.reaches('first', 'Relaying');
    expect(status).toMatchObject({ observedGeneration: 1, replicas: 1, readyReplicas: 1 });
    expect(condition({ status }, 'Migrated').status).toBe('True');
    expect(condition({ status }, 'Reconciling')).toBeUndefined();
    expect(await main.list('pods', status.selector)).toHaveLength(1);
    await until('the last Event', async () => (await main.events('first')).includes('RolloutComplete'));
    expect(await main.events('first')).toEqual([
      'MigrationStarted',
      'MigrationSucceeded',
      'RolloutStarted',
      'RolloutComplete',
    ]);
  });

  test('that warns says so in an Event, and in the status after its Job has gone', async ({ expect }) => {
    const { main, kubelet } = world;
    kubelet.plan('warned', { migration: outcomes.outlived(0, 'writers that delete\nlose events') });
    await main.add('warned', { suspend: true });
    await main.reaches('warned', 'Suspended');
    const [pod] = kubelet.history('warned', 'migration');
    expect(pod.spec.containers[0].env).toContainEqual({ name: 'OUTBOX_RELAY_SUSPENDED', value: 'true' });
    await until('the pod has gone', async () => (await main.children('pods', 'warned')).length === 0);

    await main.change('warned', { suspend: false });
    const relay = await main.reaches('warned', 'Relaying');
    expect(condition(relay, 'Migrated').message).toContain('Warning: writers that delete lose events');
    expect((await main.events('warned')).filter((reason) => reason === 'MigrationWarning')).toHaveLength(1);
  });

  test('that fails leaves the relay running, is tried again, and recovers by itself', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('failing');
    const pods = uidsOf(await main.children('pods', 'failing', 'relay'));
    const cause = 'table "other" cannot be adopted:\n\u001b[31mno column "status"';
    kubelet.plan('failing', { migration: outcomes.failed(cause) });
    await main.change('failing', { database: { table: 'other', confirmTable: 'public.other' } });

    const stalled = await main.reaches('failing', 'MigrationFailed', { type: 'Stalled' });
    expect(condition(stalled, 'Ready')).toMatchObject({
      status: 'False',
      message: 'table "other" cannot be adopted: [31mno column "status" (the previous relay keeps running)',
    });
    const second = await until('a second failure', async () => {
      const relay = await main.get('outboxrelays/failing');
      return relay.status.migration.failures === 2 && relay;
    });
    expect(condition(second, 'Stalled')).toEqual(condition(stalled, 'Stalled'));
    expect(uidsOf(await main.children('pods', 'failing', 'relay'))).toEqual(pods);
    const { volumes } = (await main.deployment('failing')).spec.template.spec;
    expect(await main.get(`configmaps/${volumes[0].configMap.name}`)).toBeDefined();

    kubelet.plan('failing', {});
    await main.reaches('failing', 'Relaying');
    await until('the last Event', async () => (await main.events('failing')).includes('Recovered'));
    expect((await main.events('failing')).slice(4)).toEqual([
      'MigrationStarted',
      'MigrationFailed',
      'MigrationSucceeded',
      'RolloutStarted',
      'RolloutComplete',
      'Recovered',
    ]);
    await until('the old ConfigMap goes', async () => (await main.children('configmaps', 'failing')).length === 1);
  });

  test('that fails does not stand in the way of suspend, nor restart the relay on its old table', async ({
    expect,
  }) => {
    const { main, kubelet } = world;
    await main.addReady('moving');
    kubelet.plan('moving', { migration: outcomes.failed('no such host') });
    await main.change('moving', { suspend: true, database: { table: 'other', confirmTable: 'public.other' } });
    await until('the relay stops', async () => (await main.children('pods', 'moving', 'relay')).length === 0);
    await main.change('moving', { suspend: false });
    await main.reaches('moving', 'MigrationFailed');
    expect((await main.deployment('moving')).spec.replicas).toBe(0);

    await main.change('moving', { database: { table: null, confirmTable: null } });
    await main.reaches('moving', 'Relaying');
    expect(await main.children('jobs', 'moving')).toEqual([]);
  });

  test('that fails keeps a deleted Deployment away, until the spec is put back', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('undone');
    kubelet.plan('undone', { migration: outcomes.failed('no such host') });
    await main.change('undone', { database: { table: 'other', confirmTable: 'public.other' } });
    await main.reaches('undone', 'MigrationFailed');
    await main.remove('deployments/undone-relay');
    await main.reaches('undone', 'NotRunning', { type: 'Degraded' });
    expect(await main.deployment('undone')).toBeUndefined();
    await main.change('undone', { database: { table: null, confirmTable: null } });
    await main.reaches('undone', 'Relaying');
  });

  test('fails, is tried again and succeeds beside an injected sidecar that never ends', async () => {
    const { main, kubelet } = world;
    kubelet.plan('meshed', { migration: outcomes.outlived(1, 'no such host') });
    await main.add('meshed');
    await main.reaches('meshed', 'MigrationFailed', { type: 'Stalled', saying: 'no such host' });
    kubelet.plan('meshed', { migration: outcomes.outlived(0) });
    await main.reaches('meshed', 'Relaying');
    await until('the sidecar is ended', async () => (await main.children('pods', 'meshed', 'migration')).length === 0);
  });

  test('is replaced when the image or the table changes in the middle, but not for a sink', async ({ expect }) => {
    const { main, kubelet } = world;
    kubelet.plan('midway', { migration: outcomes.pending });
    await main.add('midway');
    const jobAfter = async (spec) => {
      await main.change('midway', spec);
      const { job } = (await main.reaches('midway', 'Migrating')).status.migration;
      const jobs = await main.children('jobs', 'midway');
      expect(jobs.map(({ metadata }) => metadata.name)).toEqual([job]);
      return jobs[0];
    };
    const first = await jobAfter({});
    const same = await jobAfter({ sinks: [{ name: 'hook', http: { url: 'https://hook.invalid/' } }] });
    expect(same.metadata.uid).toBe(first.metadata.uid);
    expect(await main.get(`configmaps/${same.spec.template.spec.volumes[0].configMap.name}`)).toBeDefined();
    const pinned = await jobAfter({ image: 'registry.invalid/pinned:2' });
    const moved = await jobAfter({ database: { table: 'other', confirmTable: 'public.other' } });
    expect(new Set(uidsOf([first, pinned, moved])).size).toBe(3);

    await until('the old pods go', async () => (await main.children('pods', 'midway')).length === 1);
    kubelet.plan('midway', {});
    await main.reaches('midway', 'Relaying');
    expect(containerOf(await main.deployment('midway')).image).toBe('registry.invalid/pinned:2');
    expect(kubelet.history('midway', 'relay')).toHaveLength(1);
  });

  test('is not run again once its Job is cleaned up, unless asked for', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('cleaned');
    const [job] = await main.children('jobs', 'cleaned');
    await main.remove(`jobs/${job.metadata.name}`, { propagationPolicy: 'Background' });
    await main.change('cleaned', { retry: { maxAttempts: 5 }, pod: { labels: { team: 'orders' } } });
    await main.reaches('cleaned', 'Relaying');
    expect(await main.children('jobs', 'cleaned')).toEqual([]);

    await main.patch('outboxrelays/cleaned', { metadata: { annotations: { 'outboxrelay.dev/migrate': 'again' } } });
    await until('a second migration', () => kubelet.history('cleaned', 'migration').length === 2);
  });

  test('runs while suspended, and only checks under External', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.add('external', { suspend: true, database: { migrations: 'External' } });
    const relay = await main.reaches('external', 'Suspended');
    expect(condition(relay, 'Migrated')).toMatchObject({ status: 'True', reason: 'SchemaChecked' });
    expect(condition(relay, 'Reconciling')).toBeUndefined();
    expect(containerOf((await main.children('jobs', 'external'))[0]).args).toEqual(['migrate', '--check']);
    expect(kubelet.history('external', 'relay')).toEqual([]);
  });

  test('says why its pod cannot be created', async () => {
    const { main } = world;
    await main.add('accountless', { pod: { serviceAccountName: 'late' } });
    await main.reaches('accountless', 'PodNotStarted', { saying: 'serviceaccount "late" not found' });
    await main.create('serviceaccounts', { metadata: { name: 'late' } });
    await main.reaches('accountless', 'Relaying');
  });

  test('says what the API server has against the pod settings', async () => {
    const { main } = world;
    await main.add('refused', { pod: { tolerations: [{ keyy: 'spot' }] } });
    await main.reaches('refused', 'ChildRefused', { type: 'Stalled', saying: 'keyy' });
    await main.change('refused', { pod: null });
    await main.reaches('refused', 'Relaying');
    await main.change('refused', { pod: { topologySpreadConstraints: [{ maxSkew: 'one' }] } });
    await main.reaches('refused', 'ChildRefused', { type: 'Stalled', saying: 'topologySpreadConstraints' });
  });
});
