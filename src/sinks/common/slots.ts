/** A topic may hold this many slots for each one left free, so that a slow topic always leaves room for others. */
const SHARE = 3;

interface TopicQueue {
  held: number;
  readonly waiting: (() => void)[];
}

/** Bounds the sends in flight. One topic gets at most three quarters of them, and waiting topics take turns. */
export class Slots {
  #free: number;
  readonly #queues = new Map<string, TopicQueue>();
  /** The queues in which somebody waits, in the order of their turns. */
  readonly #turns = new Set<TopicQueue>();

  constructor(size: number) {
    this.#free = size;
  }

  /** Returns nothing if the slot is taken at once, which spares the common case a promise. */
  take(topic: string): Promise<void> | undefined {
    const queue = this.#queues.get(topic) ?? { held: 0, waiting: [] };
    this.#queues.set(topic, queue);
    if (queue.waiting.length === 0 && this.#admit(queue)) return undefined;
    this.#turns.add(queue);
    return new Promise((resolve) => queue.waiting.push(resolve));
  }

  release(topic: string): void {
    const own = this.#queues.get(topic);
    if (!own) return;
    own.held--;
    this.#free++;
    if (own.held === 0 && own.waiting.length === 0) this.#queues.delete(topic);
    for (const queue of this.#turns) {
      if (this.#free === 0) return;
      if (!this.#admit(queue)) continue;
      queue.waiting.shift()?.();
      this.#turns.delete(queue);
      if (queue.waiting.length > 0) this.#turns.add(queue);
    }
  }

  #admit(queue: TopicQueue): boolean {
    if (queue.held >= SHARE * this.#free) return false;
    queue.held++;
    this.#free--;
    return true;
  }
}
