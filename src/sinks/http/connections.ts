import type { Socket } from 'node:net';
import { buildConnector, Pool } from 'undici';
import type { Credentials } from '../../outbox/sink.ts';
import type { HttpSpec } from './schema.ts';

/** Kept-alive connections to one origin. Each new one reads its certificates afresh. */
export class Connections {
  readonly #url: URL;
  readonly #spec: HttpSpec;
  readonly #credentials: Credentials;
  readonly #timeoutMs: number;
  readonly #opening = new Set<AbortController>();
  readonly #retired = new Set<Pool>();
  #closed = false;
  pool: Pool;

  constructor(url: URL, spec: HttpSpec, credentials: Credentials, timeoutMs: number) {
    this.#url = url;
    this.#spec = spec;
    this.#credentials = credentials;
    this.#timeoutMs = timeoutMs;
    this.pool = this.#newPool();
  }

  /**
   * What killed one connection, such as a forgotten NAT entry, has probably killed its idle siblings, and each would
   * cost another event an attempt. Requests under way finish where they are.
   */
  retire(pool: Pool): void {
    if (pool !== this.pool || this.#closed) return;
    this.pool = this.#newPool();
    this.#retired.add(pool);
    pool.close(() => this.#retired.delete(pool));
  }

  async open(): Promise<Socket> {
    const { host, hostname, protocol, port } = this.#url;
    const stop = new AbortController();
    this.#opening.add(stop);
    try {
      const tls = await this.#credentials.tls(this.#spec.tls ?? {});
      const connect = buildConnector({ ...tls, timeout: this.#timeoutMs, signal: stop.signal });
      const socket = await new Promise<Socket>((resolve, reject) => {
        const address = { host, hostname: hostname.replace(/^\[|\]$/g, ''), protocol, port };
        connect(address, (error, socket) => (error ? reject(error) : resolve(socket)));
      });
      // Node leaves a socket open after a TLS alert, and undici would then report only the end that follows.
      return socket.once('error', (error) => socket.destroy(error));
    } finally {
      this.#opening.delete(stop);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const stop of this.#opening) stop.abort();
    await Promise.all([this.pool, ...this.#retired].map((pool) => pool.destroy()));
  }

  #newPool(): Pool {
    return new Pool(this.#url.origin, {
      connections: this.#spec.concurrency,
      // One timer of ours covers a request from its connection to its last byte.
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (_, callback) => {
        this.open().then(
          (socket) => callback(null, socket),
          (error) => callback(error, null),
        );
      },
    });
  }
}
