import { descriptors, type SinkKind, sinkKinds } from '../sinks/registry.ts';
import type { RoutingSpec } from './routing.ts';
import type { Rule } from './rules.ts';
import type { SinkSpec } from './sinks.ts';

type Routed = { readonly sinks: readonly SinkSpec[]; readonly routing: RoutingSpec };
type Route = { readonly sink?: string | undefined; readonly topic?: string | undefined };

/** A place that holds routes. `every` is CEL for "`test` holds for each route here". */
interface Place {
  /** What to blame for a route's `field`. CEL cannot point into a list. */
  readonly blame: (field: string) => string;
  readonly routes: (routing: RoutingSpec) => readonly Route[];
  readonly every: (test: (route: string) => string) => string;
}

const legacy = 'self.routing.legacy';

const places: readonly Place[] = [
  { blame: (field) => `routing.legacy.${field}`, routes: (routing) => [routing.legacy], every: (test) => test(legacy) },
  {
    blame: () => 'routing.legacy.rules',
    routes: (routing) => routing.legacy.rules,
    every: (test) => `${legacy}.rules.all(r, ${test('r')})`,
  },
  {
    blame: () => 'routing.canonical.destinations',
    routes: (routing) => routing.canonical.destinations,
    every: (test) => `self.routing.canonical.destinations.all(r, ${test('r')})`,
  },
];

const sinkChosen: Rule<Routed> = {
  path: 'routing.legacy.sink',
  message: 'there are several sinks: name the one that takes events by default',
  holds: ({ sinks, routing }) => sinks.length === 1 || routing.legacy.sink !== undefined,
  cel: `size(self.sinks) == 1 || has(${legacy}.sink)`,
};

const sinkExists = ({ blame, routes, every }: Place): Rule<Routed> => ({
  path: blame('sink'),
  message: 'sink must be the name of an entry of spec.sinks',
  holds: ({ sinks, routing }) => routes(routing).every(({ sink }) => !sink || sinks.some(({ name }) => name === sink)),
  cel: every((route) => `!has(${route}.sink) || self.sinks.exists(s, s.name == ${route}.sink)`),
});

/** A topic that its broker cannot carry would turn every event on that route DEAD, so it is stopped here. */
function topicFits({ blame, routes, every }: Place, kind: SinkKind): Rule<Routed>[] {
  const syntax = descriptors[kind].topicSyntax;
  if (!syntax) return [];
  const { pattern, message } = syntax;
  const rule: Rule<Routed> = {
    path: blame('topic'),
    message,
    holds: ({ sinks, routing }) =>
      routes(routing).every((route) => {
        const name = route.sink ?? routing.legacy.sink ?? sinks[0]?.name;
        const applies = sinks.some((sink) => sink[kind] && sink.name === name);
        return !applies || new RegExp(pattern).test(route.topic ?? routing.legacy.topic);
      }),
    cel: every((route) => {
      const name = `has(${route}.sink) ? ${route}.sink : has(${legacy}.sink) ? ${legacy}.sink : self.sinks[0].name`;
      const fits = `has(${route}.topic) ? ${route}.topic.matches('${pattern}') : ${legacy}.topic.matches('${pattern}')`;
      return `(${fits}) || !self.sinks.exists(s, has(s.${kind}) && s.name == (${name}))`;
    }),
  };
  return [rule];
}

/** What must hold between `spec.routing` and `spec.sinks`. */
export const routeRules: readonly Rule<Routed>[] = [
  sinkChosen,
  ...places.map(sinkExists),
  ...places.flatMap((place) => sinkKinds.flatMap((kind) => topicFits(place, kind))),
];
