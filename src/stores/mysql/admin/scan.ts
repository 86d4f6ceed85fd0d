import { chunksOf, type Seq } from '../sql.ts';
import type { Admin } from './session.ts';
import { maxListed, numbered } from './sql.ts';

/** How many numbers one statement covers. */
const stretchLength = 10_000n;

/** The rows whose number is above `after`, up to and including `through`. */
export interface Stretch {
  readonly after: bigint;
  readonly through: bigint;
}

export const lesser = (one: bigint, other: bigint): bigint => (one < other ? one : other);

export const rowsIn = ({ names }: Admin, { after, through }: Stretch): string =>
  `${names.table} e FORCE INDEX (PRIMARY) WHERE e.relay_seq > ${after} AND e.relay_seq <= ${through}`;

/** Covers the rows above `start` that are there now, in short stretches, so that no snapshot grows old. */
export async function* stretches({ session, names }: Admin, start = -(2n ** 63n)): AsyncIterable<Stretch> {
  async function read(value: string, after: bigint, otherwise: bigint): Promise<bigint> {
    const [row] = await session.query<{ seq: Seq | null }>(
      `SELECT ${value} AS seq FROM ${names.table} WHERE relay_seq > ${after}`,
    );
    return BigInt(row?.seq ?? otherwise);
  }
  const end = await read('MAX(relay_seq)', start, start);
  for (let after = start; after < end; ) {
    const through = lesser((await read('MIN(relay_seq)', after, end)) + stretchLength - 1n, end);
    yield { after, through };
    after = through;
  }
}

/**
 * Learns from which number on rows may appear that a scan did not see: those that are written later, and those that
 * were not committed yet. Only that part of the table need be read again.
 */
export class Tail {
  private firstUncommitted: bigint | undefined;
  private scannedTo = 0n;

  /** The margin is for an insert that has taken its number, and not yet written its row. */
  get after(): bigint {
    return (this.firstUncommitted ?? this.scannedTo) - stretchLength;
  }

  /** Call it for each stretch in turn, before that is read. */
  async look(admin: Admin, stretch: Stretch): Promise<void> {
    const { session, names } = admin;
    this.scannedTo = stretch.through;
    if (this.firstUncommitted !== undefined) return;
    const unpublished = `SELECT e.relay_seq FROM ${rowsIn(admin, stretch)} AND e.relay_stage < 2 ORDER BY 1`;
    const [, written] = await session.batch([
      { sql: 'SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED' },
      { sql: unpublished, asArrays: true },
    ]);
    for (const page of chunksOf((written?.rows ?? []).flat() as Seq[], maxListed)) {
      const [committed] = await session.query(`SELECT COUNT(*) AS events FROM ${numbered(names, page)}`);
      if (committed?.events === page.length) continue;
      this.firstUncommitted = BigInt(page[0] as Seq);
      return;
    }
  }
}
