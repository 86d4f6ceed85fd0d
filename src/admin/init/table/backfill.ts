import type { ColumnShape, Survey, TableShape, Tally } from '../../../outbox/survey.ts';
import type { Condition } from '../../../spec/capture.ts';
import { type Draft, quoted } from '../draft.ts';
import { columnFor, folded, isSettled } from '../vocabulary.ts';
import type { Wishes } from '../wishes.ts';
import { hasRouterColumns, timeOf } from './mapping.ts';

const path = 'spec.capture.backfill';
const loud = { loud: true };
/** A column with more values than this is no status, and what it holds may not be shown. */
const maxStatuses = 20;

/** What programs write for a time that is not set, where they cannot write NULL. */
const zeroTime = /^(0$|-1$|-?infinity$|0001-|1970-01-01|1969-12-31)/;

/** How a poller tells the rows that it has yet to send, and how many those are now. */
interface Waiting {
  readonly condition: Condition;
  readonly rows: number | undefined;
  readonly why: string;
}

export const rowsText = (rows: number | undefined): string =>
  rows === undefined
    ? 'the rows (which could not be counted)'
    : `the ${rows === 1 ? '1 row' : `${rows.toLocaleString('en-US')} rows`}`;

/** Decides on the rows that are there already. In doubt they are sent: a duplicate does less harm than a loss. */
export async function guessBackfill(draft: Draft, survey: Survey, table: TableShape, wishes: Wishes): Promise<void> {
  if (wishes.backfill === 'none') return draft.set(`${path}.none`, true);
  if (wishes.backfill === 'all') return backfillAll(draft, table);
  const rows = rowsText(await survey.count(table));
  const waiting = await findWaiting(survey, table);
  if (waiting) {
    const share = waiting.rows === undefined ? 'some' : waiting.rows.toLocaleString('en-US');
    const why = `${waiting.why} That sends ${share} of ${rows} there now, and no other (--backfill).`;
    draft.guess(`${path}.where`, [waiting.condition], why, loud);
    if (!('notIn' in waiting.condition)) await noteErrors(draft, survey, table);
    guessOrder(draft, table);
  } else if (table.streamed && hasRouterColumns(table)) {
    const why = `the table's changes are streamed, so Debezium has sent ${rows} there now. ${keepDebezium}`;
    draft.guess(`${path}.none`, true, why, loud);
  } else {
    const why = `nothing marks a row as sent, so all of ${rows} there now are sent. If they went out before, pass --backfill none.`;
    draft.guess(path, undefined, why, loud);
    backfillAll(draft, table);
  }
}

/** Some pollers mark a row as done when they give up on it. */
async function noteErrors(draft: Draft, survey: Survey, table: TableShape): Promise<void> {
  const error = columnFor(table, 'error', ({ nullable }) => nullable);
  if (!error) return;
  const failed = ((await survey.count(table)) ?? 0) - ((await survey.count(table, error.name)) ?? 0);
  const text = `Column ${quoted(error.name)} is set in ${rowsText(failed)}. Any that the poller gave up on must be made to wait again, or it is not sent.`;
  if (failed > 0) draft.note(path, text, loud);
}

export const keepDebezium =
  'They are not sent again: stop the connector, and start the relay, only once it has caught up after migrate, or pass --backfill all.';

export function backfillAll(draft: Draft, table: TableShape | undefined): void {
  draft.set(`${path}.all`, true);
  if (table) guessOrder(draft, table);
}

function guessOrder(draft: Draft, table: TableShape): void {
  const serial = table.columns.find((column) => column.serial);
  const [time, version] = [timeOf(table), columnFor(table, 'version')];
  const counter = table.columns.find(({ name, kind }) => kind === 'integer' && table.primaryKey.join() === name);
  // A time may be when a transaction began. A plain `version` may be that of the row, or of the payload's schema.
  const isSure = version && !version.nullable && /^(aggregate|stream|sequencenumber)/.test(folded(version.name));
  const closest = isSure && columnFor(table, 'aggregateId') ? [version, time] : [time, version ?? counter];
  const columns = serial ? [serial] : closest.filter((column) => column !== undefined);
  if (columns.length === 0) {
    draft.note(path, 'No column tells their order, so they go as they are stored. Set orderBy if one does.', loud);
    return;
  }
  const why = serial
    ? 'the database numbers the rows as they are inserted.'
    : 'no column is a serial, and this comes closest.';
  draft.guess(
    `${path}.orderBy`,
    columns.map(({ name }) => name),
    why,
  );
}

