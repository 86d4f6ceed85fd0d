// Loaded with --import into the built relay, where it stands in for the module that makes sinks. The command, the
// core and the store are the ones that ship.
import { writeFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { setTimeout } from 'node:timers/promises';
import type { Sink } from '../../src/outbox/sink.ts';
import { type Arrival, arrivalOf } from './check.ts';

const delayMs = Number(process.env.BENCH_SINK_DELAY_MS);
const arrivals: Arrival[] = [];

registerHooks({
  resolve(specifier, context, nextResolve) {
    const resolved = nextResolve(specifier, context);
    return resolved.url.endsWith('/sinks/index.js') ? { url: import.meta.url } : resolved;
  },
});

/** Confirms a whole run at once, as Kafka does. */
export async function createSink(): Promise<Sink> {
  setInterval(() => console.log(`confirmed ${arrivals.length}`), 200).unref();
  process.once('exit', () => writeFileSync(process.env.BENCH_SINK_FILE as string, JSON.stringify(arrivals)));
  return {
    async publish(run, mayStart) {
      if (!mayStart()) return { kind: 'NOT_STARTED' };
      if (delayMs > 0) await setTimeout(delayMs);
      const at = performance.timeOrigin + performance.now();
      for (const { key, value } of run) arrivals.push(arrivalOf(at, key, String(value)));
      return { kind: 'CONFIRMED', count: run.length };
    },
    probe: async () => {},
    checkTopic: async () => undefined,
    reservesHeader: () => false,
    close: async () => {},
  };
}
