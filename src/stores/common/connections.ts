const maxConnections = 5;

export interface Opener<Connection> {
  /** Calls `onLost` whenever that connection is found to have ended. */
  open(onLost: (connection: Connection) => void): Promise<Connection>;
  /** Must not wait for an answer, which a silent server would never give. A polite end says goodbye first. */
  end(connection: Connection, politely: boolean): void;
}

/** A few connections, opened as they are needed. The drivers' own pools fix their settings, and with them the Secrets. */
export class Connections<Connection> {
  losses = 0;
  readonly #opener: Opener<Connection>;
  readonly #all = new Set<Connection>();
  readonly #idle: Connection[] = [];
  readonly #waiting: (() => void)[] = [];
  #connecting = 0;
  #fullUntil = 0;
  #closed = false;

  constructor(opener: Opener<Connection>) {
    this.#opener = opener;
  }

  async acquire(): Promise<Connection> {
    const all = this.#all;
    for (;;) {
      if (this.#closed) throw new Error('the relay is stopping');
      const spare = this.#idle.pop();
      if (spare) return spare;
      if (all.size + this.#connecting >= maxConnections || (all.size > 0 && performance.now() < this.#fullUntil)) {
        await new Promise<void>((resolve) => this.#waiting.push(resolve));
        continue;
      }
      this.#connecting++;
      try {
        const connection = await this.#opener.open((lost) => this.discard(lost));
        all.add(connection);
        if (!this.#closed) return connection;
        this.discard(connection);
      } catch (error) {
        // The server may have no connection to spare. Those that we have are enough to go on.
        this.#fullUntil = performance.now() + 1000;
        if (all.size > 0) continue;
        this.#waiting.shift()?.();
        throw error;
      } finally {
        this.#connecting--;
      }
    }
  }

  /** Does nothing to one that has been discarded. */
  release(connection: Connection): void {
    if (!this.#all.has(connection)) return;
    this.#idle.push(connection);
    this.#waiting.shift()?.();
  }

  discard(connection: Connection): void {
    if (!this.#all.delete(connection)) return;
    this.losses++;
    const place = this.#idle.indexOf(connection);
    if (place >= 0) this.#idle.splice(place, 1);
    this.#opener.end(connection, this.#closed && place >= 0);
    this.#waiting.shift()?.();
  }

  /** For a fault of the server or the network, which has most likely struck the others as well. */
  discardWithIdle(connection: Connection): void {
    for (const each of [connection, ...this.#idle]) this.discard(each);
  }

  close(): void {
    this.#closed = true;
    for (const wake of this.#waiting.splice(0)) wake();
    for (const connection of this.#all) this.discard(connection);
  }
}
