// A broker keeps, for each producer id and partition, the epoch and the sequence ranges of the last five batches
// (ProducerStateEntry and ProducerAppendInfo in Kafka's source). It refuses an older epoch, and a sequence that is not
// the next. A batch with a remembered range gets code 0 and is NOT stored, whatever it holds.
import { createHash } from 'node:crypto';
import type { Message } from '../../outbox/sink.ts';

export interface ProducerId {
  readonly id: bigint;
  readonly epoch: number;
}

/** What tells a broker that it has seen a batch before, or that the batch is out of date. */
export interface Stamp extends ProducerId {
  readonly sequence: number;
}

export interface Turn {
  /** Resolves when the turns before this one have ended. Absent if there are none. */
  readonly ready: Promise<unknown> | undefined;
  end(): void;
}

/** Resolves to an id other than `spent`, or to none where the broker refuses. */
type IdSource = (spent: ProducerId | undefined) => Promise<ProducerId | undefined>;

/** How long batches go unstamped, after a refusal, before the broker is tried again. */
export const REFUSAL_MS = 60_000;
const MAX_EPOCH = 0x7fff;
const MAX_SEQUENCE = 0x7fffffff;

/**
 * Stamps one partition's batches, one at a time. No stamp is ever given to two different batches: unless the last one
 * was confirmed, any other starts a new epoch. That also shuts out the last one, should it still be on its way.
 */
export class Sequence {
  readonly #idAfter: IdSource;
  /** The last id that was used here. */
  #producer: ProducerId | undefined;
  /** Absent when a new id is needed. */
  #next: Stamp | undefined;
  /** The batch that holds `#next`, or its digest once it was given up on. Null means that no batch may have it. */
  #holder: readonly Message[] | string | null | undefined;
  /** The id is given up once the batch that is in doubt has been settled. */
  #retiring = false;
  #unstampedUntil = 0;
  #turns = 0;
  #lastTurn: Promise<unknown> | undefined;

  constructor(idAfter: IdSource) {
    this.#idAfter = idAfter;
  }

  get idle(): boolean {
    return this.#turns === 0;
  }

  /** A partition's own batches go one by one, but those of another join them when the topic's partitions change. */
  turn(): Turn {
    const ready = this.#turns++ > 0 ? this.#lastTurn : undefined;
    let release: () => void;
    const ended = new Promise<void>((resolve) => {
      release = resolve;
    });
    this.#lastTurn = ready ? ready.then(() => ended) : ended;
    const end = (): void => {
      this.#turns--;
      release();
    };
    return { ready, end };
  }

  /** Takes the stamp for a try of `batch`. With none to give, `renew` may get an id, and otherwise it goes unstamped. */
  stamp(batch: readonly Message[]): Stamp | undefined {
    if (!this.#next) return undefined;
    const holder = this.#holder;
    const mayHave =
      holder === undefined || holder === batch || (typeof holder === 'string' && holder === digest(batch));
    if (!mayHave || this.#next.sequence + batch.length > MAX_SEQUENCE) {
      const { id, epoch } = this.#next;
      this.#next = epoch < MAX_EPOCH ? { id, epoch: epoch + 1, sequence: 0 } : undefined;
    }
    this.#holder = this.#next && batch;
    return this.#next;
  }

  /** Gets a new id, if the broker gives one. Rejects with a fault that is worth another try. */
  async renew(): Promise<void> {
    if (performance.now() < this.#unstampedUntil) return;
    const spent = this.#producer;
    const first = await this.#idAfter(spent);
    // A cluster that was built anew can give out the same id again, which has been used here.
    const producer = first && first.id === spent?.id ? await this.#idAfter(spent) : first;
    // A caller that ran out of time leaves its call open, and the next one's may have ended first.
    if (!producer || this.#producer !== spent) return;
    this.#producer = producer;
    this.#next = { ...producer, sequence: 0 };
    this.#retiring = false;
    this.#holder = undefined;
  }

  confirmed(stamp: Stamp, count: number): void {
    if (stamp !== this.#next) return;
    this.#next = this.#retiring ? undefined : { ...stamp, sequence: stamp.sequence + count };
    this.#holder = undefined;
  }

  /** If the very same batch comes again, as a lone event's retry does, it gets its stamp back. */
  givenUp(batch: readonly Message[]): void {
    if (this.#holder === batch) this.#holder = digest(batch);
  }

  /** A batch that the broker has refused may be huge, and a quiet partition would keep it for ever. */
  rejected(batch: readonly Message[]): void {
    if (this.#holder === batch) this.#holder = null;
  }

  /** The broker would not take `stamp`. Each refusal of a first batch gives up more: the epoch, the id, and stamps. */
  refused(stamp: Stamp): void {
    if (stamp !== this.#next) return;
    if (stamp.sequence > 0) this.#holder = null;
    else if (stamp.epoch !== this.#producer?.epoch) this.#next = undefined;
    else this.goUnstamped();
  }

  goUnstamped(): void {
    this.#next = undefined;
    this.#unstampedUntil = performance.now() + REFUSAL_MS;
  }

  /** Moves to a new id, but not before a confirmation has shut out whatever is still on its way under this one. */
  retire(): void {
    if (this.#holder === undefined) this.#next = undefined;
    else this.#retiring = true;
  }

  forget(): void {
    this.#next = undefined;
    this.#producer = undefined;
    this.#unstampedUntil = 0;
  }
}

function digest(batch: readonly Message[]): string {
  const hash = createHash('sha256');
  for (const { value, ...fields } of batch) {
    hash.update(JSON.stringify([fields, value === null ? null : Buffer.byteLength(value)])).update(value ?? '');
  }
  return hash.digest('base64');
}
