import type { Ownership } from '../../outbox/admin-store.ts';
import { type OwnerRecord, titleOf } from '../../outbox/ownership.ts';

export function ownershipOf(record: OwnerRecord): Ownership {
  const { lease, now } = record;
  return {
    owner: titleOf(record),
    lease: lease && lease.until > now ? { holder: lease.holder, expiresAt: new Date(lease.until).toISOString() } : null,
  };
}
