import type { Log } from '../../../outbox/log.ts';
import type { DuePage, DueRequest, Reads } from '../../common/reads.ts';
import { dueAnewStatement } from '../due-anew.ts';
import {
  dueRows,
  dueValues,
  freeHeads,
  headOf,
  type Packed,
  packed,
  routedBy,
  type Summary,
  summary,
  toPage,
  unpack,
} from './due-rows.ts';
import { aggregateKey, type Checked, isDue, microsOf, opaqueStatus, rowOf } from './outbox.ts';
import { pastUnsendable } from './unsendable.ts';

export function createDueRead(outbox: Checked): (request: DueRequest) => Promise<DuePage> {
  const everyRow = `SELECT json_agg(${packed(microsOf('at'))}) AS heads, 0 AS "headsFirst" FROM due`;
  const checked = `WITH due AS MATERIALIZED (${dueRows(outbox, [])}) ${summary(freeHeads(outbox, 'due'))}`;
  const unchecked = `WITH due AS MATERIALIZED (${dueRows(outbox, routedBy(outbox))}) ${summary(everyRow)}`;
  return async (request) => {
    const statement = { text: request.check ? checked : unchecked, values: dueValues(request), frequent: true };
    return toPage(await rowOf<Summary>(outbox.database, statement));
  };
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
  readonly due: Reads['due'];
  readonly claimLone: Reads['claimLone'];
  /** Runs a statement that reads every waiting row, with the time that it needs. */
  readonly readAll: <Row>(text: string, values: unknown[]) => Promise<Row>;
  readonly inFlightTimeout: number;
  readonly log: Log;
}

export function createReads({ table, due, claimLone, readAll, inFlightTimeout, log }: ReadParts): Reads {
  return {
    get listsOrphans() {
      return table().indexed.listsInFlight;
    },
    due: (request) => pastUnsendable(table(), log, () => due(request)),
    // Rows whose text cannot be sent are dealt with by the other statements.
    get canClaimLone() {
      return table().hasDueIndex && table().encoding === 'UTF8';
    },
    claimLone,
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
