import type { Note } from '../outbox/check.ts';
import { fail, faultsOr, warn } from '../outbox/notes.ts';
import { isSame, type OwnerRecord, runsUntil, standingOf, titleOf } from '../outbox/ownership.ts';
import { identityOf } from '../spec/identity.ts';
import type { OutboxRelay } from '../spec/schema.ts';

/** Whether a relay of this manifest may claim, whether one runs, and whether any is kept out. */
export function judgeOwnership(record: OwnerRecord, resource: OutboxRelay, installation: string | undefined): Note[] {
  const { suspend, database } = resource.spec;
  const lease = record.lease && record.lease.until > record.now ? record.lease : undefined;
  const keptOut = record.relays.filter((relay) => relay.until > record.now && !isSame(relay, record));
  const given = identityOf(resource, installation);
  const isKeptOut = keptOut.some((relay) => isSame(relay, given));
  // From a laptop the installation is not known, and the owner's is the one that is meant.
  const me = isKeptOut ? given : identityOf(resource, installation ?? record.installation ?? undefined);
  const standing = standingOf(me, database.takeOverFrom, record);
  const waits = standing.is === 'successor' && (isKeptOut || runsUntil(record) > record.now);
  const others = new Set(keptOut.filter((relay) => !isSame(relay, me)).map((r) => `${r.owner}@${r.installation}`));

  return faultsOr(
    lease ? `${lease.holder} holds the lease, for ${titleOf(record)}` : 'suspended, and none is running',
    [
      standing.is === 'stranger' && fail(`OwnerConflict: ${standing.conflict.problem}`, standing.conflict.fix),
      // A manifest that is only about to be rolled out stops no event.
      waits && (isKeptOut ? fail : warn)(`OwnerConflict: ${standing.conflict.problem}`, standing.conflict.fix),
      ...[...others].map((other) =>
        warn(
          `OwnerConflict: a relay of ${other} claims nothing, since it differs from the owner, ${titleOf(record)}`,
          'nothing, if it is meant to stand by; otherwise stop it, or read its status for how to hand over',
        ),
      ),
      !lease &&
        !suspend &&
        warn(
          'no relay holds the lease, so none is running',
          'start one, or read why it stopped in its log or the status of its resource',
        ),
    ],
  );
}
