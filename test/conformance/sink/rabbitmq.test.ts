import { CloudEvent } from 'cloudevents';
import { rabbitmqBroker } from '../../support/brokers/rabbitmq.ts';
import { conformance } from './suite.ts';

conformance(rabbitmqBroker, {
  reservedHeaders: ['CC', 'BCC', 'x-delay', 'x-death', 'cloudEvents_id'],
  unfitTopics: ['é'.repeat(128), 'amq.rabbitmq.reply-to.a'],
  unfitHeaders: [{ ['n'.repeat(256)]: 'a' }, { note: 'a'.repeat(65_400) }],
  nullBody: Buffer.alloc(0),
  cloudEventPrefix: 'cloudEvents_',
  // The SDK has no AMQP binding, so it only validates the attributes.
  readCloudEvent({ headers, body }) {
    const attributes = Object.entries(headers)
      .filter(([name]) => name.startsWith('cloudEvents_'))
      .map(([name, value]) => [name.slice('cloudEvents_'.length), value]);
    const data = JSON.parse(body.toString());
    return new CloudEvent({ ...Object.fromEntries(attributes), datacontenttype: headers['content-type'], data });
  },
});
