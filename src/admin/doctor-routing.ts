import type { Note, SampledEvent } from '../outbox/check.ts';
import { warn } from '../outbox/notes.ts';
import type { RelaySpec } from '../spec/schema.ts';
import { unreachableRules } from '../spec/unreachable-rules.ts';

const ownRoutes = [
  { field: 'topic', isSet: (event: SampledEvent) => event.routeTopic !== null },
  { field: 'key', isSet: (event: SampledEvent) => event.routeKey !== null },
] as const;

/** What the manifest or the rows ask for, and the routing never does. */
export function judgeRouting(spec: RelaySpec, events: readonly SampledEvent[]): Note[] {
  const { legacy } = spec.routing;
  const templates = [legacy, ...legacy.rules].flatMap(({ topic, key }) => [topic, key]);
  const ignored = ownRoutes.filter(
    ({ field, isSet }) => events.some(isSet) && !templates.some((template) => template?.includes(`{${field}}`)),
  );
  return [
    ...unreachableRules(spec).map(({ path, message, fix }) => warn(`${path}: ${message}`, fix)),
    ...ignored.map(({ field }) =>
      warn(
        `events have a route_${field}, which no route uses: routing.legacy.${field} is ${JSON.stringify(legacy[field])}`,
        `set routing.legacy.${field}: "{${field}}"`,
      ),
    ),
  ];
}
