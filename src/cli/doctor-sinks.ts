import { createRouter } from '../relay/message/routing.ts';
import { createSink } from '../sinks/index.ts';
import { durationMs } from '../spec/duration.ts';
import { messageOf } from '../spec/errors.ts';
import type { RelaySpec } from '../spec/schema.ts';
import type { SinkSpec } from '../spec/sinks.ts';
import { type Finding, fail, faultsOr, type Note } from '../stores/postgres/doctor/finding.ts';
import type { SampledEvent } from '../stores/postgres/doctor/traffic.ts';
import type { Config } from './config.ts';
import { counted } from './terminal.ts';

const maxTopicsPerSink = 100;

/** Reaches each sink, and asks it about the topics that the manifest names and that `events` are routed to. */
export async function checkSinks(config: Config, events: readonly SampledEvent[]): Promise<Finding[]> {
  const { spec } = config.resource;
  const routes: { sink: string | undefined; topic: string }[] = fixedRoutes(spec);
  const unroutable = new Set<string>();
  const router = createRouter(spec);
  for (const event of events) {
    const route = router(event, event.logicalDestination);
    if (typeof route === 'string') unroutable.add(route);
    else routes.push(route);
  }
  const routing = [...unroutable].slice(0, 10).map((why) => ({
    check: 'routing',
    ...fail(
      `events have no route: ${why}`,
      'set routing.canonical.enabled: true, and name the destination in routing.canonical.destinations',
    ),
  }));
  const sinks = spec.sinks.map((sink) => {
    const topics = new Set(routes.filter((route) => route.sink === sink.name).map((route) => route.topic));
    return checkSink(config, sink, [...topics]);
  });
  return [...routing, ...(await Promise.all(sinks)).flat()];
}

/** The routes whose topic does not depend on an event. */
function fixedRoutes({ sinks, routing: { legacy, canonical } }: RelaySpec) {
  const sink = legacy.sink ?? sinks[0]?.name;
  const catchesAll = legacy.rules.some((rule) => rule.eventType === '*');
  const templates = [...legacy.rules, ...(catchesAll ? [] : [legacy])].map((rule) => ({
    sink: rule.sink ?? sink,
    topic: rule.topic ?? legacy.topic,
  }));
  const destinations = canonical.enabled ? canonical.destinations : [];
  return [
    ...templates.filter(({ topic }) => !topic.includes('{')),
    ...destinations.map((destination) => ({ sink: destination.sink ?? sink, topic: destination.topic })),
  ];
}

async function checkSink({ resource, credentials }: Config, spec: SinkSpec, topics: string[]): Promise<Finding[]> {
  const publishTimeoutMs = durationMs(resource.spec.delivery.publishTimeout);
  const sink = await createSink(spec, { credentials, publishTimeoutMs, now: Date.now });
  const check = `sink ${spec.name}`;
  try {
    await sink.probe();
    const checked = topics.slice(0, maxTopicsPerSink);
    const faults: Note[] = [];
    for (const topic of checked) {
      const why = await sink.checkTopic(topic);
      if (why)
        faults.push(fail(why, `create "${topic}" on the broker and let the relay write to it, or change spec.routing`));
    }
    const scope =
      checked.length < topics.length ? `${checked.length} of ${topics.length} topics` : counted(topics.length, 'topic');
    const well =
      topics.length > 0 ? `reached; no fault found in ${scope}` : 'reached; no topic is known until there are events';
    return faultsOr(well, faults).map((note) => ({ check, ...note }));
  } catch (error) {
    const fix = `start the broker, or correct the address, tls and credentials of "${spec.name}" in spec.sinks`;
    return [{ check, ...fail(messageOf(error), fix) }];
  } finally {
    await sink.close();
  }
}
