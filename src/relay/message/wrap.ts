/** A multiple of three, so that the base64 of the pieces is the base64 of the whole. */
const pieceLength = 48 * 1024;

/**
 * `head`, the encoding of a payload, and `tail`. A large payload is encoded piece by piece, once to measure it and
 * once to write it, so that the result is the only large thing that is made.
 */
export function wrap(
  head: string,
  length: number,
  encode: (start: number, end: number) => string,
  tail: string,
): string | Buffer {
  if (length <= pieceLength) return [head, encode(0, length), tail].join('');
  let size = Buffer.byteLength(head) + Buffer.byteLength(tail);
  for (let at = 0; at < length; at += pieceLength) size += Buffer.byteLength(encode(at, at + pieceLength));
  const whole = Buffer.alloc(size);
  let written = whole.write(head);
  for (let at = 0; at < length; at += pieceLength) written += whole.write(encode(at, at + pieceLength), written);
  whole.write(tail, written);
  return whole;
}

/** Text stands for its UTF-8. */
export function wrapBase64(head: string, payload: string | Buffer, tail: string): string | Buffer {
  const bytes = typeof payload === 'string' ? Buffer.from(payload) : payload;
  return wrap(head, bytes.length, (start, end) => bytes.toString('base64', start, end), tail);
}
