import { type Span, Spool } from './spool.ts';

export type Order<Row> = (one: Row, other: Row) => number;

/** A row may hold an aggregate id of some kilobytes. */
const runRows = 10_000;

/** Sorts in bounded memory. It has read all of `pages` before it gives its first row to `use`. */
export async function withSorted<Row, T>(
  pages: AsyncIterable<readonly Row[]>,
  order: Order<Row>,
  use: (rows: Iterable<Row>, count: number) => T | Promise<T>,
): Promise<T> {
  const spool = new Spool<Row>();
  const runs: Span[] = [];
  let run: Row[] = [];
  function endRun(): void {
    const from = spool.end;
    for (const row of run.sort(order)) spool.add(row);
    runs.push({ from, to: spool.end });
    run = [];
  }
  try {
    for await (const page of pages) {
      for (const row of page) if (run.push(row) === runRows) endRun();
    }
    endRun();
    return await use(merge(spool, runs, order), spool.count);
  } finally {
    spool.close();
  }
}

function* merge<Row>(spool: Spool<Row>, runs: readonly Span[], order: Order<Row>): Generator<Row> {
  if (runs.length === 1) return yield* spool.read(runs[0]);
  const others = merge(spool, runs.slice(runs.length >> 1), order);
  let other = others.next();
  for (const row of merge(spool, runs.slice(0, runs.length >> 1), order)) {
    for (; !other.done && order(other.value, row) < 0; other = others.next()) yield other.value;
    yield row;
  }
  for (; !other.done; other = others.next()) yield other.value;
}

export function* inPages<Row>(rows: Iterable<Row>, size: number): Generator<Row[]> {
  let page: Row[] = [];
  for (const row of rows) {
    if (page.push(row) < size) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}
