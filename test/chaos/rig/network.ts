import { once } from 'node:events';
import net from 'node:net';
import { Bottleneck } from './bottleneck.ts';
import { freePort } from './processes.ts';

/** One proxied connection. */
export interface Link {
  /** The index of the listener that accepted it. */
  readonly entry: number;
  /** Nothing passes any more, not even a close: what a lost host or a dropped NAT entry looks like. */
  silent: boolean;
  cut(): void;
}

/** Sees a chunk before it is forwarded, and holds it back by cutting or silencing the link. */
export type Tap = (link: Link, direction: 'request' | 'reply', chunk: Buffer) => void;

/** Picks out a step in a talk with a server. */
export type Moment = (...chunk: Parameters<Tap>) => boolean;

/** Loopback TCP proxies between the relays and one kind of server. */
export class Network {
  readonly ports: number[] = [];
  /** Bytes that were sent into silent links. */
  swallowed = 0;
  readonly #servers: net.Server[] = [];
  readonly #links = new Set<Link>();
  readonly #taps = new Set<Tap>();
  #bottleneck: Bottleneck | undefined;

  /** `target` is asked for each connection, so a failover needs no new address. */
  async add(target: () => number): Promise<void> {
    const entry = this.#servers.length;
    this.#servers.push(net.createServer({ noDelay: true }, (client) => this.#join(entry, client, target())));
    this.ports.push(await freePort());
    await this.plug(entry);
  }

  tap(tap: Tap): () => void {
    this.#taps.add(tap);
    return () => this.#taps.delete(tap);
  }

  get links(): Link[] {
    return [...this.#links];
  }

  /** All requests share so many bytes a second while `action` runs. Returns the longest that one waited. */
  async throttled(bytesPerSecond: number, action: () => Promise<unknown>): Promise<number> {
    const bottleneck = new Bottleneck(bytesPerSecond);
    this.#bottleneck = bottleneck;
    await action();
    this.#bottleneck = undefined;
    bottleneck.remove();
    return bottleneck.longestWaitMs;
  }

  /** Returns how many links it reset. */
  cut(which: (link: Link) => boolean = () => true): number {
    const links = this.links.filter(which);
    for (const link of links) link.cut();
    return links.length;
  }

  /** New connections are refused, as by a host whose server is down. */
  unplug(entry?: number): void {
    for (const server of this.#chosen(entry)) if (server.listening) server.close();
  }

  async plug(entry?: number): Promise<void> {
    for (const server of this.#chosen(entry)) {
      if (server.listening) continue;
      await once(server.listen(this.ports[this.#servers.indexOf(server)], '127.0.0.1'), 'listening');
    }
  }

  close(): void {
    this.unplug();
    this.cut();
  }

  #chosen(entry: number | undefined): net.Server[] {
    return this.#servers.filter((_, index) => entry === undefined || index === entry);
  }

  #join(entry: number, client: net.Socket, port: number): void {
    const server = net.connect({ port, host: '127.0.0.1', noDelay: true });
    const link: Link = {
      entry,
      silent: false,
      cut: () => {
        this.#links.delete(link);
        for (const socket of [client, server]) {
          if (socket.connecting || socket.writableEnded) socket.destroy();
          else if (!socket.destroyed) socket.resetAndDestroy();
        }
      },
    };
    this.#links.add(link);
    const forward = (from: net.Socket, to: net.Socket, direction: 'request' | 'reply') => {
      from.allowHalfOpen = true;
      from.on('data', (chunk: Buffer) => {
        if (!link.silent) for (const tap of [...this.#taps]) tap(link, direction, chunk);
        if (link.silent) this.swallowed += chunk.length;
        else if (this.#bottleneck && direction === 'request')
          this.#bottleneck.add(
            chunk,
            () => to.writable,
            (part) => to.write(part),
          );
        else if (to.writable) to.write(chunk);
      });
      from.on('end', () => link.silent || to.end());
      from.on('error', () => link.silent || link.cut());
      from.on('close', () => to.destroyed && this.#links.delete(link));
    };
    forward(client, server, 'request');
    forward(server, client, 'reply');
  }
}
