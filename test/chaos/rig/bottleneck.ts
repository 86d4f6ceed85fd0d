interface Piece {
  chunk: Buffer;
  readonly queuedAt: number;
  readonly isWanted: () => boolean;
  readonly pass: (part: Buffer) => void;
}

const tickMs = 20;

/** One queue for all connections, which lets so many bytes a second through. */
export class Bottleneck {
  longestWaitMs = 0;
  readonly #queue: Piece[] = [];
  readonly #timer: NodeJS.Timeout;

  constructor(bytesPerSecond: number) {
    this.#timer = setInterval(() => this.#pass(Math.ceil((bytesPerSecond * tickMs) / 1000)), tickMs);
  }

  /** The rest of a chunk is dropped once it is no longer wanted. */
  add(chunk: Buffer, isWanted: Piece['isWanted'], pass: Piece['pass']): void {
    this.#queue.push({ chunk, queuedAt: Date.now(), isWanted, pass });
  }

  /** Lets through all that waits. */
  remove(): void {
    clearInterval(this.#timer);
    this.#pass(Infinity);
  }

  #pass(bytes: number): void {
    for (let left = bytes; left > 0 && this.#queue.length > 0; ) {
      const [piece] = this.#queue;
      const part = piece.isWanted() ? piece.chunk.subarray(0, left) : undefined;
      this.longestWaitMs = Math.max(this.longestWaitMs, Date.now() - piece.queuedAt);
      if (part) {
        piece.pass(part);
        piece.chunk = piece.chunk.subarray(part.length);
        left -= part.length;
      }
      if (!part || piece.chunk.length === 0) this.#queue.shift();
    }
  }
}
