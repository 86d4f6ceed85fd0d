import type { SinkDescriptor } from '../descriptor.ts';
import { rabbitmqSchema } from './schema.ts';

export const rabbitmq: SinkDescriptor<typeof rabbitmqSchema> = {
  description: 'Publishes to RabbitMQ, with publisher confirms.',
  schema: rabbitmqSchema,
  example: { urlSecretRef: { name: 'rabbitmq', key: 'url' }, exchange: 'events' },
  traceName: 'rabbitmq',
  load: async () => (await import('./index.ts')).createRabbitmqSink,
};
