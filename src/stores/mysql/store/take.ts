import type { ClaimedRun, Row } from '../../../outbox/store.ts';
import { lockName } from '../names.ts';
import type { Result, Statement, Transaction } from '../server.ts';
import { among, microsOf, now, type Seq } from '../sql.ts';
import {
  clamped,
  inFlightUnder,
  type Micros,
  routedBy,
  rowCutShort,
  type Selected,
  textColumns,
  toRouting,
  toRow,
  wholeRow,
} from './claimed-row.ts';
import type { InFlight } from './in-flight.ts';
import { byKey, guardOf, isDue, type Outbox, ofFirst, pastDeadlocks, updateOf } from './outbox.ts';
import { lockingOf } from './row-locks.ts';
import { isPast } from './tokens.ts';
import { buryUnsendable } from './unsendable.ts';

export interface Queued {
  readonly seq: Seq;
  readonly bytes: number;
}

/** What a read without locks has chosen of one aggregate. Any of it may have changed since. */
export interface Choice {
  readonly aggregateId: string;
  /** In order, from the head. */
  readonly rows: readonly Queued[];
  /** The row behind them, if it is due. */
  readonly next?: Queued | undefined;
}

export const asArrays = (sql: string): Statement => ({ sql, asArrays: true });

/** Whether this process may claim, up to which row, and the database's time. */
export type Permit = [mayClaim: number | null, heldFrom: Seq | null, now: number];

export const permitOf = (outbox: Outbox): Statement =>
  asArrays(`SELECT ${guardOf(outbox)} AS may, ${outbox.heldFrom} AS held, ${microsOf(now)} AS now`);

export const permits = ([mayClaim, heldFrom]: Permit, seq: Seq): boolean =>
  mayClaim === 1 && (heldFrom === null || BigInt(seq) < BigInt(heldFrom));

const nothing: ClaimedRun = { rows: [], next: null };

/**
 * The transaction on which order rests. It locks the chosen rows that are still due, and only then looks at their
 * aggregates again. A run ends at its first row that is not held, and is dropped if a row that was not chosen is now
 * ahead of its end, as after a replay or a late commit. It gives a run for each choice.
 */
export async function take(
  outbox: Outbox,
  inFlight: InFlight,
  token: string,
  choices: readonly Choice[],
  behind: readonly string[],
): Promise<ClaimedRun[]> {
  if (choices.every(({ rows }) => rows.length === 0)) return choices.map(() => nothing);
  const { database, names, settings } = outbox;
  const turn = (await database.flavour()).skipLocked ? {} : { lock: lockName(names, 'claim') };

  async function work(transaction: Transaction): Promise<ClaimedRun[]> {
    const { held, unbroken, permit } = await lockAndLook(transaction, outbox, choices, behind);
    const seqs = new Map<string, Seq>();
    const followers = new Map<Seq, { next: ClaimedRun['next'] }>();
    const runs = choices.map(({ aggregateId, rows: chosen, next }) => {
      if (!unbroken.has(chosen.at(-1)?.seq)) return nothing;
      const cut = chosen.findIndex(({ seq }) => !held.has(seq) || !permits(permit, seq));
      const rows = (cut < 0 ? chosen : chosen.slice(0, cut)).map(({ seq }): Row => {
        const row = toRow(held.get(seq) as Selected, aggregateId, permit[2]);
        seqs.set(row.eventId, seq);
        return row;
      });
      const run = { rows, next: null };
      const follower = chosen[cut] ?? next;
      if (follower && rows.length > 0) followers.set(follower.seq, run);
      return run;
    });
    if (seqs.size === 0) return runs;

    // The guard is looked at again, in case this process has stood still since.
    const statements = [{ sql: updateOf(names, [...seqs.values()], inFlightUnder(token, settings), guardOf(outbox)) }];
    if (followers.size > 0) statements.push(followersOf(outbox, [...followers.keys()]));
    const [updated, followed] = await transaction.finish(statements);
    if (updated?.matched !== seqs.size) return choices.map(() => nothing);
    for (const values of (followed?.rows ?? []) as [Seq, Micros][]) {
      const run = followers.get(values[0]);
      if (run) run.next = { ...toRouting(values), since: clamped(values[1], permit[2]) };
    }
    inFlight.remember(token, seqs);
    return runs;
  }
  return pastDeadlocks(() => database.transaction(work, turn));
}

const followersOf = ({ names }: Outbox, seqs: readonly Seq[]): Statement =>
  asArrays(`SELECT relay_seq, ${microsOf('inserted_at')}, ${routedBy('e')} FROM ${byKey(names)}
    WHERE ${among('relay_seq', seqs)}`);

interface Look {
  readonly held: ReadonlyMap<Seq, Selected>;
  /** Each run's last row, unless one that was not chosen has come before it. */
  readonly unbroken: ReadonlySet<Seq | undefined>;
  readonly permit: Permit;
}

async function lockAndLook(
  transaction: Transaction,
  outbox: Outbox,
  choices: readonly Choice[],
  behind: readonly string[],
): Promise<Look> {
  const { maxEventBytes } = outbox.settings;
  const [fitting, large] = [[], []] as [Seq[], Seq[]];
  for (const { rows } of choices)
    for (const { seq, bytes } of rows) (bytes > maxEventBytes ? large : fitting).push(seq);
  const locking = await lockingOf(transaction, outbox, fitting.concat(large));
  const locks = [locking(wholeRow, `${isDue()} AND relay_bytes <= ${maxEventBytes}`, fitting)];
  if (large.length > 0) locks.push(locking(rowCutShort, `${isDue()} AND relay_bytes > ${maxEventBytes}`, large));

  const results = await transaction.batch([
    ...locks.map(asArrays),
    // In this order, a row that a capture mends meanwhile either still holds the claim back, or is seen in its aggregate.
    permitOf(outbox),
    unbrokenOf(outbox, choices, behind),
  ]);
  const [permit, unbroken] = results.splice(-2) as [Result, Result];
  const held = new Map<Seq, Selected>();
  for (const { rows } of results) {
    for (const values of rows as Selected[]) held.set(values[0], values);
    // The driver's objects may have grown old while they waited, and would then keep these alive until a full collection.
    rows.length = 0;
  }
  const whole = [...held.values()].filter((values) => values[1] <= maxEventBytes);
  for (const seq of await buryUnsendable(transaction, outbox, whole, textColumns)) held.delete(seq);
  return { held, unbroken: new Set(unbroken.rows.flat() as Seq[]), permit: permit.rows[0] as Permit };
}

/** Past the caller's own claims and the rest of a run, the aggregate's first row must be the run's last. */
function unbrokenOf(outbox: Outbox, choices: readonly Choice[], behind: readonly string[]): Statement {
  const [lasts, others] = [[], []] as [Seq[], Seq[]];
  for (const { rows } of choices) for (const row of rows) (row === rows.at(-1) ? lasts : others).push(row.seq);
  // The sum keeps the optimizer from making a range of each number.
  const seq = 's.relay_seq + 0';
  const isOther = `(${seq} = e.relay_seq OR ${isPast('s', behind)} AND NOT ${among(seq, others)})`;
  return asArrays(`SELECT relay_seq FROM ${byKey(outbox.names)}
    WHERE ${among('relay_seq', lasts)} AND relay_seq + 0 = ${ofFirst(outbox, 's.relay_seq', 'e.relay_aggregate', isOther)}`);
}
