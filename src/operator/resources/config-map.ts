import { hashOf } from '../../spec/hash.ts';
import type { OutboxRelay } from '../../spec/schema.ts';
import type { Manifest } from './manifest.ts';
import { childMetadata, relayName } from './metadata.ts';

export const manifestKey = 'outboxrelay.json';

/** Named by its content, so that a pod which restarts reads what it was started with. */
export function buildConfigMap(resource: OutboxRelay, manifest: Manifest) {
  const data = { [manifestKey]: `${JSON.stringify(manifest, null, 2)}\n` };
  return {
    metadata: childMetadata(resource, 'relay', `${relayName(resource.metadata.name)}-${hashOf(data, 8)}`),
    immutable: true,
    data,
  };
}
