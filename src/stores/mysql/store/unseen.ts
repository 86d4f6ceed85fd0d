import type { Reads } from '../../common/reads.ts';
import type { Result } from '../server.ts';
import { microsOf, now, type Seq } from '../sql.ts';
import type { Micros } from './claimed-row.ts';
import { byKey, type Outbox } from './outbox.ts';
import { asArrays } from './take.ts';

const maxRows = 10_000;
/** A rollback leaves a hole that never fills. What is committed into a forgotten one is left to the laps. */
const maxHoles = 1000;
const holeLastsMs = 3_600_000;
/** After a longer pause between two looks, the polls have been reading every due row. */
const pauseMs = 30_000;

/** Numbers that no committed row had. */
interface Hole {
  readonly first: bigint;
  readonly last: bigint;
  readonly seenAt: number;
}

/** What is left of a hole without these numbers, which are in order. */
function without(hole: Hole, seqs: readonly bigint[]): Hole[] {
  const left: Hole[] = [];
  let { first } = hole;
  for (const seq of seqs) {
    if (seq < first || seq > hole.last) continue;
    if (seq > first) left.push({ ...hole, first, last: seq - 1n });
    first = seq + 1n;
  }
  return first <= hole.last ? [...left, { ...hole, first }] : left;
}

/**
 * Finds late commits with no right to see other sessions. An open transaction's rows have drawn their numbers, so each
 * look reads the rows that are new since the last, and those that have appeared in the holes between the numbers.
 */
export function createUnseen({ database, names }: Outbox): Reads['writers'] {
  let holes: Hole[] = [];
  let seenTo = 0n;
  let lookedAt = Number.NEGATIVE_INFINITY;
  const select = `SELECT relay_seq, IF(relay_stage = 0, ${microsOf('relay_at')}, NULL) FROM ${byKey(names)}`;

  return async () => {
    const seenAt = performance.now();
    const [top] = await database.query<{ seq: Seq | null }>(`SELECT MAX(relay_seq) AS seq FROM ${names.table}`);
    const highest = BigInt(top?.seq ?? 0);
    // The numbers are used again after a TRUNCATE, and on MySQL 5.7 those of deleted rows after a restart.
    const mayBeReused = highest < seenTo;
    const recent = highest > maxRows ? highest - BigInt(maxRows) : 0n;
    if (mayBeReused || (seenAt - lookedAt > pauseMs && recent > seenTo)) seenTo = recent;
    if (mayBeReused) holes = holes.filter(({ last }) => last <= recent);
    const ranges = [
      ...holes.map(({ first, last }) => `relay_seq BETWEEN ${first} AND ${last}`),
      `relay_seq > ${seenTo}`,
    ];
    const [time, found] = (await database.batch([
      asArrays(`SELECT ${microsOf(now)}`),
      asArrays(`${select} WHERE ${ranges.join(' OR ')} ORDER BY relay_seq LIMIT ${maxRows}`),
    ])) as [Result, Result];
    const rows = found.rows as [Seq, Micros][];
    const seqs = rows.map(([seq]) => BigInt(seq));
    const late = seqs.filter((seq) => seq <= seenTo);
    const last = seqs.at(-1) ?? seenTo;
    holes = holes.filter((hole) => seenAt - hole.seenAt < holeLastsMs).flatMap((hole) => without(hole, late));
    holes = [...holes, ...without({ first: seenTo + 1n, last, seenAt }, seqs)].slice(-maxHoles);
    if (last > seenTo) seenTo = last;
    lookedAt = seenAt;

    const dueAt = rows.flatMap(([, at]) => (Number(at) > 0 ? [Number(at) / 1000] : []));
    return { ids: [], committedFrom: Math.min(...dueAt), now: (time.rows[0] as [number])[0] / 1000 };
  };
}
