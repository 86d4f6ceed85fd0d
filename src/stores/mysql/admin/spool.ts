import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { messageOf, Refusal } from '../../../spec/errors.ts';

const maxBytesInMemory = 1024 * 1024;
const blockBytes = 16 * 1024;

/** A part of a spool, by the positions before its first row and after its last. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/**
 * A list that may outgrow memory, and then goes on in a file. MySQL has no cursor that outlasts its snapshot, and a
 * temporary table takes a right. The file has no name, so it goes with the process, however that ends.
 */
export class Spool<Row> {
  count = 0;
  /** The position after the last row. */
  end = 0;
  private file: number | undefined;
  private unwritten: string[] = [];
  private writtenBytes = 0;
  private memory = Buffer.alloc(0);

  add(row: Row): void {
    const line = `${JSON.stringify(row)}\n`;
    this.unwritten.push(line);
    this.end += Buffer.byteLength(line);
    this.count++;
    if (this.end - this.writtenBytes > maxBytesInMemory) this.write();
  }

  *read({ from, to }: Span = { from: 0, to: this.end }): Generator<Row> {
    this.write();
    const decoder = new StringDecoder();
    let rest = '';
    for (let at = from; at < to; at += blockBytes) {
      const lines = (rest + decoder.write(this.block(at, Math.min(blockBytes, to - at)))).split('\n');
      rest = lines.pop() as string;
      for (const line of lines) yield JSON.parse(line);
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
    this.unwritten = [];
    this.memory = Buffer.alloc(0);
  }

  private block(at: number, length: number): Buffer {
    if (this.file === undefined) return this.memory.subarray(at, at + length);
    const block = Buffer.allocUnsafe(length);
    return block.subarray(0, readSync(this.file, block, 0, length, at));
  }

  private write(): void {
    if (this.unwritten.length === 0) return;
    this.memory = Buffer.concat([this.memory, Buffer.from(this.unwritten.splice(0).join(''))]);
    this.writtenBytes = this.end;
    if (this.end <= maxBytesInMemory) return;
    try {
      this.file ??= openNameless();
      writeFileSync(this.file, this.memory);
    } catch (error) {
      throw new Refusal(
        `a result of this size needs a temporary file (${messageOf(error)}): set TMPDIR to a writable folder with room`,
      );
    }
    this.memory = Buffer.alloc(0);
  }
}

function openNameless(): number {
  const path = join(tmpdir(), `outbox-relay-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}
