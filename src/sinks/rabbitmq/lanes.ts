import type { Channel } from './channel.ts';

interface Lane {
  readonly opening: Promise<Channel>;
  channel?: Channel;
  users: number;
}

/**
 * Lends each routing key a channel for as long as it has messages in flight. The right to a key can be withdrawn at
 * any time, and the broker then closes the channel, which must leave no other key's messages in doubt.
 */
export class Lanes {
  readonly #limit: number;
  readonly #take: () => Promise<Channel>;
  readonly #giveBack: (channel: Channel) => void;
  readonly #byKey = new Map<string, Lane>();

  constructor(limit: number, take: () => Promise<Channel>, giveBack: (channel: Channel) => void) {
    this.#limit = limit;
    this.#take = take;
    this.#giveBack = giveBack;
  }

  hasRoomFor(key: string): boolean {
    return this.#byKey.has(key) || this.#byKey.size < this.#limit;
  }

  /** `work` gets a promise only while the channel is being opened. */
  async use<Result>(key: string, work: (channel: Channel | Promise<Channel>) => Promise<Result>): Promise<Result> {
    let lane = this.#byKey.get(key);
    if (!lane || lane.channel?.closed) lane = this.#add(key);
    lane.users++;
    try {
      return await work(lane.channel ?? lane.opening);
    } finally {
      lane.users--;
      this.#release(key, lane);
    }
  }

  #add(key: string): Lane {
    const lane: Lane = { opening: this.#take(), users: 0 };
    this.#byKey.set(key, lane);
    lane.opening.then(
      (channel) => {
        lane.channel = channel;
        this.#release(key, lane);
      },
      () => this.#byKey.delete(key),
    );
    return lane;
  }

  /** A key keeps a channel that holds a message which was given up on, so that the retry cannot overtake it. */
  #release(key: string, lane: Lane): void {
    const { channel } = lane;
    if (lane.users > 0 || !channel?.idle || this.#byKey.get(key) !== lane) return;
    this.#byKey.delete(key);
    if (!channel.closed) this.#giveBack(channel);
  }
}
