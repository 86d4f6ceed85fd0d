import { Kafka } from 'cloudevents';
import { kafkaBroker } from '../../support/brokers/kafka.ts';
import { conformance } from './suite.ts';

conformance(kafkaBroker, {
  reservedHeaders: ['ce_id'],
  unfitTopics: ['a b', '..', '', 'é', 'a'.repeat(250)],
  unfitHeaders: [],
  dropsRetries: true,
  nullBody: null,
  cloudEventPrefix: 'ce_',
  readCloudEvent: ({ headers, body }) => Kafka.toEvent({ headers, value: body.toString(), body: body.toString() }),
});
