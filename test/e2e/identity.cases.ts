import { describe, test } from 'vitest';
import { createDatabase } from '../support/outbox.ts';
import { runProcess } from '../support/process.ts';
import { until } from '../support/until.ts';
import { cluster, createApplication, kube, kubectl, namespace, setSecret } from './cluster.ts';

describe.concurrent('a relay knows whose table it serves:', () => {
  test("it waits on another cluster's until the handover, and keeps it when it is created again", async (context) => {
    const app = await createApplication('green', context);
    await setSecret('green-db', { uri: app.url });
    await app.apply({ suspend: true });
    await app.reaches('Suspended');
    await app.query(`UPDATE outbox_event_relay_state SET owner = '${namespace}/green', installation = 'blue'`);
    const finish = app.startLoad();
    await app.change({ suspend: false });
    const takeOverFrom = `${namespace}/green@blue`;
    await app.reaches('OwnerConflict', { saying: `takeOverFrom: ${takeOverFrom}` });
    context.expect(await app.count(`status <> 'PENDING'`)).toBe(0);

    await app.change({ database: { takeOverFrom } });
    await app.reaches('Relaying');
    await app.flows();
    const { uid } = (await cluster.get('namespaces/kube-system')).metadata;
    const status = await kubectl(['exec', 'deploy/green-relay', '--', 'outbox-relay', 'status']);
    context.expect(status).toContain(`${namespace}/green@${uid}:1`);

    await kube.remove('outboxrelays/green');
    await until('its pod has gone', async () => (await app.pods()).length === 0);
    await app.apply();
    await app.reaches('Relaying');
    const { written, arrived } = await finish();
    context.expect(arrived).toEqual(written);
  });

  test('it follows its Secret to a copy of the database, with no restart', async (context) => {
    const app = await createApplication('moved', context);
    await setSecret('moved-db', { uri: app.url });
    await app.apply();
    await app.reaches('Relaying');
    const [pod] = await app.pods();
    const copy = await createDatabase({ cleanUp: context.onTestFinished });
    const input = await runProcess('pg_dump', [app.url]);
    await runProcess('psql', ['-X', '-v', 'ON_ERROR_STOP=1', copy.url], { input });
    await copy.query("INSERT INTO outbox_event (aggregate_id, event_type, payload) VALUES ('a', 't', '{}')");
    await setSecret('moved-db', { uri: copy.url });
    // Any change to a pod has the kubelet bring its volumes up to date at once.
    await kube.patch(`pods/${pod.metadata.name}`, { metadata: { annotations: { poke: 'now' } } });
    const sent = async () => (await copy.query("SELECT FROM outbox_event WHERE status = 'PUBLISHED'")).length === 1;
    await until("the copy's event is sent", sent, 150_000);
    context
      .expect(await app.pods())
      .toMatchObject([{ metadata: { uid: pod.metadata.uid }, status: { containerStatuses: [{ restartCount: 0 }] } }]);
  });
});
