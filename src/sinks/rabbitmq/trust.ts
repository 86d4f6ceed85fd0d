import type { Publication } from './encode.ts';

const MAX_KEYS = 256;
const SUSPICION_MS = 600_000;

/**
 * Until when, by `performance.now`, no key is taken on trust. It outlives a connection, so that the messages which
 * one refusal left in doubt are not caught by the next while they are tried again.
 */
export interface Suspicion {
  until: number;
}

/**
 * RabbitMQ refuses a message that is too large, or whose routing key is forbidden, by closing its channel, which
 * leaves every other message on it in doubt. It announces neither limit. So a message shares a channel only once one
 * at least as large, and one with its key, have passed on this connection.
 */
export class Trust {
  #bytes = -1;
  readonly #keys = new Set<string>();
  readonly #suspicion: Suspicion;

  constructor(suspicion: Suspicion) {
    this.#suspicion = suspicion;
  }

  covers({ body, routingKey }: Publication): boolean {
    if (body.length > this.#bytes) return false;
    if (this.#keys.has(routingKey)) return true;
    // With a key for each aggregate, trying each one alone would be too slow.
    return this.#keys.size >= MAX_KEYS && performance.now() >= this.#suspicion.until;
  }

  knows(routingKey: string): boolean {
    return this.#keys.has(routingKey);
  }

  passed({ body, routingKey }: Publication): void {
    this.#bytes = Math.max(this.#bytes, body.length);
    if (this.#keys.size < MAX_KEYS) this.#keys.add(routingKey);
  }

  /** The limit is lower than it was. */
  forgetSize(): void {
    this.#bytes = -1;
  }

  refused({ routingKey }: Publication): void {
    this.#keys.delete(routingKey);
    this.#suspicion.until = performance.now() + SUSPICION_MS;
  }
}
