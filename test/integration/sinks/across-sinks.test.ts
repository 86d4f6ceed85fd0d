import { expect, onTestFinished, test } from 'vitest';
import { ids, loginPath } from '../../conformance/sink/rig.ts';
import { login } from '../../support/brokers/broker.ts';
import { natsBroker } from '../../support/brokers/nats.ts';
import { readTopic } from '../../support/kcat.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';
import { kafkaBrokers } from '../../support/servers.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';

test('an aggregate keeps its order across sinks, and a sink in trouble holds up only those that use it', async () => {
  const nats = await natsBroker();
  onTestFinished(nats.close);
  await nats.create('orders');
  const slow = Promise.withResolvers();
  const hook = await startWebhook(({ id }) => (id === 'mixed-1' ? slow.promise : 200));
  const topic = uniqueName('orders');
  const rules = [
    { eventType: 'to-hook', sink: 'hook' },
    { eventType: 'to-nats', sink: 'nats', topic: 'orders' },
  ];
  const outbox = await createOutbox(
    {
      sinks: [{ name: 'kafka', kafka: { brokers: kafkaBrokers } }, hook.sink(), { name: 'nats', ...nats.sink }],
      routing: { legacy: { sink: 'kafka', topic, rules } },
      delivery: { publishTimeout: '2m', inFlightTimeout: '5m' },
    },
    { secrets: { [loginPath]: login.password } },
  );
  const write = (aggregate: string, sinks: string[]) =>
    outbox.query(
      `INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload)
       SELECT concat($1::text, '-', n), $1, 'to-' || sink, '{}' FROM unnest($2::text[]) WITH ORDINALITY t(sink, n)`,
      [aggregate, sinks],
    );
  const ofMixed = (all: string[]) => all.filter((id) => id.startsWith('mixed'));
  const arrived = async () => ({
    hook: ofMixed(hook.ids()),
    kafka: ofMixed(ids(await readTopic(topic))),
    nats: ofMixed(ids(await nats.read('orders'))),
  });
  await write('mixed', ['hook', 'kafka', 'nats', 'kafka', 'hook']);
  await outbox.start();

  await until('the first event is at the slow sink', () => hook.ids().includes('mixed-1'));
  await write('beside-slow', ['kafka', 'nats', 'hook']);
  await outbox.reaches('beside-slow-3', 'PUBLISHED');
  expect(await arrived()).toEqual({ hook: ['mixed-1'], kafka: [], nats: [] });

  await nats.proxy.refuse();
  slow.resolve(200);
  await outbox.reaches('mixed-2', 'PUBLISHED');
  await write('beside-down', ['hook', 'kafka']);
  await outbox.reaches('beside-down-2', 'PUBLISHED');
  expect(await arrived()).toEqual({ hook: ['mixed-1'], kafka: ['mixed-2'], nats: [] });

  await nats.proxy.mend();
  await outbox.drained();
  expect(await arrived()).toEqual({ hook: ['mixed-1', 'mixed-5'], kafka: ['mixed-2', 'mixed-4'], nats: ['mixed-3'] });
});
