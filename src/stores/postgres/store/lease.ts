import type { OwnerRecord } from '../../../outbox/ownership.ts';
import { forgetAfterMs, type OwnerTable } from '../../common/owner.ts';
import { epochMs, ownerRecordColumns } from '../owner-record.ts';
import { isRecorded } from '../reaped.ts';
import { milliseconds, type Outbox, rowOf } from './outbox.ts';
import { lastValue } from './sequence.ts';

/** The list of relays without the process `$1`. */
const otherRelays = `(
  SELECT coalesce(jsonb_agg(relay), '[]') FROM jsonb_array_elements(relays) relay
  WHERE relay ->> 'holder' <> $1 AND (relay ->> 'until')::float8 > ${epochMs('now()')} - ${forgetAfterMs})`;

export interface LeaseState extends OwnerRecord {
  readonly held: boolean;
  readonly renumbering: boolean;
  readonly sequence: string;
}

export const ownerTableOf = (outbox: Outbox): OwnerTable<LeaseState> => ({
  identity: outbox.identity,
  holder: outbox.holder,
  announce: (durationMs, lease) => announce(outbox, durationMs, lease),
  replaceOwner: (seen, handover) => replaceOwner(outbox, seen, handover),
  releaseLease: () => releaseLease(outbox),
});

function announce(outbox: Outbox, durationMs: number, lease: boolean): Promise<LeaseState> {
  const { database, names, identity, holder } = outbox;
  const until = `now() + ${milliseconds('$2')}`;
  const takes = `$7 AND (owner, installation, stream) = ($3, $4, $5)
    AND (lease_holder = $1 OR lease_holder IS NULL OR lease_expires_at <= now())`;
  const text = `
    UPDATE ${names.state} SET
      relays = ${otherRelays} || jsonb_build_object(
        'holder', $1::text, 'owner', $3::text, 'installation', $4::text, 'stream', $5::text, 'until', ${epochMs(until)}),
      lease_holder = CASE WHEN ${takes} THEN $1 ELSE lease_holder END,
      lease_expires_at = CASE WHEN ${takes} THEN ${until} ELSE lease_expires_at END,
      recorded_lease = CASE WHEN ${takes} THEN ${until} ELSE recorded_lease END,
      unrecorded_until = CASE WHEN ${takes} AND NOT ${isRecorded} THEN now() ELSE unrecorded_until END,
      unrecorded_seq = CASE WHEN ${takes} AND NOT ${isRecorded} THEN ${lastValue('$6')} ELSE unrecorded_seq END
    RETURNING (${takes}) IS TRUE AS held, renumbering, ${lastValue('$6')}::text AS sequence, ${ownerRecordColumns}`;
  const values = [holder, durationMs, identity.owner, identity.installation, identity.stream, names.sequence, lease];
  return rowOf(database, { text, values }, Math.max(1000, durationMs / 3));
}

/** The lease's end stays, as `isRecorded` needs it. */
export async function releaseLease({ database, names, holder }: Outbox): Promise<void> {
  const text = `
    UPDATE ${names.state} SET relays = ${otherRelays}, lease_holder = nullif(lease_holder, $1)`;
  await database.transaction([{ text, values: [holder] }], 1000);
}

async function replaceOwner(outbox: Outbox, seen: OwnerRecord, handover: boolean): Promise<boolean> {
  const { database, names, identity } = outbox;
  const text = `
    UPDATE ${names.state}
    SET owner = $1, installation = $2, stream = $3, handovers = handovers + $4, lease_holder = NULL
    WHERE (owner, installation, stream, handovers) IS NOT DISTINCT FROM ($5, $6, $7, $8)
    RETURNING 1`;
  const values = [
    ...[identity.owner, identity.installation, identity.stream, Number(handover)],
    ...[seen.owner, seen.installation, seen.stream, seen.handovers],
  ];
  const [replaced] = await database.transaction([{ text, values }]);
  return replaced?.length === 1;
}
