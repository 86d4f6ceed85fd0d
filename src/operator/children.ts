import { hashOf } from '../spec/hash.ts';
import { apply, claimEdits, hasEdits, remove } from './kube/apply.ts';
import { ignoring } from './kube/client.ts';
import type { Informer } from './kube/informer.ts';
import { controllerOf, isOwnedBy, type Kind, type KubeObject, kinds, pathOf } from './kube/kinds.ts';
import type { Pass } from './pass.ts';

/** A child's name is taken by an object that is not ours. */
export class NameConflict extends Error {
  /** The object belongs to a deleted resource of the same name, and is about to be collected. */
  readonly passing: boolean;

  constructor(kind: Kind, object: KubeObject, resource: KubeObject) {
    const owner = controllerOf(object);
    const passing = owner?.kind === kinds.outboxRelay.kind && owner.name === resource.metadata.name;
    const what = `${kind.kind} "${object.metadata.name}"`;
    super(
      passing
        ? `${what} belongs to an earlier OutboxRelay of this name: waiting for it to be deleted`
        : `${what} exists and does not belong to this OutboxRelay: delete it, or give the OutboxRelay another name`,
    );
    this.passing = passing;
  }
}

export function owned<T extends KubeObject>(pass: Pass, cache: Informer<T>): T[] {
  return cache.of(pass.key).filter((object) => isOwnedBy(object, pass.stored));
}

/** Asks the server, since the caches hold only what carries our label. */
export async function readOwned<T extends KubeObject>(pass: Pass, kind: Kind, desired: KubeObject) {
  const live = await pass.client.request<T>('GET', pathOf(kind, desired.metadata)).catch(ignoring(404));
  if (live && !isOwnedBy(live, pass.stored)) throw new NameConflict(kind, live, pass.stored);
  return live;
}

/**
 * Applies a child, unless neither it nor what we want of it has changed since the last apply. The two are never
 * compared with each other, so a default or an admission webhook's change is not taken for an edit.
 */
export async function ensure<T extends KubeObject>(pass: Pass, cache: Informer<T>, desired: KubeObject): Promise<T> {
  const { kind } = cache;
  const fingerprint = ({ metadata: live }: KubeObject): string => {
    const ours = (field: 'labels' | 'annotations') =>
      Object.keys(desired.metadata[field] ?? {}).map((name) => live[field]?.[name]);
    return hashOf([desired, live.uid, live.generation, ours('labels'), ours('annotations')]);
  };
  const cached = owned(pass, cache).find(({ metadata }) => metadata.name === desired.metadata.name);
  if (cached && pass.memory.applied.get(kind.kind) === fingerprint(cached)) return cached;

  const live = await readOwned<T>(pass, kind, desired);
  if (live) await claimEdits(pass.client, kind, live);
  const metadata = { ...desired.metadata, uid: live?.metadata.uid };
  const applied = await apply<T>(pass.client, kind, { ...desired, metadata });
  cache.remember(applied);
  // An edit that came between the read and the apply has survived it.
  if (hasEdits(applied)) pass.againIn(1000);
  else pass.memory.applied.set(kind.kind, fingerprint(applied));
  return applied;
}

/** Deletes the resource's children of one kind, except those named. */
export async function prune(pass: Pass, cache: Informer<KubeObject>, keep: readonly (string | undefined)[]) {
  for (const child of owned(pass, cache)) {
    if (!keep.includes(child.metadata.name)) await remove(pass.client, cache.kind, child);
  }
}
