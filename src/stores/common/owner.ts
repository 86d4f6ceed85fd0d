import type { Log } from '../../outbox/log.ts';
import { type Conflict, isSame, type OwnerRecord, Succession, standingOf, titleOf } from '../../outbox/ownership.ts';
import { Refusal } from '../../spec/errors.ts';
import type { Identity } from '../../spec/identity.ts';
import type { RelaySpec } from '../../spec/schema.ts';
import { settingsOf } from '../../spec/settings.ts';
import { Silences } from './silences.ts';

/** A process that died is remembered for this long. */
export const forgetAfterMs = 600_000;

/** One process's ways to the record of the owner and the lease. */
export interface OwnerTable<State extends OwnerRecord> {
  readonly identity: Identity;
  /** This process. */
  readonly holder: string;
  /** Records that this process runs. With `lease`, it also takes or renews the lease, if the table is its own. */
  announce(durationMs: number, lease: boolean): Promise<State>;
  /** Says whether it did. It does not if another process has changed the owner since `seen` was read. */
  replaceOwner(seen: OwnerRecord, handover: boolean): Promise<boolean>;
  releaseLease(): Promise<void>;
}

/** This process's standing with the table's owner. Each call records it as the owner where that is allowed. */
export interface Ownership<State> {
  /** Throws a Refusal if the table is another resource's when the relay starts. */
  check(): Promise<State>;
  hasStarted(): boolean;
  holdLease(durationMs: number): Promise<State>;
  announce(durationMs: number): Promise<void>;
  /** Why it could not claim at the last call. */
  conflict(): string | undefined;
  silences(): number;
}

export function createOwnership<State extends OwnerRecord>(
  table: OwnerTable<State>,
  spec: RelaySpec,
  log: Log,
): Ownership<State> {
  const { identity, holder } = table;
  const leaseMs = settingsOf(spec).lease;
  const succession = new Succession(identity, leaseMs, performance.now());
  const silences = new Silences();
  let conflict: string | undefined;
  let started = false;

  function note(found: Conflict | undefined): void {
    const message = found && `${found.problem}: ${found.fix}`;
    if (message && message !== conflict) log.warn({ cause: message }, 'claiming nothing: the table has another owner');
    conflict = message;
  }

  async function assert(durationMs: number, lease: boolean): Promise<State> {
    for (;;) {
      const state = await table.announce(durationMs, lease);
      const others = state.relays.filter((relay) => relay.holder !== holder && isSame(identity, relay));
      silences.note(others, state.now);
      const vacant = succession.isVacant(state, performance.now());
      const standing = standingOf(identity, spec.database.takeOverFrom, state);
      if (standing.is === 'owner' || standing.is === 'stranger' || (standing.is === 'successor' && !vacant)) {
        note(standing.is === 'owner' ? undefined : standing.conflict);
        return state;
      }
      const handover = standing.is === 'heir';
      if ((await table.replaceOwner(state, handover)) && handover) {
        log.info({ from: titleOf(state) }, 'took the table over');
      }
    }
  }

  return {
    async check() {
      const state = await assert(leaseMs, false);
      if (!started && state.owner !== identity.owner) {
        await table.releaseLease();
        throw new Refusal(conflict);
      }
      started = true;
      return state;
    },
    hasStarted: () => started,
    holdLease: (durationMs) => assert(durationMs, true),
    async announce(durationMs) {
      await table.announce(durationMs, false);
    },
    conflict: () => conflict,
    silences: () => silences.count,
  };
}
