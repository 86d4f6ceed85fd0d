import { once } from 'node:events';
import { connect, type Socket } from 'node:net';

/** A TCP connection to put TLS on, or to use as it is. `signal` ends it at any time. */
export async function openTcp(host: string, port: number, signal: AbortSignal): Promise<Socket> {
  const tcp = connect({ host, port, noDelay: true, signal });
  await once(tcp, 'connect');
  return tcp;
}

/**
 * Makes every way of closing `socket` a TCP reset, unless `settled` says that no request is open on it.
 *
 * After an ordinary close the kernel goes on sending what was written, for minutes. A request that was given up on
 * would then arrive behind its retry, and behind the events that followed. Client libraries close their sockets
 * themselves, so the socket has to know this.
 *
 * `tcp` is the connected socket under `socket`, or the same one: Node cannot reset a TLS socket.
 */
export function resetOnClose(
  socket: Socket,
  tcp: Socket,
  settled: (cause?: Error | null) => boolean = () => false,
): void {
  const destroy = tcp.destroy.bind(tcp);
  const final = socket._final.bind(socket);
  let closing = false;
  let cause: Error | undefined;

  // Destroying a TLS socket destroys the one under it, and `resetAndDestroy` comes back here as well.
  tcp.destroy = (error) => {
    cause ??= error;
    if (closing || tcp.destroyed || settled(cause ?? socket.errored)) return destroy(cause);
    closing = true;
    return tcp.resetAndDestroy();
  };
  // This is where `end()` shuts the socket down, and one that is shutting down can no longer be reset.
  socket._final = (done) => {
    if (settled()) {
      closing = true;
      final(done);
    } else {
      socket.destroy();
      done();
    }
  };
}

/** Sends what is written in one go with one system call, which spares the broker as many reads. */
export function gatherWrites(socket: Socket): void {
  const write = socket.write.bind(socket) as (...given: unknown[]) => boolean;
  const uncork = (): void => socket.uncork();
  socket.write = (...given: unknown[]) => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(uncork);
    }
    return write(...given);
  };
}