/** The plainest sign comes first. Each names the rows that are done, so that a state nobody foresaw is sent. */
async function findWaiting(survey: Survey, table: TableShape): Promise<Waiting | undefined> {
  const tally = (column: ColumnShape) => survey.tally(table, column.name, maxStatuses + 1);
  const allBut = (column: ColumnShape, done: string[], seen: Tally[] | undefined, why: string): Waiting => ({
    condition: { column: column.name, notIn: done },
    rows: seen?.reduce((sum, { value, rows }) => (value !== null && done.includes(value) ? sum : sum + rows), 0),
    why,
  });

  const [doneFlag, waitingFlag] = [columnFor(table, 'doneFlag'), columnFor(table, 'waitingFlag')];
  const flag = doneFlag ?? waitingFlag;
  const seen = flag && (await tally(flag));
  if (flag?.kind === 'text') {
    const done = (seen ?? []).flatMap(({ value }) => (/^(y|yes|t|true|1) *$/i.test(value ?? '') ? [value ?? ''] : []));
    if (done.length > 0) return allBut(flag, done, seen, 'this flag tells the rows that were sent.');
  } else if (flag && (flag.kind === 'boolean' || (seen ?? []).every(({ value }) => (value ?? '').length < 3))) {
    // A number with long values under such a name is a time.
    const done = String(flag.kind === 'boolean' ? flag === doneFlag : Number(flag === doneFlag));
    return allBut(flag, [done], seen, 'this flag tells the rows that were sent.');
  }

  const doneAt = columnFor(table, 'doneAt', (column) => column.nullable && column.default === undefined);
  const status = columnFor(table, 'status');
  const tallied = status && (await tally(status));
  const statuses = tallied && tallied.length <= maxStatuses ? tallied : undefined;
  if (status) {
    const values = new Set([...status.labels, ...(statuses ?? []).flatMap(({ value }) => value ?? [])]);
    const done = [...values].filter(isSettled);
    // COMPLETED or CANCELLED may be the state of an order, and say nothing of its event.
    const isSure = doneAt ? done.some((value) => /publish|sent|dispatch|relay/i.test(value)) : done.length > 0;
    if (isSure) return allBut(status, done, statuses, 'a row in any other state waits, a failed one too.');
  }
  if (doneAt) {
    const [column, rows] = [doneAt.name, await survey.count(table, doneAt.name)];
    const zero = (await tally(doneAt))?.find(({ value }) => zeroTime.test(value ?? ''));
    if (!zero?.value) return { condition: { column, isNull: true }, rows, why: 'a row without this time waits.' };
    // No one condition takes both NULL and zero.
    if (rows === 0)
      return { condition: { column, in: [zero.value] }, rows: zero.rows, why: 'a row with this time waits.' };
  }
  return status && byFirstState(status, statuses);
}

/** For a status whose values say nothing, such as numbers, or of which none that means "sent" has been seen. */
function byFirstState(status: ColumnShape, seen: Tally[] | undefined): Waiting | undefined {
  const first = typeof status.default === 'object' ? status.default.constant : undefined;
  const values = [...status.labels, ...(seen ?? []).flatMap(({ value }) => value ?? []), ...(first ? [first] : [])];
  const isWord = (value: string): boolean => /^\D{3}/.test(value);
  if (seen && status.kind === 'text' && values.every(isWord) && !values.some(isSettled)) {
    const usual = ['published', 'processed', 'sent', 'done'];
    const isLower = values.length > 0 && values.every((value) => value === value.toLowerCase());
    const notIn = usual.map((word) => (isLower ? word : word.toUpperCase()));
    const rows = seen.reduce((sum, each) => sum + each.rows, 0);
    return { condition: { column: status.name, notIn }, rows, why: 'no row is in a state that is known to mean sent.' };
  }
  if (first === undefined) return undefined;
  const left = seen?.filter(({ value }) => value !== first);
  const others = left?.map(({ value, rows }) => `${value === null ? 'NULL' : quoted(value)} (${rows})`).join(', ');
  return {
    condition: { column: status.name, in: [first] },
    rows: seen && (seen.find(({ value }) => value === first)?.rows ?? 0),
    why: `a row waits while it has the column's default. Add any state that means failed or under way${others ? `, of ${others}` : ''}.`,
  };
}
