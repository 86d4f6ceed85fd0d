import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { keepingAlive } from './keep-alive.ts';

/** An HTTP receiver on loopback. `answer` gives each request's status, and may take its time. */
export async function startWebhook(answer = (_request) => 200, cleanUp = onTestFinished) {
  const requests = [];
  const server = createServer(keepingAlive, async (incoming, response) => {
    const { url, headers } = incoming;
    const request = { id: headers['event-id'], url, headers, body: await text(incoming).catch(() => null) };
    requests.push(request);
    response.writeHead(await answer(request)).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/{topic}`;
  return { requests, ids: () => requests.map(({ id }) => id), sink: (name = 'hook') => ({ name, http: { url } }) };
}
