import type { Head, Store } from '../../../outbox/store.ts';
import { isQueued } from '../indexed.ts';
import { aggregateKey, type Checked, isDue, orderColumns, rowOf } from './outbox.ts';

const windowStart = "now() - interval '5 seconds'";

/** One value for all heads is much cheaper to send and to parse than a row each. Names are cut to bound it. */
const dueHeads = `coalesce(json_agg(json_build_array(
  aggregate, substr(event_type::text, 1, 1000), substr(logical_destination::text, 1, 1000), overdue
)) FILTER (WHERE due), '[]') AS heads`;

type Packed = [string, string, string | null, boolean][];
type Found = { seen: number; last: string | null; heads: Packed };

function unpack(heads: Packed): Head[] {
  return heads.map(([aggregateId, eventType, logicalDestination, overdue]) => ({
    aggregateId,
    eventType,
    logicalDestination,
    overdue,
  }));
}

/** Finds aggregates whose head is due. It takes no locks, and nothing here decides order. */
export function createHeads(
  { database, names, ordering, indexed }: Checked,
  limit: number,
): Pick<Store, 'scan' | 'oldest' | 'recent'> {
  const order = orderColumns(ordering);
  const { dueAt } = indexed;
  const headColumns = `${aggregateKey} AS aggregate, event_type, logical_destination, ${isDue} AS due,
    (${dueAt} > ${windowStart}) IS NOT TRUE AS overdue`;
  const waiting = (condition: string, rows: number, columns = headColumns): string =>
    `SELECT ${columns} FROM ${names.table} WHERE ${indexed.status} <> 'PUBLISHED' AND ${condition}
     ORDER BY ${aggregateKey}, ${order} LIMIT ${rows}`;
  const page = `SELECT count(*)::int AS seen, max(aggregate) AS last, ${dueHeads} FROM head`;

  // One descent of the index per aggregate, however long its queue is.
  const skipping = (start: string): string => `
    WITH RECURSIVE walk AS (
      (${waiting(start, 1)})
      UNION ALL
      SELECT next.* FROM walk, LATERAL (${waiting(`${aggregateKey} > walk.aggregate`, 1)}) next
    ), head AS (SELECT * FROM walk LIMIT ${limit})
    ${page}`;

  // Where queues are short, reading the index straight through is several times cheaper.
  const reading = (start: string): string => `
    WITH head AS (
      SELECT DISTINCT ON (aggregate) * FROM (${waiting(start, limit, `${headColumns}, ${order}`)}) row
      ORDER BY aggregate, ${order}
    )
    ${page}`;

  const cameDue = (start: string, direction: string, rows: string | number): string => `
    WITH came AS MATERIALIZED (
      SELECT ${headColumns}, ${dueAt} AS at FROM ${names.table}
      WHERE ${isQueued(indexed)} AND ${dueAt} > ${start} AND ${dueAt} <= now()
      ORDER BY ${dueAt} ${direction} LIMIT ${rows}
    )
    SELECT (SELECT count(*)::int FROM came) AS seen, (SELECT to_json(max(at)) FROM came) AS last, ${dueHeads}`;
  const theirHeads = `(SELECT aggregate AS id FROM came GROUP BY 1 ORDER BY min(at)) named,
    LATERAL (${waiting(`${aggregateKey} = named.id`, 1)}) head`;
  const recent = `${cameDue(windowStart, 'DESC', limit)} FROM ${theirHeads}`;
  const oldest = (probe: boolean): string => `${cameDue('$1', 'ASC', '$2')} FROM ${probe ? theirHeads : 'came'}`;

  const find = (text: string, ...values: unknown[]): Promise<Found> =>
    rowOf(database, { text, values, frequent: true });
  let queuesAreShort = false;
  let pagesOnTrust = 0;
  return {
    async scan(after) {
      const read = queuesAreShort;
      const text = (read ? reading : skipping)(`${aggregateKey} ${after === null ? '>=' : '>'} $1`);
      const { seen, last, heads } = await find(text, after ?? '');
      queuesAreShort = seen >= (read ? limit / 4 : limit);
      return { heads: unpack(heads), next: read || seen === limit ? last : null };
    },
    async oldest(after, rows) {
      // The oldest rows are nearly always heads, and to make sure each time would be a tenth of the database's work.
      const probe = pagesOnTrust === 0;
      const { seen, last, heads } = await find(oldest(probe), after ?? '-infinity', rows);
      if (!probe) pagesOnTrust--;
      else if (heads.length > seen / 2) pagesOnTrust = 15;
      return { heads: unpack(heads), next: seen === rows ? last : null };
    },
    async recent() {
      const { seen, heads } = await find(recent);
      return { heads: unpack(heads), partial: seen === limit };
    },
  };
}
