import { withoutDefaults } from '../../spec/defaults.ts';
import { api, type OutboxRelay, outboxRelaySchema } from '../../spec/schema.ts';

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace: string | undefined };
  readonly spec: Readonly<Record<string, unknown>>;
}

/**
 * What a relay reads: the resource without the fields that only the operator acts on, so that scaling rolls no pod,
 * and without defaults. The API server fills in the defaults of the newest CRD, and a pinned image would refuse
 * fields that it has never heard of.
 */
export function manifestOf(resource: OutboxRelay): Manifest {
  const { replicas: _replicas, suspend: _suspend, image: _image, pod: _pod, ...rest } = resource.spec;
  const { name, namespace } = resource.metadata;
  const spec = withoutDefaults(outboxRelaySchema.shape.spec, rest) as Manifest['spec'];
  return { apiVersion: api.apiVersion, kind: api.kind, metadata: { name, namespace }, spec };
}

const traded = (value: string, one: string, other: string): string => {
  if (value === one) return other;
  return value === other ? one : value;
};

/**
 * The manifest as a Deployment's hashes cover it. Stored resources hold `{eventType}` and `{aggregateId}`, which were
 * the defaults once, and stored hashes leave them out. They trade places with today's, or an upgrade would pass for an
 * edit of every resource, and replace all relays at once.
 */
export function hashedManifestOf(resource: OutboxRelay): Manifest {
  const { routing } = resource.spec;
  const legacy = {
    ...routing.legacy,
    topic: traded(routing.legacy.topic, '{eventType}', '{topic}'),
    key: traded(routing.legacy.key, '{aggregateId}', '{key}'),
  };
  return manifestOf({ ...resource, spec: { ...resource.spec, routing: { ...routing, legacy } } });
}
