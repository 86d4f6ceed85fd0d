import { isSame, type OwnerRecord, type Presence } from '../../../outbox/ownership.ts';
import { forgetAfterMs, type OwnerTable } from '../../common/owner.ts';
import { ownerRecordQuery, readStoredOwner, type StoredOwner, toOwnerRecord } from '../owner-record.ts';
import type { Queryable } from '../server.ts';
import { inMs, literal, now } from '../sql.ts';
import { isOwner, type Outbox } from './outbox.ts';

const orNull = (text: string | null): string => (text === null ? 'NULL' : literal(text));

export function ownerTableOf({ database, names, identity, holder }: Outbox): OwnerTable<OwnerRecord> {
  const me = literal(holder);

  /**
   * Puts this process into the list of relays for so long, or takes it out. It starts again if another has changed the
   * list meanwhile. To lock the row instead would let a frozen relay keep the lease from all others.
   */
  async function update(client: Queryable, durationMs: number | null, assignments: string[]): Promise<OwnerRecord> {
    for (;;) {
      const stored = await readStoredOwner(client, names);
      const seen = toOwnerRecord(stored);
      const relays: Presence[] = seen.relays.filter(
        (relay) => relay.holder !== holder && relay.until > seen.now - forgetAfterMs,
      );
      if (durationMs !== null) relays.push({ holder, ...identity, until: seen.now + durationMs });
      const all = [`relays = ${literal(JSON.stringify(relays))}`, ...assignments];
      const [updated, after] = await client.batch([
        { sql: `UPDATE ${names.state} SET ${all} WHERE relays <=> ${orNull(stored.relays)}` },
        { sql: ownerRecordQuery(names) },
      ]);
      if (updated?.matched) return toOwnerRecord(after?.rows[0] as StoredOwner);
    }
  }

  // The second assignment sees the first, which leaves this condition as it was.
  const takes = `${isOwner(identity)} AND (lease_holder = ${me} OR lease_holder IS NULL OR lease_expires_at <= ${now})`;
  const leaseFor = (durationMs: number): string[] => [
    `lease_holder = IF(${takes}, ${me}, lease_holder)`,
    `lease_expires_at = IF(${takes}, ${inMs(durationMs)}, lease_expires_at)`,
  ];

  return {
    identity,
    holder,
    announce: (durationMs, lease) =>
      update(database.within(Math.max(1000, durationMs / 3)), durationMs, lease ? leaseFor(durationMs) : []),
    async replaceOwner(seen, handover) {
      const matched = await database.change(`
        UPDATE ${names.state}
        SET owner = ${literal(identity.owner)}, installation = ${literal(identity.installation)},
          stream = ${literal(identity.stream)}, handovers = handovers + ${Number(handover)}, lease_holder = NULL
        WHERE owner <=> ${orNull(seen.owner)} AND installation <=> ${orNull(seen.installation)}
          AND stream <=> ${orNull(seen.stream)} AND handovers = ${seen.handovers}`);
      return matched === 1;
    },
    async releaseLease() {
      await update(database.within(1000), null, [`lease_holder = IF(lease_holder = ${me}, NULL, lease_holder)`]);
    },
  };
}

export const holdsLease = ({ identity, holder }: Outbox, record: OwnerRecord): boolean =>
  isSame(identity, record) && record.lease?.holder === holder;
