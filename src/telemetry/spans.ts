import { ROOT_CONTEXT, SpanKind, SpanStatusCode, type TextMapGetter } from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import type { Log } from '../outbox/log.ts';
import type { Message, Outcome } from '../outbox/sink.ts';
import { rateLimited } from '../relay/signals.ts';
import { messageOf } from '../spec/errors.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { type SinkSpec, traceNameOf } from '../spec/sinks.ts';
import type { Tracing } from './tracing.ts';

const headerGetter: TextMapGetter<Message> = {
  keys: ({ headers }) => headers.filter((_, index) => index % 2 === 0),
  get: ({ headers }, key) => headers.find((_, index) => index % 2 === 1 && headers[index - 1]?.toLowerCase() === key),
};

/** The SDK itself reads the variables for the endpoint, headers, sampler, batching and resource. */
export async function exportSpans(
  { metadata }: OutboxRelay,
  protocol: 'http/protobuf' | 'http/json',
  log: Log,
): Promise<Tracing> {
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const warn = rateLimited((fields, message) => log.warn(fields, message));
  const onError = (error: unknown): void => warn({ cause: messageOf(error) }, 'spans could not be exported');
  setGlobalErrorHandler(onError);

  const identity = resourceFromAttributes({
    'service.name': 'outbox-relay',
    'outbox.relay': `${metadata.namespace ?? 'default'}/${metadata.name}`,
  });
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(identity)
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  const tracer = provider.getTracer('outbox-relay');
  const propagator = new W3CTraceContextPropagator();

  function record(sink: SinkSpec, message: Message, outcome: Outcome, startTime: number): void {
    const attributes = {
      'messaging.system': traceNameOf(sink),
      'messaging.operation.name': 'publish',
      'messaging.operation.type': 'send',
      'messaging.destination.name': message.topic,
      'messaging.message.id': message.shownId,
      'outbox.sink': sink.name,
      'outbox.outcome': outcome.kind,
    };
    const parent = propagator.extract(ROOT_CONTEXT, message, headerGetter);
    const span = tracer.startSpan(
      `publish ${message.topic}`,
      { kind: SpanKind.PRODUCER, startTime, attributes },
      parent,
    );
    if ('cause' in outcome) {
      span.setAttribute('error.type', outcome.kind).setStatus({ code: SpanStatusCode.ERROR, message: outcome.cause });
    }
    span.end(Date.now());
  }

  return {
    traced: (sink, spec) => ({
      async publish(run, mayStart) {
        const startTime = Date.now();
        const outcome = await sink.publish(run, mayStart);
        // Only now is it known how much of the run was sent. The rest comes by again, and gets its spans then.
        const sent = outcome.kind === 'CONFIRMED' ? outcome.count : outcome.kind === 'NOT_STARTED' ? 0 : 1;
        for (const message of run.slice(0, sent)) record(spec, message, outcome, startTime);
        return outcome;
      },
      probe: () => sink.probe(),
      checkTopic: (topic) => sink.checkTopic(topic),
      reservesHeader: (name) => sink.reservesHeader(name),
      close: () => sink.close(),
    }),
    close: () => provider.shutdown().catch(onError),
  };
}
