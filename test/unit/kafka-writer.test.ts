import { expect, test } from 'vitest';
import { Writer } from '../../src/sinks/kafka/writer.ts';

test.each(['a', 'é', '€', '😀'])('a text of %s is written whole, wherever the buffer ends', (character) => {
  const text = character.repeat(100);
  const bytes = Buffer.from(text);
  const zigzag = 2 * bytes.length;
  const expected = Buffer.concat([Buffer.of((zigzag & 0x7f) | 0x80, zigzag >> 7), bytes]);
  for (let room = 0; room < bytes.length + 10; room++) {
    const writer = new Writer();
    const start = writer.buffer.length - room;
    writer.skip(start);
    writer.field(text);
    expect(writer.buffer.subarray(start, writer.offset).toString('hex'), `room ${room}`).toBe(expected.toString('hex'));
  }
});

test.each([100_000, 2 ** 20 - 1, 2 ** 20])('a text of %i wide characters is written whole', (length) => {
  const text = '€'.repeat(length);
  const writer = new Writer();
  writer.field(text);
  expect(writer.buffer.toString('utf8', writer.offset - 3 * length, writer.offset) === text).toBe(true);
});
