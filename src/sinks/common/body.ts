import type { Message } from '../../outbox/sink.ts';

/** For protocols without tombstones, where NULL is an empty body. */
export function bodyOf({ value }: Message): Buffer {
  return typeof value === 'string' ? Buffer.from(value) : (value ?? Buffer.alloc(0));
}
