import { type Client, fieldManager, ignoring } from './client.ts';
import { type FieldSet, type Kind, type KubeObject, type ManagedFields, pathOf } from './kinds.ts';

/** Server-side apply. A `uid` in the metadata makes it fail on any other object of that name. */
export function apply<T>(client: Client, kind: Kind, object: KubeObject, subresource = ''): Promise<T> {
  return client.request<T>('PATCH', pathOf(kind, object.metadata) + subresource, {
    query: { fieldManager, force: 'true' },
    contentType: 'application/apply-patch+yaml',
    body: { apiVersion: kind.apiVersion, kind: kind.kind, ...object },
  });
}

export function mergePatch<T>(client: Client, kind: Kind, target: KubeObject, patch: object): Promise<T> {
  return client.request<T>('PATCH', pathOf(kind, target.metadata), {
    query: { fieldManager },
    contentType: 'application/merge-patch+json',
    body: patch,
  });
}

/** Deletes this very object with its dependents, and not a later one of the same name. */
export async function remove(client: Client, kind: Kind, { metadata }: KubeObject): Promise<void> {
  if (metadata.deletionTimestamp) return;
  const body = { propagationPolicy: 'Background', preconditions: { uid: metadata.uid } };
  await client.request('DELETE', pathOf(kind, metadata), { body }).catch(ignoring(404, 409));
}

/**
 * An apply removes only fields that its manager owns, so what somebody added to a child's spec would stay. This makes
 * such fields ours, for the next apply to drop. What an admission webhook adds has no manager, and stays.
 */
export async function claimEdits(client: Client, kind: Kind, live: KubeObject): Promise<void> {
  const entries = structuredClone(live.metadata.managedFields ?? []);
  const others = entries.filter((entry) => !isOurs(entry));
  const edits = others.map((entry) => takeSpec(entry.fieldsV1)).filter((edit) => edit !== undefined);
  if (edits.length === 0) return;
  const ours: ManagedFields = {
    manager: fieldManager,
    operation: 'Apply',
    apiVersion: kind.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: edits.reduce(union, entries.find(isOurs)?.fieldsV1 ?? {}),
  };
  const { resourceVersion } = live.metadata;
  await mergePatch(client, kind, live, { metadata: { resourceVersion, managedFields: [ours, ...others] } });
}

/** Whether somebody else has fields in the object's spec that `claimEdits` would take. */
export function hasEdits({ metadata }: KubeObject): boolean {
  return (metadata.managedFields ?? []).some((entry) => !isOurs(entry) && takeSpec(structuredClone(entry.fieldsV1)));
}

const isOurs = (entry: ManagedFields): boolean => entry.manager === fieldManager && entry.operation === 'Apply';

/** Moves the spec's fields out of a set, except pod annotations: `kubectl rollout restart` works through one. */
function takeSpec(fields: FieldSet): FieldSet | undefined {
  const spec = fields['f:spec'];
  if (!spec) return undefined;
  const annotations = spec['f:template']?.['f:metadata']?.['f:annotations'];
  const kept = annotations && { 'f:template': { 'f:metadata': { 'f:annotations': annotations } } };
  if (JSON.stringify(spec) === JSON.stringify(kept)) return undefined;
  delete spec['f:template']?.['f:metadata']?.['f:annotations'];
  if (kept) fields['f:spec'] = kept;
  else delete fields['f:spec'];
  return { 'f:spec': spec };
}

function union(left: FieldSet, right: FieldSet): FieldSet {
  const merged = { ...left };
  for (const [field, set] of Object.entries(right)) merged[field] = union(merged[field] ?? {}, set);
  return merged;
}
