import type { Socket } from 'node:net';
import { buildConnector, Pool } from 'undici';
import type { Credentials } from '../../outbox/sink.ts';
import { openTcp, resetOnClose } from '../common/sockets.ts';
import { within } from '../common/within.ts';
import type { HttpSpec } from './schema.ts';

/** How undici explains closing a connection whose last request was answered. */
const AFTER_A_REPLY = new Set(['socket idle timeout', 'reset']);
const KEEP_ALIVE_PROBE_MS = 60_000;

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
    const stop = new AbortController();
    this.#opening.add(stop);
    try {
      return await within(this.#timeoutMs, this.#connect(stop.signal), `timed out after ${this.#timeoutMs} ms`);
    } catch (error) {
      stop.abort();
      throw error;
    } finally {
      this.#opening.delete(stop);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const stop of this.#opening) stop.abort();
    await Promise.all([this.pool, ...this.#retired].map((pool) => pool.destroy()));
  }

  async #connect(signal: AbortSignal): Promise<Socket> {
    const { host, protocol, port } = this.#url;
    const hostname = this.#url.hostname.replace(/^\[|\]$/g, '');
    const secure = protocol === 'https:';
    const tls = await this.#credentials.tls(this.#spec.tls ?? {});
    const tcp = await openTcp(hostname, Number(port || (secure ? 443 : 80)), signal);
    tcp.setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
    const socket = !secure
      ? tcp
      : await new Promise<Socket>((resolve, reject) => {
          const connect = buildConnector({ ...tls, timeout: 0 });
          const address = { host, hostname, protocol, port, httpSocket: tcp };
          connect(address, (error, socket) => (error ? reject(error) : resolve(socket)));
        });
    // A server logs a reset as an error, so a probe's connection and an idle one are closed in the ordinary way.
    resetOnClose(socket, tcp, (cause) => socket.bytesWritten === 0 || AFTER_A_REPLY.has(cause?.message ?? ''));
    // Node leaves a socket open after a TLS alert, and undici would then report only the end that follows.
    return socket.once('error', (error) => socket.destroy(error));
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
