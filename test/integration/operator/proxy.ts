import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:https';
import type { ApiServer } from '../../support/api-server.ts';
import { keepingAlive } from '../../support/keep-alive.ts';

/** An HTTPS server on loopback with the API server's own certificate. */
export async function serveTls(server: ApiServer, handler) {
  const listener = createServer(
    { ...keepingAlive, cert: readFileSync(server.caFile), key: readFileSync(server.keyFile) },
    handler,
  );
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${listener.address().port}`,
    close() {
      listener.close();
      listener.closeAllConnections();
    },
  };
}

/** Stands between an operator and the API server, to record its writes and to break its watches. */
export async function startProxy(server: ApiServer) {
  const agent = new Agent({ ca: readFileSync(server.caFile), keepAlive: true });
  const watches = new Set();
  const proxy = {
    /** `METHOD path`, for each request that is no GET. */
    writes: [],
    /** Answers a request itself by giving true. The request waits for a promise. */
    intercept: (_request, _response) => false,
    /** Cuts the open watches off from the API server, and gives their replies to `act`. */
    breakWatches(act) {
      for (const { reply, response } of watches) {
        reply.unpipe(response);
        act(response);
      }
      watches.clear();
    },
    openWatches: () => watches.size,
  };
  const listener = await serveTls(server, async (incoming, response) => {
    const { method, url, headers } = incoming;
    if (method !== 'GET') proxy.writes.push(`${method} ${url.split('?')[0]}`);
    if (await proxy.intercept(incoming, response)) return;
    const outgoing = request(server.url + url, { method, headers, agent }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
      if (!url.includes('watch=true')) return;
      const watch = { reply, response };
      watches.add(watch);
      response.on('close', () => {
        watches.delete(watch);
        if (!reply.complete) reply.destroy();
      });
    });
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });
  return Object.assign(proxy, listener);
}
