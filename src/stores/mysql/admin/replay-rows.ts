import type { Members, PlannedSuffix } from './replay-plan.ts';
import { lesser, rowsIn, stretches } from './scan.ts';
import type { Admin } from './session.ts';
import { inPages, withSorted } from './sort.ts';
import { type Span, Spool } from './spool.ts';
import { byPlace, maxListed, type Place, placeColumns } from './sql.ts';

/** A transaction ends with the first aggregate that brings it to so many rows. */
const rowsPerTransaction = 2000;

/** Whole aggregates, in order and in pages. It can be read again, as after a deadlock. */
export type Batch = () => Iterable<readonly Place[]>;

/** Gives `use` every row that these suffixes' aggregates have now, from each one's entry in `starts` on. */
export async function withBatches<T>(
  admin: Admin,
  members: Members,
  suffixes: readonly PlannedSuffix[],
  starts: ReadonlyMap<string, Place>,
  use: (batches: readonly Batch[]) => Promise<T>,
): Promise<T> {
  const spool = new Spool<Place>();
  try {
    const spans = await withSorted(readPlaces(admin, members, suffixes, starts), byPlace, (rows) => cut(rows, spool));
    return await use(spans.map((span) => () => inPages(spool.read(span), maxListed)));
  } finally {
    spool.close();
  }
}

async function* readPlaces(
  admin: Admin,
  members: Members,
  suffixes: readonly PlannedSuffix[],
  starts: ReadonlyMap<string, Place>,
): AsyncIterable<Place[]> {
  function isWanted(row: Place): boolean {
    const start = starts.get(row.key);
    return start !== undefined && byPlace(row, start) >= 0;
  }
  for (const { key, members: span } of suffixes) {
    for (const page of inPages(members.read(span), maxListed)) {
      yield page.map(([at, seq]) => ({ key, at, seq })).filter(isWanted);
    }
  }
  const tailAfter = suffixes.map((each) => BigInt(each.tailAfter)).reduce(lesser);
  for await (const stretch of stretches(admin, tailAfter)) {
    const rows = await admin.session.query<Place>(
      `SELECT ${placeColumns(admin.ordering)} FROM ${rowsIn(admin, stretch)}`,
    );
    yield rows.filter(isWanted);
  }
}

function cut(sorted: Iterable<Place>, spool: Spool<Place>): Span[] {
  const spans: Span[] = [];
  let start = { from: 0, count: 0 };
  let previous: Place | undefined;
  for (const row of sorted) {
    if (row.seq === previous?.seq) continue;
    if (row.key !== previous?.key && spool.count - start.count >= rowsPerTransaction) {
      spans.push({ from: start.from, to: spool.end });
      start = { from: spool.end, count: spool.count };
    }
    spool.add(row);
    previous = row;
  }
  return [...spans, { from: start.from, to: spool.end }];
}
