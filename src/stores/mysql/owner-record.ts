import type { OwnerRecord } from '../../outbox/ownership.ts';
import type { Names } from './names.ts';
import type { Queryable } from './server.ts';
import { microsOf, now } from './sql.ts';

/** The state table's row, as `ownerRecordQuery` gives it. */
export interface StoredOwner extends Pick<OwnerRecord, 'owner' | 'installation' | 'stream' | 'handovers'> {
  readonly relays: string | null;
  readonly holder: string | null;
  readonly until: number | null;
  readonly now: number;
}

export const ownerRecordQuery = ({ state }: Names): string => `
  SELECT owner, installation, stream, handovers, relays, lease_holder AS holder,
    ${microsOf('lease_expires_at')} AS \`until\`, ${microsOf(now)} AS now
  FROM ${state}`;

export function toOwnerRecord({ relays, holder, until, now, ...owner }: StoredOwner): OwnerRecord {
  const lease = holder === null ? null : { holder, until: Number(until) / 1000 };
  return { ...owner, relays: JSON.parse(relays ?? '[]'), lease, now: now / 1000 };
}

export async function readStoredOwner(client: Queryable, names: Names): Promise<StoredOwner> {
  const [stored] = await client.query<StoredOwner>(ownerRecordQuery(names));
  if (!stored) throw new Error(`${names.state} has lost its row. To mend it: outbox-relay migrate`);
  return stored;
}

export const readOwnerRecord = async (client: Queryable, names: Names): Promise<OwnerRecord> =>
  toOwnerRecord(await readStoredOwner(client, names));
