import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { keepingAlive } from '../keep-alive.ts';
import { freePort } from '../ports.ts';
import { type Broker, login, loginRef, maxMessageBytes, type Received } from './broker.ts';
import { startFaultyProxy } from './faulty-proxy.ts';

export async function httpBroker(): Promise<Broker> {
  const topics = new Map<string, Received[]>();
  const port = await freePort();
  const server = createServer(keepingAlive, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const log = topics.get(decodeURIComponent(request.url.replace('/events/', '')));
    const { authorization, host, connection, 'content-length': length, 'user-agent': agent, ...rest } = request.headers;
    if (request.method !== 'POST' || length === undefined) response.statusCode = 400;
    else if (!agent) response.statusCode = 403;
    else if (authorization !== `Bearer ${login.password}`) response.statusCode = 401;
    else if (!log) response.statusCode = 404;
    else if (body.length > maxMessageBytes) response.statusCode = 413;
    else {
      // Node reads each byte of a header as one character.
      const headers = Object.entries(rest).map(([name, text]) => [name, Buffer.from(text, 'latin1').toString()]);
      log.push({ body, headers: Object.fromEntries(headers) });
    }
    response.end();
  });
  const start = async () => void (await once(server.listen(port, '127.0.0.1'), 'listening'));
  async function kill() {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  }
  await start();
  const proxy = await startFaultyProxy(port);
  return {
    sink: {
      http: {
        url: `http://127.0.0.1:${proxy.port}/events/{topic}`,
        headers: [{ name: 'Authorization', valueSecretRef: loginRef }],
        allowPlaintext: true,
      },
    },
    secret: (password) => `Bearer ${password}`,
    proxy,
    create: async (topic) => void topics.set(topic, []),
    read: async (topic) => [...topics.get(topic)],
    start,
    kill,
    close: async () => void (await Promise.all([proxy.refuse(), kill()])),
  };
}
