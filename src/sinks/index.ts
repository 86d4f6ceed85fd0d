import type { Sink, SinkContext } from '../outbox/sink.ts';
import { ConfigError } from '../spec/errors.ts';
import type { SinkSpec } from '../spec/sinks.ts';

/** Loads only the client that `spec` needs, since each one costs memory and start-up time. */
export async function createSink(spec: SinkSpec, context: SinkContext): Promise<Sink> {
  if (spec.kafka) return (await import('./kafka/index.ts')).createKafkaSink(spec.kafka, context);
  if (spec.http) return (await import('./http/index.ts')).createHttpSink(spec.http, context);
  if (spec.nats) return (await import('./nats/index.ts')).createNatsSink(spec.nats, context);
  if (spec.rabbitmq) return (await import('./rabbitmq/index.ts')).createRabbitmqSink(spec.rabbitmq, context);
  throw new ConfigError(`sink "${spec.name}" names no broker`);
}
