import type { Log } from '../../../outbox/log.ts';
import { type Conflict, type OwnerRecord, Succession, standingOf, titleOf } from '../../../outbox/ownership.ts';
import { Refusal } from '../../../spec/errors.ts';
import type { RelaySpec } from '../../../spec/schema.ts';
import { settingsOf } from '../../../spec/settings.ts';
import { announce, type LeaseState, releaseLease } from './lease.ts';
import type { Outbox } from './outbox.ts';

/** This process's standing with the table's owner. Each call records it as the owner where that is allowed. */
export interface Ownership {
  /** Throws a Refusal if the table is another resource's when the relay starts. */
  check(): Promise<LeaseState>;
  hasStarted(): boolean;
  holdLease(durationMs: number): Promise<LeaseState>;
  /** Why it could not claim at the last call. */
  conflict(): string | undefined;
}

export function createOwnership(outbox: Outbox, spec: RelaySpec, log: Log): Ownership {
  const { identity } = outbox;
  const leaseMs = settingsOf(spec).lease;
  const succession = new Succession(identity, leaseMs, performance.now());
  let conflict: string | undefined;
  let started = false;

  function note(found: Conflict | undefined): void {
    const message = found && `${found.problem}: ${found.fix}`;
    if (message && message !== conflict) log.warn({ cause: message }, 'claiming nothing: the table has another owner');
    conflict = message;
  }

  async function assert(durationMs: number, lease: boolean): Promise<LeaseState> {
    for (;;) {
      const state = await announce(outbox, durationMs, { lease });
      const vacant = succession.isVacant(state, performance.now());
      const standing = standingOf(identity, spec.database.takeOverFrom, state);
      if (standing.is === 'owner' || standing.is === 'stranger' || (standing.is === 'successor' && !vacant)) {
        note(standing.is === 'owner' ? undefined : standing.conflict);
        return state;
      }
      const handover = standing.is === 'heir';
      if ((await replaceOwner(outbox, state, handover)) && handover) {
        log.info({ from: titleOf(state) }, 'took the table over');
      }
    }
  }

  return {
    async check() {
      const state = await assert(leaseMs, false);
      if (!started && state.owner !== identity.owner) {
        await releaseLease(outbox);
        throw new Refusal(conflict);
      }
      started = true;
      return state;
    },
    hasStarted: () => started,
    holdLease: (durationMs) => assert(durationMs, true),
    conflict: () => conflict,
  };
}

/** Does nothing if another process has changed the owner since `seen` was read. */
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
