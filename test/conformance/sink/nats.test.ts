import { HTTP } from 'cloudevents';
import { expect } from 'vitest';
import { natsBroker } from '../../support/brokers/nats.ts';
import { conformance } from './suite.ts';

conformance(natsBroker, {
  reservedHeaders: ['Nats-Msg-Id', 'Nats-Rollup', 'Nats-Expected-Stream', 'KV-Operation'],
  addedHeaders: { 'Nats-Msg-Id': expect.any(String) },
  unfitTopics: ['a b', 'a.*', '>', 'a..b', '', 'a\r\nPUB b 0', '$JS.API.STREAM.PURGE.a', '_INBOX.a', 'a'.repeat(5000)],
  unfitHeaders: [
    { note: 'a\r\nX-Injected: 1' },
    { 'a:b': 'c' },
    { note: 'Nats-Rollup: all' },
    { 'X-Nats-Msg-Id': 'c' },
  ],
  nullBody: Buffer.alloc(0),
  dropsRetries: true,
  cloudEventPrefix: 'ce-',
  escapesCloudEvents: true,
  // The SDK has no NATS binding. It differs from HTTP's only in where the content type goes.
  readCloudEvent: ({ headers: { 'ce-datacontenttype': type, ...headers }, body }) =>
    HTTP.toEvent({ headers: { ...headers, 'content-type': type ?? 'missing' }, body: body.toString() }),
});
