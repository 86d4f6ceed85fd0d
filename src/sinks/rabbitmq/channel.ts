import type { ConfirmChannel } from 'amqplib';
import { identityOf, type Publication } from './encode.ts';

/** Why the broker closed a channel. */
export interface Refusal {
  readonly code: number;
  readonly text: string;
}

/** When a channel ends, a message is `discarded` if it cannot have been stored, and otherwise `closed`. */
export type Verdict = 'confirmed' | 'returned' | 'nacked' | 'discarded' | 'closed' | 'late';

interface Unconfirmed {
  readonly routingKey: string;
  returned: boolean;
  discarded: boolean;
}

/** A confirm channel that gives each message one verdict. */
export class Channel {
  readonly raw: ConfirmChannel;
  closed = false;
  refusal: Refusal | undefined;
  /** The broker returns a message before it confirms it, and a return carries no delivery tag. */
  readonly #unconfirmed = new Map<string, Unconfirmed>();

  constructor(raw: ConfirmChannel) {
    this.raw = raw;
    raw.on('error', (error: Error & { code?: number }) => {
      this.refusal = { code: error.code ?? 0, text: /with message "(.*)"$/s.exec(error.message)?.[1] ?? error.message };
      this.#markDiscarded(this.refusal);
    });
    // Ahead of the client's listener, which fails the unconfirmed messages just as a nack does.
    raw.prependListener('close', () => {
      this.closed = true;
    });
    raw.on('return', ({ properties }) => {
      const entry = this.#unconfirmed.get(identityOf(properties));
      if (entry) entry.returned = true;
    });
  }

  get idle(): boolean {
    return this.#unconfirmed.size === 0;
  }

  /** Throws if nothing could be written. */
  publish(exchange: string, { routingKey, body, options }: Publication, timeoutMs: number): Promise<Verdict> {
    const entry = { routingKey, returned: false, discarded: false };
    const identity = identityOf(options);
    let resolve: (verdict: Verdict) => void;
    this.raw.publish(exchange, routingKey, body, options, (error) => {
      clearTimeout(timer);
      // A retry may have taken the id over. If it is then charged with this try's return, it is only sent again.
      if (this.#unconfirmed.get(identity) === entry) this.#unconfirmed.delete(identity);
      if (entry.discarded) resolve('discarded');
      else if (error) resolve(this.closed ? 'closed' : 'nacked');
      else resolve(entry.returned ? 'returned' : 'confirmed');
    });
    // Keeps the map in the order of sending.
    this.#unconfirmed.delete(identity);
    this.#unconfirmed.set(identity, entry);
    const timer = setTimeout(() => resolve('late'), timeoutMs);
    return new Promise((settle) => {
      resolve = settle;
    });
  }

  /**
   * The broker takes a channel's messages in order, and none after the one that it refuses. That one is at the latest
   * the last with the routing key that the refusal names, or else the last of all.
   */
  #markDiscarded({ text }: Refusal): void {
    const sent = [...this.#unconfirmed.values()];
    const named = sent.findLastIndex(({ routingKey }) => text.includes(`topic '${routingKey}' in exchange`));
    for (const entry of sent.slice(named)) entry.discarded = true;
  }
}
