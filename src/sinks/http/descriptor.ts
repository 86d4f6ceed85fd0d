import type { SinkDescriptor } from '../descriptor.ts';
import { httpSchema } from './schema.ts';

export const http: SinkDescriptor<typeof httpSchema> = {
  description: 'Posts each event to a URL.',
  schema: httpSchema,
  example: { url: 'https://hooks.example/events' },
  traceName: 'http',
  load: async () => (await import('./index.ts')).createHttpSink,
};
