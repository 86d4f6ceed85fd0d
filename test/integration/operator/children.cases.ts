import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { describe, test } from 'vitest';
import { until } from '../../support/until.ts';
import { serveTls } from './proxy.ts';
import { containerOf, createTenant, image, uidsOf, world } from './world.ts';

/** Does to Deployments, Jobs and pods what a registry mirror and an agent's injector would. */
async function startWebhook(name) {
  const { server, cluster, cleanups } = world;
  const webhook = await serveTls(server, async (incoming, response) => {
    const { uid, object } = (await json(incoming)).request;
    const path = `/spec${object.kind === 'Pod' ? '' : '/template/spec'}/containers/0`;
    const patch = [
      { op: 'replace', path: `${path}/image`, value: 'mirror.invalid/outbox-relay:1' },
      { op: 'add', path: `${path}/workingDir`, value: '/injected' },
    ];
    const answer = { uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) };
    response.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: answer }));
  });
  cleanups.push(webhook.close);
  const rule = { apiGroups: ['*'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'] };
  await cluster.create('mutatingwebhookconfigurations', {
    metadata: { name },
    webhooks: [
      {
        name: 'mirror.test.invalid',
        clientConfig: { url: webhook.url, caBundle: readFileSync(server.caFile).toString('base64') },
        rules: [{ ...rule, resources: ['deployments', 'jobs', 'pods'] }],
        objectSelector: { matchLabels: { 'app.kubernetes.io/instance': name } },
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
      },
    ],
  });
  const probe = {
    metadata: { name: 'probe', labels: { 'app.kubernetes.io/instance': name } },
    spec: { containers: [{ name: 'probe', image }] },
  };
  await until('the webhook is called', async () => {
    const pod = await cluster.create('namespaces/default/pods?dryRun=All', probe);
    return pod.spec.containers[0].workingDir;
  });
}

describe.concurrent('children', () => {
  test('at rest nothing is written, although a webhook has changed the Job, Deployment and pods', async ({
    expect,
  }) => {
    const { main, operator } = world;
    await startWebhook('resting');
    await main.addReady('resting', { mode: 'MultiReplica', replicas: 2 });
    await until('the last Event', async () => (await main.events('resting')).includes('RolloutComplete'));
    for (const workload of [await main.deployment('resting'), ...(await main.children('jobs', 'resting'))]) {
      expect(containerOf(workload)).toMatchObject({ image: 'mirror.invalid/outbox-relay:1', workingDir: '/injected' });
    }
    const writes = () => operator.proxy.writes.filter((write) => write.includes('resting'));
    const before = writes();
    expect(before).toContain('PATCH /apis/apps/v1/namespaces/main/deployments/resting-relay');
    for (const poke of ['1', '2']) {
      await main.patch('outboxrelays/resting', { metadata: { annotations: { poke } } });
      await operator.renewals(2);
    }
    expect(writes()).toEqual(before);
    expect(await main.children('jobs', 'resting')).toHaveLength(1);
  });

  test('a deleted child is restored', async ({ expect }) => {
    const { main, kubelet } = world;
    await main.addReady('deleted', { mode: 'MultiReplica', replicas: 2 });
    for (const plural of ['configmaps', 'poddisruptionbudgets', 'deployments']) {
      const [child] = await main.children(plural, 'deleted');
      const target = `${plural}/${child.metadata.name}`;
      await main.remove(target);
      const restored = await until(`${target} is back`, async () => {
        const found = await main.get(target);
        return found?.metadata.uid !== child.metadata.uid && found;
      });
      expect([restored.spec, restored.data]).toEqual([child.spec, child.data]);
    }
    await main.reaches('deleted', 'Relaying');
    expect(kubelet.history('deleted', 'migration')).toHaveLength(1);
  });

  test('an edit is undone, whether it changes, adds or removes', async ({ expect }) => {
    const { main } = world;
    await main.addReady('edited');
    const { spec, metadata } = await main.deployment('edited');
    const container = '/spec/template/spec/containers/0';
    for (const edit of [
      { op: 'replace', path: `${container}/image`, value: 'registry.invalid/other' },
      { op: 'add', path: `${container}/env/-`, value: { name: 'DATABASE_URL', value: 'postgres://elsewhere.invalid' } },
      { op: 'add', path: '/spec/template/spec/nodeSelector', value: { disk: 'ssd' } },
      { op: 'remove', path: `${container}/readinessProbe` },
      { op: 'replace', path: '/spec/strategy', value: { type: 'RollingUpdate' } },
      { op: 'add', path: '/spec/paused', value: true },
      { op: 'replace', path: '/spec/replicas', value: 2 },
      { op: 'remove', path: '/metadata/labels' },
    ]) {
      await main.patch('deployments/edited-relay', [edit]);
      const shape = async () => main.deployment('edited').then((live) => [live.spec, live.metadata.labels]);
      await expect.poll(shape, { timeout: 60_000, message: edit.path }).toEqual([spec, metadata.labels]);
    }
    await main.reaches('edited', 'Relaying');
  });

  test("an edit is undone that comes between the operator's read and its apply", async ({ expect }) => {
    const tenant = await createTenant('racing');
    const operator = await tenant.startOperator();
    await tenant.addReady('raced');
    const { spec } = await tenant.deployment('raced');
    const edit = (change) => tenant.patch('deployments/raced-relay', [change]);
    let raced = false;
    operator.proxy.intercept = async ({ url }) => {
      if (raced || !/deployments\/raced-relay\?.*force=true/.test(url)) return false;
      await edit({ op: 'add', path: '/spec/template/spec/nodeSelector', value: { disk: 'ssd' } });
      raced = true;
      return false;
    };
    await edit({ op: 'add', path: '/spec/paused', value: true });
    await until('the second edit', () => raced);
    await expect.poll(async () => (await tenant.deployment('raced')).spec, { timeout: 60_000 }).toEqual(spec);
    await operator.stop();
  });

  test('kubectl rollout restart replaces the pod once', async ({ expect }) => {
    const { main, kubelet, operator } = world;
    await main.addReady('restarted');
    await main.kubectl('rollout', 'restart', 'deployment/restarted-relay');
    await until('a second pod', () => kubelet.history('restarted', 'relay').length === 2);
    await operator.renewals(2);
    await main.reaches('restarted', 'Relaying');
    expect(kubelet.history('restarted', 'relay')).toHaveLength(2);
  });

  test("somebody else's object of the same name is left alone and reported", async ({ expect }) => {
    const { main } = world;
    const labels = { app: 'theirs' };
    await main.create('deployments', {
      metadata: { name: 'taken-relay' },
      spec: {
        replicas: 0,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'registry.invalid/app' }] } },
      },
    });
    await main.add('taken');
    await main.reaches('taken', 'NameConflict', { type: 'Stalled', saying: 'Deployment "taken-relay" exists' });
    const { metadata } = await main.deployment('taken');
    expect(metadata.generation).toBe(1);
    expect(metadata.ownerReferences).toBeUndefined();

    await main.remove('deployments/taken-relay');
    await main.reaches('taken', 'Relaying');
  });

  test('a resource that is deleted and made again at once gets children of its own', async ({ expect }) => {
    const { main } = world;
    await main.addReady('reborn');
    const old = uidsOf([await main.deployment('reborn')]);
    await main.remove('outboxrelays/reborn');
    await main.addReady('reborn');
    expect(uidsOf([await main.deployment('reborn')])).not.toEqual(old);
  });

  test('a deletion in the foreground is not held up by restored children', async ({ expect }) => {
    const { main, operator } = world;
    await main.addReady('leaving');
    const series = 'outbox_operator_resource_ready{resource_namespace="main",resource_name="leaving"}';
    await until('it is counted as ready', async () => (await operator.metrics()).includes(`${series} 1`));
    await main.remove('outboxrelays/leaving', { propagationPolicy: 'Foreground' });
    await until('it has gone', async () => !(await main.get('outboxrelays/leaving')));
    for (const plural of ['deployments', 'configmaps', 'jobs', 'pods']) {
      await until(`its ${plural} have gone`, async () => (await main.children(plural, 'leaving')).length === 0);
    }
    await expect.poll(operator.metrics, { timeout: 60_000 }).not.toContain(series);
  });
});
