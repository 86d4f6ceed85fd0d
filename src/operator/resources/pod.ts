import type { OutboxRelay } from '../../spec/schema.ts';
import { manifestKey } from './config-map.ts';
import { annotations, type Component, labelsOf } from './metadata.ts';
import { projectReferences } from './references.ts';

/** What the operator gives a pod unless the resource says otherwise. */
export interface PodDefaults {
  readonly image: string;
  readonly imagePullPolicy?: string | undefined;
  readonly imagePullSecrets: readonly string[];
  /** Tells this cluster's relays from those of the same name in another. */
  readonly installation?: string | undefined;
}

export interface PodRole {
  readonly component: Component;
  readonly configMap: string;
  /** The part of the spec whose Secrets and ConfigMaps this pod may read. */
  readonly reads: unknown;
  readonly variables?: Readonly<Record<string, string>> | undefined;
  readonly container: { readonly name: string; readonly args: readonly string[] };
}

const root = '/etc/outbox-relay';
const paths = {
  OUTBOX_RELAY_FILE: `${root}/manifest/${manifestKey}`,
  OUTBOX_RELAY_SECRETS_DIR: `${root}/secrets`,
  OUTBOX_RELAY_CONFIG_MAPS_DIR: `${root}/config-maps`,
  OUTBOX_RELAY_TERMINATION_LOG: '/dev/termination-log',
};
const defaultResources = { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } };
const unprivileged = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

/** What the relay's and the migration's pods share. It passes the `restricted` Pod Security level. */
export function buildPodTemplate(resource: OutboxRelay, defaults: PodDefaults, role: PodRole) {
  const pod = resource.spec.pod ?? {};
  const projected = (name: string, source: 'secret' | 'configMap') => {
    const sources = projectReferences(role.reads, source);
    return sources.length === 0 ? [] : [{ name, source: { projected: { sources } } }];
  };
  const mounts = [
    { name: 'manifest', source: { configMap: { name: role.configMap } } },
    ...projected('secrets', 'secret'),
    ...projected('config-maps', 'configMap'),
  ];
  // The commands that are run in a relay's pod may keep a large result in a file.
  const hasTmp = pod.volumeMounts?.some(({ mountPath }) => /^\/tmp\/?$/.test(String(mountPath)));
  const scratch = role.component === 'relay' && !hasTmp ? ['outbox-tmp'] : [];
  const pullSecrets = new Set([...defaults.imagePullSecrets, ...(pod.imagePullSecrets ?? []).map(({ name }) => name)]);

  const variables = { ...paths, OUTBOX_RELAY_INSTALLATION: defaults.installation, ...role.variables };
  const container = {
    ...role.container,
    image: resource.spec.image ?? defaults.image,
    imagePullPolicy: pod.imagePullPolicy ?? defaults.imagePullPolicy,
    env: [
      ...Object.entries(variables).map(([name, value]) => ({ name, value })),
      ...(pod.env ?? []).filter(({ name }) => !Object.hasOwn(variables, String(name))),
    ],
    envFrom: pod.envFrom,
    resources: pod.resources ?? defaultResources,
    securityContext: { ...unprivileged, readOnlyRootFilesystem: true },
    volumeMounts: [
      ...mounts.map(({ name }) => ({ name: `outbox-${name}`, mountPath: `${root}/${name}`, readOnly: true })),
      ...scratch.map((name) => ({ name, mountPath: '/tmp' })),
      ...(pod.volumeMounts ?? []),
    ],
  };

  return {
    metadata: {
      labels: { ...pod.labels, ...labelsOf(resource.metadata.name, role.component) },
      annotations: {
        'kubectl.kubernetes.io/default-container': role.container.name,
        // The autoscaler would otherwise keep the pod's node for the sake of that folder.
        ...(scratch[0] && { 'cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes': scratch[0] }),
        ...pod.annotations,
        [annotations.config]: role.configMap,
      },
    },
    spec: {
      containers: [container],
      initContainers: pod.sidecars?.map((sidecar) => ({
        ...sidecar,
        securityContext: { ...unprivileged, ...(sidecar.securityContext as object | undefined) },
        restartPolicy: 'Always',
      })),
      volumes: [
        ...mounts.map(({ name, source }) => ({ name: `outbox-${name}`, ...source })),
        ...scratch.map((name) => ({ name, emptyDir: {} })),
        ...(pod.volumes ?? []),
      ],
      // No user id: the image has one, and OpenShift assigns its own.
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' }, ...pod.securityContext },
      serviceAccountName: pod.serviceAccountName,
      // The API server fills in this old alias. Unless it is ours too, it brings back a name that was taken away.
      serviceAccount: pod.serviceAccountName,
      // A relay needs no token. A service account that the user names decides for itself, as a sidecar may need one.
      automountServiceAccountToken: pod.serviceAccountName ? undefined : false,
      enableServiceLinks: false,
      imagePullSecrets: pullSecrets.size === 0 ? undefined : [...pullSecrets].map((name) => ({ name })),
      nodeSelector: pod.nodeSelector,
      affinity: pod.affinity,
      tolerations: pod.tolerations,
      priorityClassName: pod.priorityClassName,
    },
  };
}
