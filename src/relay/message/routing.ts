import type { RelaySpec } from '../../spec/schema.ts';
import { compilePattern, compileTemplate, type TemplateValues } from '../../spec/template.ts';

export type Format = RelaySpec['routing']['legacy']['format'];

export interface Route {
  readonly sink: string;
  readonly topic: string;
  /**
   * Null on the canonical branch, where the row brings its own key and bytes. `key` is null where a captured key is NULL
   * and the record is Kafka Connect's, which has a way to say so.
   */
  readonly legacy: { readonly key: string | null; readonly format: Format } | null;
}

export type Routable = TemplateValues;

/** Gives an event's route, or in words why it has none. */
export type Router = (event: Routable, logicalDestination: string | null) => Route | string;

/** The sink and the topic of every event, if the routing knows no other. */
export function onlyRoute(spec: RelaySpec): Route | undefined {
  const { legacy, canonical } = spec.routing;
  if (legacy.rules.length > 0 || canonical.enabled || legacy.topic.includes('{')) return undefined;
  return createRouter(spec)({ aggregateId: '', eventType: '', routeTopic: null, routeKey: null }, null) as Route;
}

export function createRouter({ sinks, capture, routing: { legacy, canonical } }: RelaySpec): Router {
  // The spec makes a route name its sink wherever there are several.
  const defaultSink = legacy.sink ?? sinks[0]?.name ?? '';
  const compile = (rule: Partial<(typeof legacy.rules)[number]>): ((event: Routable) => Route) => {
    const sink = rule.sink ?? defaultSink;
    const topic = compileTemplate(rule.topic ?? legacy.topic);
    const [keyTemplate, format] = [rule.key ?? legacy.key, rule.format ?? legacy.format];
    const mayBeNull = format === 'Payload' && legacy.connect && capture?.key !== undefined && keyTemplate === '{key}';
    const key = mayBeNull ? (event: Routable) => event.routeKey : compileTemplate(keyTemplate);
    return (event) => ({ sink, topic: topic(event), legacy: { key: key(event), format } });
  };
  const rules = legacy.rules.map((rule) => ({ matches: compilePattern(rule.eventType), route: compile(rule) }));
  const otherwise = compile({});
  const destinations = new Map<string, Route>(
    canonical.destinations.map(({ name, sink, topic }) => [name, { sink: sink ?? defaultSink, topic, legacy: null }]),
  );

  return (event, logicalDestination) => {
    if (logicalDestination === null) {
      for (const rule of rules) if (rule.matches(event.eventType)) return rule.route(event);
      return otherwise(event);
    }
    if (!canonical.enabled) return 'the row is canonical, and routing.canonical.enabled is false';
    return (
      destinations.get(logicalDestination) ??
      `routing.canonical.destinations has no entry named ${JSON.stringify(logicalDestination.slice(0, 200))}`
    );
  };
}
