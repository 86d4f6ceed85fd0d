import type { Sink } from '../outbox/sink.ts';
import { createRelay } from '../relay/relay.ts';
import { createSink } from '../sinks/index.ts';
import { settingsOf } from '../spec/settings.ts';
import { connector } from '../stores/postgres/connect.ts';
import { createPool } from '../stores/postgres/pool.ts';
import { createStore } from '../stores/postgres/store/index.ts';
import { createLogger } from '../telemetry/logger.ts';
import { createMetrics } from '../telemetry/metrics.ts';
import { serve } from '../telemetry/server.ts';
import { startTracing } from '../telemetry/tracing.ts';
import { type ConfigOptions, loadConfig } from './config.ts';

export interface RunOptions extends ConfigOptions {
  readonly port: number;
  readonly host?: string;
}

export async function run(options: RunOptions): Promise<void> {
  const log = createLogger();
  const stopping = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      log.info({ signal }, 'stopping');
      stopping.abort();
    });
  }

  const { resource, credentials, databaseUrl } = await loadConfig(options);
  const { spec } = resource;
  const settings = settingsOf(spec);
  const connect = connector({ database: spec.database, credentials, databaseUrl, purpose: 'relay' });
  const store = createStore(resource, createPool(connect, settings.statementTimeout), log);
  const tracing = await startTracing(resource, log);
  const sinks = new Map<string, Sink>();
  for (const sink of spec.sinks) {
    sinks.set(
      sink.name,
      tracing.traced(
        await createSink(sink, { credentials, publishTimeoutMs: settings.publishTimeout, now: store.now }),
        sink,
      ),
    );
  }

  const metrics = createMetrics();
  const relay = createRelay({ resource, store, sinks, log, meter: metrics.meter, stop: stopping.signal });
  const server = await serve(relay, metrics, options.port, options.host);
  log.info({ port: server.port }, 'listening');
  try {
    await relay.run();
  } finally {
    server.close();
    await tracing.close();
  }
  log.info({}, 'stopped');
}
