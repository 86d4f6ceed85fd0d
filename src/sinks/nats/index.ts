import type { Sink, SinkContext } from '../../outbox/sink.ts';
import { linkedSink } from '../common/linked-sink.ts';
import { dial } from './dial.ts';
import { checkSubject, encode } from './encode.ts';
import { NatsLink } from './link.ts';
import type { NatsSpec } from './schema.ts';

export function createNatsSink(spec: NatsSpec, { credentials, publishTimeoutMs }: SinkContext): Sink {
  return linkedSink(
    {
      checkTopic: checkSubject,
      encode: (message) => encode(message, spec.stream),
      async connect(timeoutMs) {
        const link = new NatsLink(await dial(spec, credentials, timeoutMs), spec.stream, timeoutMs);
        // Nothing is sent until the server has accepted the subscription for its acknowledgements.
        await link.probe();
        return link;
      },
      reservesHeader: (name) => /^(nats-|ce-|kv-operation$)/.test(name),
    },
    publishTimeoutMs,
  );
}
