import { describeCode } from './codes.ts';
import { Fault } from './faults.ts';
import type { ProducerIdReply } from './kafkajs.ts';
import { type ProducerId, REFUSAL_MS, Sequence } from './sequence.ts';

/** A broker that says "not yet" this often, and for this long, is taken to refuse. */
const MAX_DEFERRALS = 10;
const MAX_DEFERRAL_MS = 10_000;
const MAX_SEQUENCES = 50_000;

/** Gets producer ids from the cluster, and keeps the one `Sequence` of each partition. */
export class Producer {
  readonly #ask: () => Promise<ProducerIdReply>;
  readonly #sequences = new Map<string, Sequence>();
  #sweepAt = MAX_SEQUENCES;
  #current: ProducerId | undefined;
  #asking: Promise<ProducerId | undefined> | undefined;
  #refusedUntil = 0;
  #deferrals: { count: number; readonly since: number } | undefined;

  constructor(ask: () => Promise<ProducerIdReply>) {
    this.#ask = ask;
  }

  /** The caller takes its turn on it at once, since an idle one may be dropped. */
  sequence(scope: string): Sequence {
    const known = this.#sequences.get(scope);
    if (known) return known;
    if (this.#sequences.size >= this.#sweepAt) this.#sweep();
    const sequence = new Sequence((spent) => this.#idAfter(spent));
    this.#sequences.set(scope, sequence);
    return sequence;
  }

  /** Another cluster now answers at the same address. There, our id may be another producer's. */
  forget(): void {
    this.#current = undefined;
    this.#refusedUntil = 0;
    for (const sequence of this.#sequences.values()) sequence.forget();
  }

  /** A broker has hung up. Its cluster may come back wiped, under the same name, and give our id to another producer. */
  retire(): void {
    if (!this.#current) return;
    this.#current = undefined;
    for (const sequence of this.#sequences.values()) sequence.retire();
  }

  #sweep(): void {
    for (const [scope, sequence] of this.#sequences) if (sequence.idle) this.#sequences.delete(scope);
    this.#sweepAt = this.#sequences.size + MAX_SEQUENCES;
    // A partition that comes back counts from 0 again, which it may only do under a new id.
    this.#current = undefined;
  }

  /** A later id than `spent`, or none where the broker refuses. Rejects with a fault that is worth another try. */
  async #idAfter(spent: ProducerId | undefined): Promise<ProducerId | undefined> {
    if (this.#current && this.#current.id !== spent?.id) return this.#current;
    if (performance.now() < this.#refusedUntil) return undefined;
    this.#asking ??= this.#fetch().finally(() => {
      this.#asking = undefined;
    });
    return this.#asking;
  }

  async #fetch(): Promise<ProducerId | undefined> {
    const { errorCode, id, epoch } = await this.#ask();
    const { name, retriable } = describeCode(errorCode);
    if (retriable) {
      // This is the usual first answer of a broker, which then fetches a block of ids from the controller.
      this.#deferrals ??= { count: 0, since: performance.now() };
      if (++this.#deferrals.count < MAX_DEFERRALS || performance.now() - this.#deferrals.since < MAX_DEFERRAL_MS) {
        throw new Fault(`Kafka answered ${name} when asked for a producer id`);
      }
    }
    this.#deferrals = undefined;
    if (errorCode !== 0 || id < 0n || id === this.#current?.id) {
      this.#refusedUntil = performance.now() + REFUSAL_MS;
      return undefined;
    }
    this.#current = { id, epoch };
    return this.#current;
  }
}
