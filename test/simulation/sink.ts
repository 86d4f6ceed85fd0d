import type { Sink } from '../../src/outbox/sink.ts';

/**
 * One process's connection to a model broker, whose fields a test may change at any time. Each topic takes
 * `concurrency` writes at once, and the others wait their turn.
 */
export function modelSink(broker, process): Sink {
  const { clock, witness, settings } = process;
  const topics = new Map();

  async function write(run, mayStart) {
    if (!mayStart()) return { kind: 'NOT_STARTED' };
    const sent = broker.wholeRuns ? run : run.slice(0, 1);
    witness.tried(sent, process);
    const latencyMs = broker.latencyMs(run[0]);
    broker.requests++;
    broker.peakOpen = Math.max(broker.peakOpen, ++broker.open);
    await clock.sleep(Math.min(latencyMs, settings.publishTimeout));
    broker.open--;
    if (latencyMs > settings.publishTimeout) return { kind: 'AMBIGUOUS', cause: 'timed out', outage: true };
    const outcome = broker.answer(sent) ?? { kind: 'CONFIRMED', count: sent.length };
    if (outcome.kind === 'CONFIRMED') witness.confirmed(sent.slice(0, outcome.count));
    return outcome;
  }

  return {
    async publish(run, mayStart) {
      const topic = topics.get(run[0].topic) ?? { open: 0, waiting: [] };
      topics.set(run[0].topic, topic);
      if (topic.open < broker.concurrency) topic.open++;
      else await new Promise((resolve) => topic.waiting.push(resolve));
      const outcome = await write(run, mayStart);
      if (topic.waiting.length > 0) topic.waiting.shift()();
      else topic.open--;
      return outcome;
    },
    async probe() {
      if (!broker.reachable) throw new Error('connection refused');
    },
    checkTopic: async () => undefined,
    reservesHeader: () => false,
    close: async () => {},
  };
}
