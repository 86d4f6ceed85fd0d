import { createHash } from 'node:crypto';
import type { Options } from 'amqplib';
import type { Message } from '../../outbox/sink.ts';
import { bodyOf } from '../common/body.ts';
import { checkUnicode, eachPair } from '../common/header-text.ts';
import { quoted, Unfit } from '../common/outcomes.ts';

/** AMQP's short string, which holds a routing key, a header's name and most properties. */
const SHORT_BYTES = 255;
/** The frame's own fields and the properties beside the headers, at their longest. */
const FRAME_OVERHEAD = 40 + 4 * (SHORT_BYTES + 1);
const ENTRY_OVERHEAD = 6;

/** What routes, delays, drops or counts a message in RabbitMQ and its plugins, and the CloudEvents prefixes. */
const RESERVED =
  /^(b?cc|timestamp_in_ms|x-(death|delay|delivery-count|acquired-count|deduplication-header|cache-ttl|received-from|shovelled.*|(first|last)-death-.*|stream-.*|opt-.*|amqp-1\.0-.*)|(ce-|cloudevents[_:]).*)$/s;

export interface Publication {
  readonly routingKey: string;
  readonly body: Buffer;
  readonly options: Options.Publish & { readonly messageId: string };
  /** At least the size of the header frame, which cannot be split. */
  readonly frameBytes: number;
}

export const isReserved = (name: string): boolean => RESERVED.test(name);

/** Tells a message from the others in flight, also when it is returned. Ids may repeat, but an aggregate has only one. */
export const identityOf = ({ messageId, headers }: Pick<Options.Publish, 'messageId' | 'headers'>): string =>
  `${messageId}\0${headers?.['aggregate-id']}`;

const isShort = (text: string): boolean => text.length * 3 <= SHORT_BYTES || Buffer.byteLength(text) <= SHORT_BYTES;

export function checkRoutingKey(topic: string): void {
  if (!isShort(topic)) throw new Unfit(`topic ${quoted(topic)} is over the ${SHORT_BYTES} bytes of a routing key`);
  // The broker confirms these without storing them, and never returns them.
  if (topic.startsWith('amq.rabbitmq.reply-to')) throw new Unfit(`topic ${quoted(topic)} belongs to RabbitMQ itself`);
  checkUnicode('the topic', topic);
}

export function encode(message: Message): Publication {
  const headers: Record<string, string> = Object.create(null);
  let frameBytes = FRAME_OVERHEAD;
  const add = (name: string, value: string): void => {
    if (!isShort(name)) throw new Unfit(`the name of header ${quoted(name)} is over AMQP's ${SHORT_BYTES} bytes`);
    checkUnicode('the name of a header', name);
    checkUnicode('the value of a header', value);
    headers[name] = value;
    frameBytes += ENTRY_OVERHEAD + Buffer.byteLength(name) + Buffer.byteLength(value);
  };
  eachPair(message.headers, add);
  eachPair(message.cloudEvent, (name, value) => add(`cloudEvents_${name}`, value));
  // The properties repeat headers for the clients that look there, so one that does not fit is no loss.
  const property = (name: string) => (isShort(headers[name] ?? '') ? headers[name] : undefined);
  const { shownId } = message;
  const options = {
    persistent: true,
    mandatory: true,
    headers,
    messageId: isShort(shownId) ? shownId : createHash('sha256').update(shownId).digest('hex'),
    contentType: property('content-type'),
    correlationId: property('x-correlation-id'),
    type: property('event-type'),
  };
  return { routingKey: message.topic, body: bodyOf(message), options, frameBytes };
}
