import type { Log } from '../outbox/log.ts';
import type { Sink } from '../outbox/sink.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import type { SinkSpec } from '../spec/sinks.ts';

export interface Tracing {
  /** The same sink, with a span for each event that it answers for. */
  traced(sink: Sink, spec: SinkSpec): Sink;
  /** Sends the spans that are still buffered. */
  close(): Promise<void>;
}

const off: Tracing = { traced: (sink) => sink, close: async () => {} };

const setting = (name: string): string | undefined => process.env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;

/**
 * Loads the OpenTelemetry SDK only if the standard variables ask for traces. A setting that cannot be followed is a
 * warning and no more: these variables are often injected across a cluster, and events matter more than their spans.
 */
export async function startTracing(resource: OutboxRelay, log: Log): Promise<Tracing> {
  const endpoint = setting('EXPORTER_OTLP_TRACES_ENDPOINT') ?? setting('EXPORTER_OTLP_ENDPOINT');
  const exporters = setting('TRACES_EXPORTER') ?? (endpoint ? 'otlp' : 'none');
  if (setting('SDK_DISABLED') === 'true' || exporters === 'none') return off;

  const refuse = (advice: string): Tracing => {
    log.warn({}, `tracing is off: ${advice}`);
    return off;
  };
  if (!exporters.split(/\s*,\s*/).includes('otlp')) return refuse('set OTEL_TRACES_EXPORTER to otlp');
  // The SDK would silently send to its default address instead.
  if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    return refuse('set OTEL_EXPORTER_OTLP_ENDPOINT to an http:// or https:// URL');
  }
  const protocol = setting('EXPORTER_OTLP_TRACES_PROTOCOL') ?? setting('EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    return refuse("set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, and use the collector's HTTP port");
  }
  return (await import('./spans.ts')).exportSpans(resource, protocol, log);
}
