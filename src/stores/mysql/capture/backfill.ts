import { hashOf } from '../../../spec/hash.ts';
import { among, now, type Seq, timeOf } from '../sql.ts';
import { blob, type Column } from './cells.ts';
import { into, keptColumns, keptCopy, listOf, mappedCopy } from './copies.ts';
import { mappingOf, refusedByServer, type Values } from './mapping.ts';
import { isAboutJson } from './mend.ts';
import { backfillBase, captureNamesOf, sourceName } from './names.ts';
import { isOutbox, named } from './plan.ts';
import type { Scope } from './reader.ts';
import type { Installed } from './record.ts';
import { stageRows } from './stage.ts';
import type { Work } from './swap.ts';

const batchSize = 1000;
const reportEveryMs = 5000;

/** Deletes what an earlier run has copied by another plan. No claim is made during a backfill, so none has been sent. */
async function discard({ session, names }: Work): Promise<void> {
  const { record } = captureNamesOf(names);
  await session.change(
    `UPDATE ${record} SET staged = NULL, backfill_place = 0, backfilled = 0, backfilled_at = ${now}`,
  );
  for (;;) {
    const rows = await session.query<{ seq: Seq }>(
      `SELECT relay_seq AS seq FROM ${names.table} WHERE relay_seq < 0 ORDER BY relay_seq LIMIT 500`,
    );
    if (rows.length === 0) return;
    await session.change(
      `DELETE FROM ${names.table} WHERE ${among(
        'relay_seq',
        rows.map(({ seq }) => seq),
      )}`,
    );
  }
}

/** Gives the function that copies the staged rows between two places of the queue, and says how many there were. */
function copierOf(
  { session, names, plan }: Work,
  installedAt: number,
): (after: number, upTo: number) => Promise<number> {
  const { record, stage, queue, kept } = captureNamesOf(names);
  const { columns } = plan;
  const cell = ({ name }: Column): string => `r.c${columns.findIndex((column) => column.name === name)}`;
  // This time is before that of every new row, so the finder also takes these first.
  const scope: Scope = { cell, eventId: 'r.id', written: timeOf(installedAt) };
  const mapping = mappingOf(plan, scope);
  const status = isOutbox(columns) && named(columns, 'status');
  const mapped = {
    ...mappedCopy(scope, mapping),
    // On an outbox of ours, the time of the next attempt is then another relay's backoff, and no schedule.
    ...(status && {
      next_attempt_at: `IF(${cell(status)} = 'PENDING', ${mapping.mapped.next_attempt_at}, ${scope.written})`,
    }),
  };
  const unknown = { aggregate_id: scope.eventId, event_type: blob('(unknown)'), occurred_at: scope.written };

  function copyRange(after: number, upTo: number, isRefused: boolean): Promise<number> {
    const from = `FROM ${queue} q STRAIGHT_JOIN ${stage} r ON r.n = q.n WHERE q.place > ${after} AND q.place <= ${upTo}`;
    const insert = (values: Values, condition: string): Promise<number> => {
      const all = { relay_seq: `${backfillBase} + q.place`, ...values };
      return session.change(`${into(names.table, all)} SELECT ${listOf(all)} ${from} AND ${condition}`);
    };
    const fault = isRefused ? blob(refusedByServer) : mapping.fault;
    return session.transaction(async () => {
      const [{ count = 0 } = {}] = await session.query<{ count?: number }>(`SELECT COUNT(*) AS count ${from}`);
      if ((isRefused ? 0 : await insert(mapped, `${fault} IS NULL`)) < count) {
        const isKept = `${fault} IS NOT NULL`;
        await insert(keptCopy(scope, isRefused ? { ...mapping, known: unknown } : mapping, fault, columns), isKept);
        for (const [place, column] of columns.entries()) {
          await session.change(`INSERT INTO ${kept} (${keptColumns})
            SELECT r.id, ${blob(column.name)}, ${place}, 1, ${cell(column)} ${from} AND ${isKept}`);
        }
      }
      await session.change(
        `UPDATE ${record} SET backfill_place = ${upTo}, backfilled = backfilled + ${count}, backfilled_at = ${now}`,
      );
      return count;
    });
  }

  return async function copy(after, upTo): Promise<number> {
    try {
      return await copyRange(after, upTo, false);
    } catch (error) {
      if (!isAboutJson(error)) throw error;
      if (upTo === after + 1) return copyRange(after, upTo, true);
      const middle = Math.floor((after + upTo) / 2);
      return (await copy(after, middle)) + (await copy(middle, upTo));
    }
  };
}

/** Copies the rows that waited when the trigger went in, and then lets the claims begin. It goes on where it was killed. */
export async function backfill(work: Work, installed: Installed): Promise<void> {
  const { session, names, plan, options } = work;
  const { record, queue } = captureNamesOf(names);
  const source = sourceName(names, work.source);
  const staged = hashOf([plan.capture, plan.columns, plan.defaults]);
  const isStaged = installed.staged === staged;
  let [place, done] = isStaged ? [installed.backfillPlace, installed.backfilled] : [0, 0];
  if (!isStaged) await discard(work);
  if (!plan.capture.backfill?.none) {
    if (!isStaged) await stageRows(work, installed.trailed);
    await session.change(`UPDATE ${record} SET staged = '${staged}', backfilled_at = ${now}`);
    const [{ total = 0, last = 0 } = {}] = await session.query<{ total?: number; last?: number }>(
      `SELECT COUNT(*) AS total, IFNULL(MAX(place), 0) AS last FROM ${queue}`,
    );
    options.onProgress?.(`backfilling ${total} rows of ${source}`);
    const copy = copierOf(work, installed.installedAt);
    for (let reportAt = performance.now() + reportEveryMs; place < last; place += batchSize) {
      done += await copy(place, place + batchSize);
      if (performance.now() < reportAt) continue;
      options.onProgress?.(`backfilled ${done} of ${total} rows`);
      reportAt = performance.now() + reportEveryMs;
    }
  }
  await session.change(`UPDATE ${record} SET backfilling = FALSE`);
  options.onProgress?.(`backfilled ${done} rows of ${source}`);
}
