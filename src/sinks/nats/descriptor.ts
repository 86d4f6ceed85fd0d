import type { SinkDescriptor } from '../descriptor.ts';
import { natsSchema } from './schema.ts';

export const nats: SinkDescriptor<typeof natsSchema> = {
  description: 'Publishes to NATS JetStream. The topic is the subject.',
  schema: natsSchema,
  example: { servers: ['nats:4222'] },
  topicSyntax: { pattern: '^[^ *>]+$', message: 'write a NATS subject with no space, "*" or ">"' },
  traceName: 'nats',
  load: async () => (await import('./index.ts')).createNatsSink,
};
