import type { KubeObject } from './kube/kinds.ts';
import type { Pass } from './pass.ts';

/**
 * The namespace whose UID names the installation. Kubernetes has no identity for a cluster, but `kube-system` cannot
 * be deleted. An operator that serves only some namespaces has no right outside them, and so takes the resource's own.
 */
export const namespaceOfIdentity = (watched: string | undefined): string => watched ?? 'kube-system';

export type InstallationOf = (pass: Pass) => Promise<string>;

/** `named` is the user's own choice, and `namespaced` says that the operator serves only some namespaces. */
export function installations(named: string | undefined, namespaced: boolean): InstallationOf {
  const ofCluster: { installation?: string } = {};
  return async ({ client, stored, memory }) => {
    if (named) return named;
    // A namespace that is made again has another UID, and none of its former resources.
    const known = namespaced ? memory : ofCluster;
    const path = `/api/v1/namespaces/${namespaceOfIdentity(namespaced ? stored.metadata.namespace : undefined)}`;
    known.installation ??= (await client.request<KubeObject>('GET', path)).metadata.uid as string;
    return known.installation;
  };
}
