import type { Ownership } from '../../../outbox/admin-store.ts';
import { ownershipOf } from '../../common/ownership.ts';
import { readOwnerRecord } from '../owner-record.ts';
import type { Admin } from './session.ts';

export const readOwnership = async ({ session, names }: Admin): Promise<Ownership> =>
  ownershipOf(await readOwnerRecord(session, names));
