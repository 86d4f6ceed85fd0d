import type { KeyRef } from '../../../outbox/sink.ts';
import { secretRef } from '../../../spec/fields.ts';
import type { Draft } from '../draft.ts';
import type { Connector } from './sources.ts';

/**
 * The Secret behind a value that is one reference to a config provider: Strimzi's, which reads
 * `${alias:namespace/name:key}`, or the one for variables, where the worker fills that variable from a Secret.
 */
export function secretBehind(draft: Draft, { worker, namespace }: Connector, value = ''): KeyRef | undefined {
  const [, alias, path, key = ''] = /^\$\{([-\w.]+):(?:([^:}]*):)?([^:}]+)\}$/.exec(value) ?? [];
  if (alias === undefined) return undefined;
  const provider = worker.settings.raw(`config.providers.${alias}.class`) ?? alias;
  if (!path) return /env/i.test(provider) ? worker.variables.get(key) : undefined;
  const [, itsNamespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  const ref = secretRef.safeParse({ name, key }).data;
  if (!ref || !/^secrets?$|KubernetesSecretConfigProvider$/i.test(provider)) return undefined;
  if (itsNamespace !== undefined && itsNamespace !== namespace) {
    const text = `Secret ${name} is in namespace ${itsNamespace}, and a relay reads only those of its own.`;
    draft.note('metadata', text, { loud: true });
  }
  return ref;
}
