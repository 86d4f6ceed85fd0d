import { describe, test } from 'vitest';
import { readTopic } from '../support/kcat.ts';
import { outboxRelay } from '../support/kube.ts';
import { createMysqlDatabase } from '../support/mysql/outbox.ts';
import { uniqueName } from '../support/outbox.ts';
import { kafkaBrokers } from '../support/servers.ts';
import { until } from '../support/until.ts';
import { kube, kubectl, setSecret } from './cluster.ts';

describe.concurrent('an outbox on MySQL', () => {
  test('is migrated, and relayed in order, by a user with rights on its database alone', async (context) => {
    const { expect, onTestFinished } = context;
    const db = await createMysqlDatabase({ cleanUp: onTestFinished });
    const user = await db.createUser(`ALL ON ${db.name}.*`);
    const topic = uniqueName('topic');
    await setSecret('mysql-db', { uri: user.url });
    await kube.create(
      'outboxrelays',
      outboxRelay('mysql', {
        sinks: [{ name: 'events', kafka: { brokers: kafkaBrokers } }],
        routing: { legacy: { topic, format: 'Payload' } },
        pod: { resources: { requests: { cpu: '10m', memory: '64Mi' } } },
      }),
    );
    onTestFinished(async () => void (await kube.remove('outboxrelays/mysql')));
    await kube.reaches('mysql', 'Relaying');

    const rows = Array.from({ length: 300 }, (_, n) => [`order-${n % 3}`, 'order.changed', `{"n":${n},"é":"😀"}`]);
    await db.query('INSERT INTO outbox_event (aggregate_id, event_type, payload) VALUES ?', [rows]);
    const waiting = () => db.query("SELECT 1 FROM outbox_event WHERE status <> 'PUBLISHED'");
    await until('every row is PUBLISHED', async () => (await waiting()).length === 0);

    const byKey = (pairs) => Object.groupBy(pairs, ([key]) => key);
    const arrived = (await readTopic(topic)).map(({ key, value }) => [key, String(value)]);
    expect(byKey(arrived)).toEqual(byKey(rows.map(([key, , payload]) => [key, payload])));
    const inPod = (...command) => kubectl(['exec', 'deploy/mysql-relay', '--', ...command]);
    expect(await inPod('outbox-relay', 'status')).toContain('0 pending');
    await inPod('touch', '/tmp/for-large-results');
    await until('the status has the figures', async () => {
      const { status } = await kube.get('outboxrelays/mysql');
      return status.schemaVersion >= 1 && status.backlog.dead === 0;
    });
  });
});
