import type { Ownership } from '../../../outbox/admin-store.ts';
import { titleOf } from '../../../outbox/ownership.ts';
import { readOwnerRecord } from '../owner-record.ts';
import type { Admin } from './session.ts';

export async function readOwnership({ session, names }: Admin): Promise<Ownership> {
  const record = await readOwnerRecord(session, names);
  const { lease, now } = record;
  return {
    owner: titleOf(record),
    lease: lease && lease.until > now ? { holder: lease.holder, expiresAt: new Date(lease.until).toISOString() } : null,
  };
}
