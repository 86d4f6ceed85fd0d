import type { Log } from '../../../outbox/log.ts';
import type { Head } from '../../../outbox/store.ts';
import type { DuePage, DueRequest, Reads } from '../../common/reads.ts';
import { dueAnewStatement } from '../due-anew.ts';
import { orderColumns } from '../queryable.ts';
import { aggregateKey, type Checked, isDue, microsOf, opaqueStatus, rowOf, timeOf } from './outbox.ts';
import { isOwnToken } from './tokens.ts';
import { pastUnsendable } from './unsendable.ts';

/** An id before those of all the rows on one page of the table. */
const firstOfPage = (page: number): string => `(${page},0)`;

/** One value for all heads is much cheaper to send and to parse than a row each. Names are cut to bound it. */
const packed = (...times: string[]): string => `json_build_array(
  aggregate, substr(event_type::text, 1, 1000), substr(logical_destination::text, 1, 1000), ${times.join(', ')})`;

type Packed = [
  aggregateId: string,
  eventType: string,
  logicalDestination: string | null,
  since: number,
  until?: number,
  rows?: number,
];

function unpack(heads: Packed[] | null): Head[] {
  return (heads ?? []).map(([aggregateId, eventType, logicalDestination, since, until = since, rows = 1]) => ({
    aggregateId,
    eventType,
    logicalDestination,
    since: since / 1000,
    until: until / 1000,
    rows,
  }));
}

/** The first unpublished row of the aggregate `named.aggregate`, past those that this process has in flight. */
function headOf({ names, ordering, indexed, tokens }: Checked): string {
  return `
    SELECT event_type, logical_destination, ${isDue} AS free, ${indexed.dueAt} AS at FROM ${names.table}
    WHERE ${aggregateKey} = named.aggregate AND ${indexed.status} <> 'PUBLISHED'
      AND (${opaqueStatus} = 'IN_FLIGHT' AND next_attempt_at > now() AND ${isOwnToken(tokens)}) IS NOT TRUE
    ORDER BY ${orderColumns(ordering).join(', ')} LIMIT 1`;
}

/**
 * A B-tree keeps equal keys in the order of their rows' pages, so a time and a page are a place to go on from, however
 * many rows came due at one moment. Without the index the rows are sorted, and must be put in that order.
 */
function dueStatement(outbox: Checked, check: boolean): string {
  const { names, indexed, hasDueIndex } = outbox;
  const { dueAt } = indexed;
  const from = timeOf('$1');
  const found = check
    ? `SELECT json_agg(${packed(microsOf('since'), microsOf('until'), 'rows')} ORDER BY since) AS heads,
         count(*) FILTER (WHERE head.at = since)::int AS "headsFirst"
       FROM (SELECT aggregate, min(at) AS since, max(at) AS until, count(*) AS rows FROM due GROUP BY 1) named,
         LATERAL (${headOf(outbox)}) head
       WHERE free`
    : `SELECT json_agg(${packed(microsOf('at'))}) AS heads, 0 AS "headsFirst" FROM due`;
  return `
    WITH due AS MATERIALIZED (
      SELECT ${aggregateKey} AS aggregate, ${check ? '' : 'event_type, logical_destination, '}${dueAt} AS at, ctid AS tid
      FROM ${names.table}
      WHERE ${indexed.status} IN ('PENDING', 'FAILED') AND ${isDue}
        AND ${dueAt} >= ${from} AND ${dueAt} <= least(${timeOf('$3')}, now()) AND (${dueAt} > ${from} OR (ctid >= $2::tid) IS TRUE)
      ORDER BY ${dueAt}${hasDueIndex ? '' : ', ctid'} LIMIT $4::int
    )
    SELECT heads, "headsFirst", (SELECT count(*)::int FROM due) AS rows, ${microsOf('now()')}::float8 AS now,
      (SELECT json_build_array(${microsOf('at')}, tid) FROM due OFFSET $4::int - 1) AS last
    FROM (${found}) found`;
}

