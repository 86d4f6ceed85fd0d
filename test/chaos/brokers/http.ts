import { once } from 'node:events';
import { createServer } from 'node:http';
import { keepingAlive } from '../../support/keep-alive.ts';
import { Network } from '../rig/network.ts';
import { freePort } from '../rig/processes.ts';
import { sideTopic, sideTopicMaxBytes } from '../settings.ts';
import { carriesEvents, type StartBroker } from './broker.ts';

/** A receiver in this process. It consumes as it goes, so there is nothing to read afterwards. */
export const startHttp: StartBroker = async (sandbox, consume) => {
  const topics = new Set<string>();
  const forbidden = new Set<string>();
  let position = 0;
  let delayMs = 0;
  let fixedStatus: number | undefined;

  function accept(topic: string, body: Buffer): number {
    if (fixedStatus) return fixedStatus;
    if (!topics.has(topic)) return 404;
    if (forbidden.has(topic)) return 403;
    if (topic === sideTopic && body.length > sideTopicMaxBytes) return 413;
    consume({ stream: 'receiver', position: position++, at: Date.now(), value: body.toString() });
    return 204;
  }

  const server = createServer(keepingAlive, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      response.statusCode = accept(String(request.url).slice(1), Buffer.concat(chunks));
      if (delayMs > 0) setTimeout(() => response.end(), delayMs);
      else response.end();
    });
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const network = new Network();
  await network.add(() => port);
  sandbox.defer(() => {
    network.close();
    server.close().closeAllConnections();
  });

  return {
    description: 'an HTTP receiver',
    sink: { http: { url: `http://127.0.0.1:${network.ports[0]}/{topic}` } },
    network,
    isWrite: carriesEvents,
    createTopic: async (topic) => void topics.add(topic),
    deleteTopic: async (topic) => void topics.delete(topic),
    setForbidden: async (topic, on) => void (on ? forbidden.add(topic) : forbidden.delete(topic)),
    answerAfter(ms) {
      delayMs = ms;
    },
    answerAllWith(status) {
      fixedStatus = status;
    },
    read: async () => {},
    kill: async () => network.close(),
    revive: () => network.plug().then(Date.now),
  };
};
