import type { Settings } from '../../../spec/settings.ts';
import type { LonePage, LoneRequest } from '../../common/reads.ts';
import type { Statement } from '../pool.ts';
import { inFlightUnder, type Returned, rowBytes, rowColumnCount, rowColumns, sentBytes, toRow } from './claimed-row.ts';
import { dueRows, dueValues, freeHeads, type Summary, summary, toPage } from './due-rows.ts';
import { claimGuard, type Guard } from './guard.ts';
import { aggregateKey, type Checked } from './outbox.ts';
import { noteClaimed, runClaim } from './read-back.ts';

export type ClaimLone = (request: LoneRequest, sequenceAtLeast: string) => Promise<LonePage>;

/**
 * Reads the due rows, and in passing claims each that is the only unpublished row of its aggregate. Such a row has no
 * order to keep. It must be locked in the very version that the snapshot saw, and one that is not is another relay's.
 * The last row of the result sums up the read, with the heads of all other aggregates.
 */
function statement(outbox: Checked, settings: Settings, guard: Guard): string {
  const { names, indexed, unchanged, triggers } = outbox;
  const sent = sentBytes(settings);
  const alone = `NOT EXISTS (
    SELECT FROM ${names.table}
    WHERE ${aggregateKey} = (listed.aggregate_id::text COLLATE "C") AND ${indexed.status} <> 'PUBLISHED' AND ctid <> listed.ctid)`;
  const columns = [
    `${guard.condition} AND ${unchanged} AND ${outbox.notHeld} AND ${alone} AS lone`,
    "next_attempt_at = 'infinity' AS never_due",
    `${rowBytes(outbox)} AS bytes`,
  ];
  return `
    WITH listed AS (${dueRows(outbox, columns)}),
    due AS MATERIALIZED (
      SELECT *, row_number() OVER page AS place, lone AND sum(${sent}) FILTER (WHERE lone) OVER page - ${sent} < $6 AS wanted
      FROM listed WINDOW page AS (ROWS UNBOUNDED PRECEDING)
    ), locked AS ${triggers.length > 0 ? '' : 'NOT '}MATERIALIZED (
      SELECT * FROM due WHERE CASE WHEN wanted THEN (SELECT ctid FROM ${names.table} WHERE ctid = tid FOR UPDATE SKIP LOCKED) = tid END
    ), taken AS (
      UPDATE ${names.table} event SET ${inFlightUnder('$5', settings)}
      FROM (SELECT place, aggregate, tid, bytes, never_due FROM locked OFFSET 0) claimed
      WHERE event.ctid = claimed.tid ${triggers.length > 0 ? `AND ${noteClaimed(outbox, 'SELECT tid FROM locked')}` : ''}
      RETURNING place::int, aggregate, NULL::json, ${rowColumns(outbox, settings)}
    )
    SELECT * FROM taken
    UNION ALL
    SELECT (SELECT count(*)::int FROM due WHERE lone), NULL, to_json(page), ${Array(rowColumnCount).fill('NULL').join(', ')}
    FROM (${summary(freeHeads(outbox, 'due WHERE NOT wanted'))}) page`;
}

type Taken = Returned<number, string, null>;
type Last = [lone: number, aggregateId: null, summary: Summary];

export function createLoneClaim(outbox: Checked, settings: Settings): ClaimLone {
  const guard = claimGuard(outbox, settings, 7);
  const text = statement(outbox, settings, guard);
  return async ({ from, maxRows, maxBytes }, sequenceAtLeast) => {
    const token = outbox.tokens.next();
    const values = [...dueValues({ from, to: null, maxRows }), token, maxBytes, ...guard.values(sequenceAtLeast)];
    const claim: Statement = { text, values, frequent: true, rowMode: 'array' };
    const returned = await runClaim<Taken | Last>(outbox, claim, token);

    const [lone, , last] = returned.findLast((row) => row[2] !== null) as Last;
    const taken = returned.filter((row): row is Taken => row[2] === null).sort((one, other) => one[0] - other[0]);
    // The driver's objects may have grown old while they waited, and would then keep these alive until a full collection.
    returned.length = 0;
    return { ...toPage(last), lone, claimed: { token, rows: taken.map((row) => toRow(row, row[1])) } };
  };
}
