import { withoutDefaults } from './defaults.ts';
import { hashOf } from './hash.ts';
import { type OutboxRelay, outboxRelaySchema, type RelaySpec } from './schema.ts';
import { ownerOf } from './settings.ts';

/** The installation of every process outside Kubernetes that was given none. */
export const unnamedInstallation = 'standalone';

/** Who a relay is. Two that agree in all of this do the same with every row. */
export interface Identity {
  /** `namespace/name` of the resource. */
  readonly owner: string;
  /** The cluster, or the set of processes, that runs the resource. */
  readonly installation: string;
  /** A hash of the sinks and the routing. */
  readonly stream: string;
}

/**
 * Stored resources hold `{eventType}` and `{aggregateId}`, which were the defaults once. Stored hashes leave them out,
 * so they are still left out, or an upgrade would pass for a change of the routing.
 */
function withTodaysDefaults(spec: RelaySpec): RelaySpec {
  const { legacy } = spec.routing;
  const topic = legacy.topic === '{eventType}' ? '{topic}' : legacy.topic;
  const key = legacy.key === '{aggregateId}' ? '{key}' : legacy.key;
  return { ...spec, routing: { ...spec.routing, legacy: { ...legacy, topic, key } } };
}

export function identityOf(resource: OutboxRelay, installation = unnamedInstallation): Identity {
  // Without defaults, so that a release which adds a field does not take the stream for another.
  const { sinks, routing } = withoutDefaults(outboxRelaySchema.shape.spec, withTodaysDefaults(resource.spec)) as Record<
    string,
    unknown
  >;
  return {
    owner: ownerOf(resource),
    installation,
    stream: hashOf({ sinks, routing }),
  };
}
