import { randomInt } from 'node:crypto';
import { connect, createServer } from 'node:net';

// A port stays free until its server has started. So each of vitest's workers has its own, and gives none out twice.
const portsPerWorker = 3000;
const firstPort = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 4) * portsPerWorker;
const given = new Set<number>();

/** A free loopback port below the ephemeral range, so that no outgoing connection takes it while its server is down. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = firstPort + randomInt(portsPerWorker);
    if (given.has(port)) continue;
    given.add(port);
    const server = createServer();
    const free = await new Promise((resolve) => {
      server.once('error', () => resolve(false)).listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
    });
    if (free) return port;
  }
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.once('error', () => resolve(false));
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
