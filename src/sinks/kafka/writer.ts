const INITIAL_BYTES = 64 * 1024;
/** The longest length that a signed varint holds in one byte. */
const ONE_BYTE = 63;
/** More than a topic takes by default. */
const LONG_TEXT = 1024 * 1024;

const varintWidth = (value: number): number => Math.ceil((33 - Math.clz32(value)) / 7);

/** A growing buffer with Kafka's primitive types. It is reused, so that a request allocates next to nothing. */
export class Writer {
  buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  offset = 0;

  /** Moves past `bytes` bytes, and returns where they start. May replace `buffer`. */
  skip(bytes: number): number {
    this.#reserve(bytes);
    this.offset += bytes;
    return this.offset - bytes;
  }

  int8(value: number): void {
    const at = this.skip(1);
    this.buffer[at] = value;
  }

  int16(value: number): void {
    const at = this.skip(2);
    this.buffer.writeInt16BE(value, at);
  }

  int32(value: number): void {
    const at = this.skip(4);
    this.buffer.writeInt32BE(value, at);
  }

  int64(value: number | bigint): void {
    const at = this.skip(8);
    this.buffer.writeBigInt64BE(BigInt(value), at);
  }

  varint(value: number): void {
    this.#reserve(5);
    this.offset = this.#varintAt(this.offset, value);
  }

  raw(bytes: Uint8Array): void {
    const at = this.skip(bytes.length);
    this.buffer.set(bytes, at);
  }

  /** Bytes or UTF-8 text, behind a varint length. */
  field(value: string | Buffer | null): void {
    if (value === null) {
      this.varint(-1);
    } else if (typeof value !== 'string') {
      this.varint(value.length);
      this.raw(value);
    } else if (value.length > ONE_BYTE || !this.#shortAscii(value)) {
      const start = this.beginSized();
      // Measuring is a pass of its own, so it is done only where the worst case would waste much room.
      this.#reserve(value.length < LONG_TEXT ? 3 * value.length : Buffer.byteLength(value));
      this.offset += this.buffer.write(value, start);
      this.endSized(start);
    }
  }

  /** Leaves room for the varint length of what follows, which saves measuring it first. Most lengths need two bytes. */
  beginSized(): number {
    return this.skip(2) + 2;
  }

  endSized(start: number): void {
    const end = this.offset;
    const shift = varintWidth(end - start) - 2;
    if (shift !== 0) {
      this.skip(shift);
      this.buffer.copyWithin(start + shift, start, end);
    }
    this.#varintAt(start - 2, end - start);
  }

  /** For a header's few characters, a loop is faster than two calls into native code. */
  #shortAscii(text: string): boolean {
    const { length } = text;
    this.#reserve(1 + length);
    const { buffer, offset } = this;
    let seen = 0;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      seen |= code;
      buffer[offset + 1 + index] = code;
    }
    if (seen > 0x7f) return false;
    buffer[offset] = length << 1;
    this.offset = offset + 1 + length;
    return true;
  }

  #varintAt(offset: number, value: number): number {
    let at = offset;
    let zigzag = (value << 1) ^ (value >> 31);
    for (; zigzag & ~0x7f; zigzag >>>= 7) this.buffer[at++] = zigzag | 0x80;
    this.buffer[at] = zigzag;
    return at + 1;
  }

  #reserve(bytes: number): void {
    if (this.offset + bytes <= this.buffer.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(this.buffer.length * 2, this.offset + bytes + INITIAL_BYTES));
    this.buffer.copy(grown, 0, 0, this.offset);
    this.buffer = grown;
  }
}
