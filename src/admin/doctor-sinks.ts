import type { Note, SampledEvent } from '../outbox/check.ts';
import { fail, faultsOr } from '../outbox/notes.ts';
import { DestinationMissing } from '../outbox/sink.ts';
import { messageOf } from '../spec/errors.ts';
import type { RelaySpec } from '../spec/schema.ts';
import type { SinkSpec } from '../spec/sinks.ts';
import type { DoctorRequest, Finding } from './doctor.ts';

const maxTopicsPerSink = 100;

/** Reaches each sink, and asks it about the topics that the manifest names and that `events` are routed to. */
export async function checkSinks(request: DoctorRequest, events: readonly SampledEvent[]): Promise<Finding[]> {
  const { spec } = request.resource;
  const routes: { sink: string | undefined; topic: string }[] = fixedRoutes(spec);
  const unroutable = new Set<string>();
  for (const event of events) {
    const route = request.router(event, event.logicalDestination);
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
    return checkSink(request, sink, [...topics]);
  });
  return [...routing, ...(await Promise.all(sinks)).flat()];
}

/** The routes whose topic does not depend on an event. */
function fixedRoutes({ sinks, routing: { legacy, canonical } }: RelaySpec) {
  const sink = legacy.sink ?? sinks[0]?.name;
  const catchesAll = legacy.rules.some((rule) => /^\*+$/.test(rule.eventType));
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

async function checkSink({ createSink, signal }: DoctorRequest, spec: SinkSpec, topics: string[]): Promise<Finding[]> {
  const sink = await createSink(spec);
  const check = `sink ${spec.name}`;
  try {
    await sink.probe();
    const checked = topics.slice(0, maxTopicsPerSink);
    const faults: Note[] = [];
    for (const topic of checked) {
      signal?.throwIfAborted();
      const why = await sink.checkTopic(topic);
      if (why)
        faults.push(fail(why, `create "${topic}" on the broker and let the relay write to it, or change spec.routing`));
    }
    const scope =
      checked.length < topics.length
        ? `${checked.length} of ${topics.length} topics`
        : `${topics.length} topic${topics.length === 1 ? '' : 's'}`;
    const well =
      topics.length > 0 ? `reached; no fault found in ${scope}` : 'reached; no topic is known until there are events';
    return faultsOr(well, faults).map((note) => ({ check, ...note }));
  } catch (error) {
    signal?.throwIfAborted();
    const fix =
      error instanceof DestinationMissing
        ? `create it, or correct the account, region and name that "${spec.name}" has in spec.sinks`
        : `start the broker, or correct the address, tls and credentials of "${spec.name}" in spec.sinks`;
    return [{ check, ...fail(messageOf(error), fix) }];
  } finally {
    await sink.close();
  }
}
