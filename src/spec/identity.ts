import { withoutDefaults } from './defaults.ts';
import { hashOf } from './hash.ts';
import { type OutboxRelay, outboxRelaySchema } from './schema.ts';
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

export function identityOf(resource: OutboxRelay, installation = unnamedInstallation): Identity {
  // Without defaults, so that a release which adds a field does not take the stream for another.
  const { sinks, routing } = withoutDefaults(outboxRelaySchema.shape.spec, resource.spec) as Record<string, unknown>;
  return {
    owner: ownerOf(resource),
    installation,
    stream: hashOf({ sinks, routing }),
  };
}
