import type { OwnerRecord } from '../../outbox/ownership.ts';
import type { Names } from './names.ts';
import type { Queryable } from './queryable.ts';

export const epochMs = (time: string): string => `date_part('epoch', ${time}) * 1000`;

/** The select list that makes an OwnerRecord of the state table's row. */
export const ownerRecordColumns = `owner, installation, stream, handovers, relays,
  CASE WHEN lease_holder IS NOT NULL
    THEN json_build_object('holder', lease_holder, 'until', coalesce(${epochMs('lease_expires_at')}, 0)) END AS lease,
  ${epochMs('clock_timestamp()')} AS now`;

export async function readOwnerRecord(client: Queryable, names: Names): Promise<OwnerRecord> {
  return (await client.query(`SELECT ${ownerRecordColumns} FROM ${names.state}`)).rows[0] as OwnerRecord;
}
