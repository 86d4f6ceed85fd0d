import type { Sink, SinkContext } from '../../outbox/sink.ts';
import { linkedSink } from '../common/linked-sink.ts';
import { dial } from './dial.ts';
import { checkRoutingKey, encode, isReserved } from './encode.ts';
import { RabbitmqLink } from './link.ts';
import type { RabbitmqSpec } from './schema.ts';

export function createRabbitmqSink(spec: RabbitmqSpec, { credentials, publishTimeoutMs }: SinkContext): Sink {
  const suspicion = { until: 0 };
  return linkedSink(
    {
      checkTopic: checkRoutingKey,
      encode,
      connect: async (timeoutMs) =>
        new RabbitmqLink(await dial(spec, credentials, timeoutMs), spec.exchange, timeoutMs, suspicion),
      reservesHeader: isReserved,
    },
    publishTimeoutMs,
  );
}
