import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { openTcp, resetOnClose } from '../../src/sinks/common/sockets.ts';

// amqplib ends its socket when heartbeats stop, and only then tells the sink, which destroys it.
test.each([
  [['destroy'], false, 'ECONNRESET'],
  [['end'], false, 'ECONNRESET'],
  [['end', 'destroy'], false, 'ECONNRESET'],
  [['destroy'], true, 'closed'],
  [['end', 'destroy'], true, 'closed'],
])('after %j, where settled is %s, the peer sees %s', async (calls, settled, expected) => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const opening = openTcp('127.0.0.1', server.address().port, new AbortController().signal);
  const [[peer], socket] = await Promise.all([once(server, 'connection'), opening]);
  resetOnClose(socket, socket, () => settled);
  const closed = once(socket, 'close');
  for (const call of calls) socket[call]();
  const seen = once(peer.resume(), 'end').then(
    () => 'closed',
    ({ code }) => code,
  );
  expect(await seen).toBe(expected);
  await closed;
});