/** Rows dated before 1970 or written in the future, and those that are due at infinity, so that they go DEAD. */
function unlistedStatement(outbox: Checked, orphans: boolean): string {
  const { names, indexed } = outbox;
  const columns = `${aggregateKey} AS aggregate, greatest(least(inserted_at, now()), 'epoch') AS written, next_attempt_at,
    ${isDue} AS due`;
  const misdated = [`< 'epoch'`, '> now()'].map(
    (absurd) => `SELECT ${columns} FROM ${names.table}
      WHERE ${indexed.status} IN ('PENDING', 'FAILED') AND ${indexed.dueAt} ${absurd} AND ${isDue}`,
  );
  const inFlight = `SELECT ${columns} FROM ${names.table}
    WHERE ${indexed.status} <> 'PUBLISHED' AND ${opaqueStatus} = 'IN_FLIGHT'`;
  return `
    WITH seen AS MATERIALIZED (${[...misdated, ...(orphans ? [inFlight] : [])].join(' UNION ALL ')})
    SELECT (
        SELECT json_agg(${packed(microsOf('since'), microsOf('until'), 'rows')}) FROM (
          SELECT * FROM (
            SELECT aggregate, min(written) AS since, max(written) AS until, count(*) AS rows FROM seen WHERE due
            GROUP BY 1 ORDER BY 2
          ) named, LATERAL (${headOf(outbox)}) head
          WHERE free LIMIT $1::int
        ) found
      ) AS heads,
      (SELECT date_part('epoch', min(next_attempt_at) - now()) * 1000 FROM seen WHERE NOT due) AS "expiresInMs"`;
}

/** A subtransaction has an id of its own, and a prepared transaction keeps only its ids, so the oldest names a writer. */
const writersStatement = `
  WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted AND mode IN ('RowExclusiveLock', 'ExclusiveLock'))
  SELECT ${microsOf('now()')}::float8 AS now, ARRAY(
    SELECT DISTINCT ON (virtualtransaction) transactionid::text FROM locks
    WHERE locktype = 'transactionid' AND virtualtransaction IN (
      SELECT virtualtransaction FROM locks
      WHERE relation = $1::text::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
    ORDER BY virtualtransaction, age(transactionid) DESC
  ) AS ids`;

export interface ReadParts {
  /** The table as it was last checked. */
  readonly table: () => Checked;
  /** Runs a statement that reads every waiting row, with the time that it needs. */
  readonly readAll: <Row>(text: string, values: unknown[]) => Promise<Row>;
  readonly inFlightTimeout: number;
  readonly log: Log;
}

export function createReads({ table, readAll, inFlightTimeout, log }: ReadParts): Reads {
  type Page = { heads: Packed[] | null; headsFirst: number; rows: number; now: number; last: [number, string] | null };
  const statements = new WeakMap<Checked, readonly [unchecked: string, checked: string]>();

  async function due({ from, to, maxRows, check }: DueRequest): Promise<DuePage> {
    const outbox = table();
    const texts = statements.get(outbox) ?? [dueStatement(outbox, false), dueStatement(outbox, true)];
    statements.set(outbox, texts);
    const { heads, headsFirst, rows, now, last } = await rowOf<Page>(outbox.database, {
      text: texts[check ? 1 : 0],
      values: [Math.round(from.at * 1000), firstOfPage(from.tie), to === null ? null : Math.round(to * 1000), maxRows],
      frequent: true,
    });
    const place = last && { at: last[0] / 1000, tie: Number.parseInt(last[1].slice(1), 10) };
    return { heads: unpack(heads), headsFirst, rows, now: now / 1000, last: place };
  }

  return {
    get listsOrphans() {
      return table().indexed.listsInFlight;
    },
    due: (request) => pastUnsendable(table(), log, () => due(request)),
    async unlisted({ orphans, maxHeads }) {
      const { heads, expiresInMs } = await pastUnsendable(table(), log, () =>
        readAll<{ heads: Packed[] | null; expiresInMs: number | null }>(unlistedStatement(table(), orphans), [
          maxHeads,
        ]),
      );
      return { heads: unpack(heads), orphanFreeMs: Math.min(expiresInMs ?? inFlightTimeout, inFlightTimeout) };
    },
    async dueAnew(aggregateIds) {
      const { database, names, ordering, indexed } = table();
      await database.transaction([{ text: dueAnewStatement(names, ordering, indexed), values: [aggregateIds] }], 2000);
    },
    async writers() {
      const { database, names } = table();
      const statement = { text: writersStatement, values: [names.table], frequent: true };
      const { ids, now } = await rowOf<{ ids: string[]; now: number }>(database, statement);
      return { ids, now: now / 1000 };
    },
  };
}
