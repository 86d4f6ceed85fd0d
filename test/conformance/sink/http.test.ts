import { HTTP } from 'cloudevents';
import { httpBroker } from '../../support/brokers/http.ts';
import { conformance } from './suite.ts';

conformance(httpBroker, {
  reservedHeaders: ['Authorization', 'Host', 'Content-Length', 'Transfer-Encoding', 'Expect', 'webhook-signature'],
  unfitTopics: ['.', '..', ''],
  unfitHeaders: [{ note: 'a\r\nX-Injected: 1' }, { 'a b': 'c' }, { é: 'c' }, { '': 'c' }, { note: 'padded ' }],
  nullBody: Buffer.alloc(0),
  cloudEventPrefix: 'ce-',
  escapesCloudEvents: true,
  readCloudEvent: ({ headers, body }) => HTTP.toEvent({ headers, body: body.toString() }),
});
