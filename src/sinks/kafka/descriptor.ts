import { templateOf } from '../../spec/template.ts';
import type { SinkDescriptor } from '../descriptor.ts';
import { kafkaSchema } from './schema.ts';

export const kafka: SinkDescriptor<typeof kafkaSchema> = {
  description: 'Publishes to Apache Kafka, with `acks=all`.',
  schema: kafkaSchema,
  example: { brokers: ['kafka:9092'] },
  topicSyntax: {
    pattern: templateOf('[-._a-zA-Z0-9]'),
    message: 'write a Kafka topic with letters, digits, ".", "_" and "-" only',
  },
  traceName: 'kafka',
  load: async () => (await import('./index.ts')).createKafkaSink,
};
