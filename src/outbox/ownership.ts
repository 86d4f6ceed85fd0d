import { type Identity, unnamedInstallation } from '../spec/identity.ts';

/** A process that has announced itself, whether it may claim or not. */
export interface Presence extends Identity {
  readonly holder: string;
  /** Epoch milliseconds by the database's clock. It is taken for gone after that. */
  readonly until: number;
}

/** What the database says of who may relay a table. */
export interface OwnerRecord {
  /** Null until a relay has run. */
  readonly owner: string | null;
  /** Null, like `stream`, until a relay that knows its installation has run. */
  readonly installation: string | null;
  readonly stream: string | null;
  readonly handovers: number;
  readonly relays: readonly Presence[];
  readonly lease: { readonly holder: string; readonly until: number } | null;
  /** Epoch milliseconds by the database's clock. */
  readonly now: number;
}

/** Why a relay may not claim, and what mends that. */
export interface Conflict {
  readonly problem: string;
  readonly fix: string;
}

export type Standing =
  | { readonly is: 'owner' }
  /** It may record itself as the owner at once. */
  | { readonly is: 'first' | 'heir' }
  /** It may do that once the owner's relays have stopped. */
  | { readonly is: 'successor'; readonly conflict: Conflict }
  /** Only `database.takeOverFrom` gives it the table. */
  | { readonly is: 'stranger'; readonly conflict: Conflict };

export const isSame = (one: Identity, other: Pick<OwnerRecord, keyof Identity>): boolean =>
  one.owner === other.owner && one.installation === other.installation && one.stream === other.stream;

/**
 * The owner as `status` prints it and `takeOverFrom` names it. It counts the handovers, so that a name which has been
 * used once never matches again.
 */
export function titleOf({ owner, installation, handovers }: OwnerRecord): string | null {
  return owner && installation ? `${owner}@${installation}${handovers > 0 ? `:${handovers}` : ''}` : owner;
}

export function standingOf(me: Identity, takeOverFrom: string | undefined, record: OwnerRecord): Standing {
  if (record.owner === null) return { is: 'first' };
  if (isSame(me, record)) return { is: 'owner' };
  const title = titleOf(record);
  const atHome = record.installation === null || record.installation === me.installation;
  if (atHome && record.owner === me.owner) {
    const other = record.installation === null ? 'of an earlier release' : 'with other sinks or routing';
    const fix = 'stop every such relay, and this one takes over';
    return { is: 'successor', conflict: { problem: `a relay of ${title} ${other} is running`, fix } };
  }
  // Within one installation the resource's name is enough, but only once, since it could match again.
  const byName = atHome && record.handovers === 0 && takeOverFrom === record.owner;
  if (takeOverFrom === title || byName) return { is: 'heir' };
  const problem = `the table belongs to the OutboxRelay ${title}, not to ${me.owner}@${me.installation}`;
  return { is: 'stranger', conflict: { problem, fix: `to take it over, set database.takeOverFrom: ${title}` } };
}

/** Until when the owner's relays count as running. One of an earlier release shows only by its lease. */
export function runsUntil(record: OwnerRecord): number {
  const { relays, lease } = record;
  const unannounced = lease && !relays.some(({ holder }) => holder === lease.holder) ? lease.until : 0;
  return Math.max(unannounced, ...relays.filter((relay) => isSame(relay, record)).map(({ until }) => until));
}

/** Decides when a successor has waited long enough. It is shown each record that its process reads. */
export class Succession {
  readonly #unnamed: boolean;
  readonly #leaseMs: number;
  #readAt: number;
  #notBefore = 0;

  /** The times `at`, here and below, are by the process's monotonic clock. */
  constructor(me: Identity, leaseMs: number, at: number) {
    this.#unnamed = me.installation === unnamedInstallation;
    this.#leaseMs = leaseMs;
    this.#readAt = at;
  }

  isVacant(record: OwnerRecord, at: number): boolean {
    const until = runsUntil(record);
    // Whatever kept this process from the database may have kept the owner's from it too.
    const wasCutOff = at - this.#readAt > this.#leaseMs / 2;
    this.#readAt = at;
    if (wasCutOff && until > 0) this.#notBefore = Math.max(this.#notBefore, record.now + this.#leaseMs);
    // Without a name, the other may be another installation, which must not lose the table by restarting.
    if (this.#unnamed) this.#notBefore = Math.max(this.#notBefore, until);
    return record.now >= Math.max(until, this.#notBefore);
  }
}
