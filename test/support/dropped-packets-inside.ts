// While all packets are dropped, one relay's request times out and another relay shuts down with one open. A third
// then sends both events again, and a tombstone. It has a connection and a producer id of its own, so only a reset
// keeps the first two requests from arriving.
import { equal } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { fileCredentials } from '../../src/cli/credentials.ts';
import { createSink } from '../../src/sinks/index.ts';
import { sinkSchema } from '../../src/spec/sinks.ts';
import { until } from './until.ts';

equal(Object.keys(networkInterfaces()).length, 0, 'this must run in a new network namespace');
const { sink, port, topic, at } = JSON.parse(process.argv[2]);
const loopback = (state) => execFileSync('ip', ['link', 'set', 'lo', state]);
const open = (publishTimeoutMs) =>
  createSink(sinkSchema.parse({ name: 'sink', ...sink }), { credentials: fileCredentials(at), publishTimeoutMs });

async function send(through, value) {
  const event = { eventId: randomUUID(), occurredAt: '2026-06-11T09:30:00.123456Z', replays: 0 };
  const message = { ...event, shownId: event.eventId, topic, key: 'k', value, headers: [], cloudEvent: null };
  return (await through.publish([message], () => true)).kind;
}

/** Whether the kernel still has bytes to send on any socket, closed or not. */
const sending = () => /^\s*\d+: \S+ \S+ \S+ (?!0{8}:)/m.test(readFileSync('/proc/self/net/tcp', 'utf8'));

loopback('up');
const bridges = [];
const entrance = createServer({ noDelay: true }, (client) => {
  const bridge = connect(`${at}/bridge`);
  bridges.push(bridge);
  client.pipe(bridge).pipe(client);
  client.on('error', () => bridge.end());
  bridge.on('error', () => client.end());
});
await once(entrance.listen(port, '127.0.0.1'), 'listening');

const [timingOut, closing, successor] = [await open(2000), await open(600_000), await open(600_000)];
await until('both have a connection', async () => {
  const kinds = await Promise.all([send(timingOut, 'warm'), send(closing, 'warm')]);
  return kinds.every((kind) => kind === 'CONFIRMED');
});
// A reply is answered at its status line, and its connection is free a moment later.
await until('all is quiet', () => !sending());
await setImmediate();
await setImmediate();

// A closed socket resets itself when anything arrives, so a server's ping would hide a late copy.
for (const bridge of bridges) bridge.unpipe().resume();
loopback('down');
const cutShort = send(closing, 'v2');
equal(await send(timingOut, 'v1'), 'AMBIGUOUS');
await closing.close();
equal(await cutShort, 'AMBIGUOUS');
loopback('up');

for (const value of ['v1', 'v2', null]) equal(await send(successor, value), 'CONFIRMED');
await until('the kernel has nothing left to send', () => !sending());
equal(await send(successor, 'last'), 'CONFIRMED');
process.exit(0);
