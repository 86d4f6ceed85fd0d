import type { Moment } from '../network.ts';

/** A writer's id, or the version 7 UUID that is a copy's key. A claim's token is of another version. */
const eventKey = /ev-\d|-7[0-9a-f]{3}-[0-9a-f]{4}-/;
const readyAndIdle = Buffer.from('Z\0\0\0\x05I');

export const outcomesSent: Moment = (_link, direction, chunk) =>
  direction === 'request' && eventKey.test(chunk.toString('latin1'));

export const committed: Moment = (_link, direction, chunk) =>
  direction === 'reply' && chunk.subarray(-6).equals(readyAndIdle);
