import { hashOf } from '../../../spec/hash.ts';
import type { Tried } from '../../common/capture.ts';
import { errorNumber } from '../errors.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../server.ts';
import { among, chunksOf, literal, microsOf, now, type Seq, timeOf } from '../sql.ts';
import { blob, type Column, holdsBytes, isUtf8 } from './cells.ts';
import { conditionFault } from './conditions.ts';
import { keptRows } from './held.ts';
import { cellSql, findCell, type KeptRow, readKeptRow, recoverCell } from './kept-cells.ts';
import { look, type Sight } from './look.ts';
import { columnsRead, mappingOf, refusedByServer } from './mapping.ts';
import { captureNamesOf, sourceName, unknownAggregate } from './names.ts';
import { isVital, named, type Plan, usesOf } from './plan.ts';
import { json, readInstalled } from './record.ts';

const batchSize = 2000;
const rowsPerTransaction = 50;

/** A pool gives the work a connection, and a session is its own. */
interface Transacting {
  transaction<T>(work: (transaction?: Queryable) => Promise<T>): Promise<T>;
}

/** The server raises an error for JSON that is nested too deeply, even when it is only asked whether that is valid. */
export const isAboutJson = (error: unknown): boolean => [3140, 3141, 3146, 3157].includes(errorNumber(error) ?? 0);

interface Setting {
  readonly client: Queryable;
  readonly names: Names;
  readonly plan: Plan;
  readonly sight: Sight;
  readonly source: string;
  /** A hash of the plan and the table, with which a row that stays DEAD is marked. */
  readonly attempt: string;
}

interface Kept {
  readonly id: string;
  readonly seq: Seq;
  readonly written: number;
}

/**
 * Maps anew, oldest first, the kept rows: all, or those that have not been tried with this mapping and the table as it
 * is now. Each keeps its key and its place.
 */
export async function* mendKeptRows(
  client: Queryable & Transacting,
  names: Names,
  which: 'all' | 'untried',
): AsyncGenerator<Tried[]> {
  const installed = await readInstalled(client, names);
  if (!installed?.plan) return;
  const { plan } = installed;
  const [any] = await client.query(`SELECT 1 FROM ${keptRows(names)} LIMIT 1`);
  if (any) {
    const sight = await look(client, names);
    const attempt = hashOf([plan, sight.columns]);
    const setting = { client, names, plan, sight, attempt, source: sourceName(names, installed.source) };
    const [last] = await client.query<{ seq: Seq }>(`SELECT MAX(relay_seq) AS seq FROM ${keptRows(names)}`);
    for (let after = ''; ; ) {
      // New rows may be kept all the time, so this ends at the last that there was.
      const rows = await client.query<Kept>(
        `SELECT event_id AS id, relay_seq AS seq, ${microsOf('inserted_at')} AS written FROM ${keptRows(names)}
         ${which === 'all' ? '' : `AND unmapped <> '${attempt}'`} ${after} AND relay_seq <= ${last?.seq}
         ORDER BY relay_seq LIMIT ${batchSize}`,
      );
      for (const some of chunksOf(rows, rowsPerTransaction)) {
        yield await client.transaction((transaction = client) => mendRows({ ...setting, client: transaction }, some));
      }
      if (rows.length < batchSize) break;
      after = `AND relay_seq > ${rows.at(-1)?.seq}`;
    }
  }
  // While a migration is changing the trigger, rows may yet be kept that the next plan would map.
  if (installed.mending && !installed.watched.next) {
    await client.change(
      `UPDATE ${captureNamesOf(names).record} SET mending = FALSE
       WHERE CAST(watched AS BINARY) = ${blob(installed.watchedText)} AND plan = ${json(plan)}`,
    );
  }
}

/** A migration and a relay may mend at once. The second finds that the rows are no longer kept, and their cells gone. */
async function mendRows(setting: Setting, rows: readonly Kept[]): Promise<Tried[]> {
  const seqs = rows.map(({ seq }) => seq);
  const locked = await setting.client.query<{ id: string }>(
    `SELECT event_id AS id FROM ${setting.names.table} FORCE INDEX (PRIMARY)
     WHERE ${among('relay_seq', seqs)} AND status = 'DEAD' AND unmapped IS NOT NULL FOR UPDATE`,
  );
  const tried: Tried[] = [];
  for (const row of rows) {
    if (locked.some(({ id }) => id === row.id)) tried.push({ id: row.id, cause: await mendRow(setting, row) });
  }
  return tried;
}

/** SQL for the cell that a column of the plan had in a kept row, or undefined if that cannot be known. */
async function resolve({ client, plan, sight, source }: Setting, row: KeptRow, { name, kind }: Column) {
  const present = named(sight.columns, name);
  if (!present || holdsBytes(present.kind) !== holdsBytes(kind)) return undefined;
  const uses = usesOf(plan).filter(({ column }) => column === name);
  if (
    conditionFault(
      plan.capture.where?.filter(({ column }) => column === name),
      sight.columns,
    )
  )
    return undefined;
  const cell = findCell(row, sight, name);
  if (cell?.known) return cellSql(row, cell.name);
  const vital = uses.some(isVital);
  const found = await recoverCell(client, row, { name: source, sight, mapped: columnsRead(plan) }, present, !vital);
  if (found === 'found') return cellSql(row, name);
  // Only a column that the row never had can be NULL without harm.
  return found === 'gone' && !cell && !vital ? 'NULL' : undefined;
}

/** Gives the cause if the row stays DEAD. */
async function mendRow(setting: Setting, { id, seq, written }: Kept): Promise<string | null> {
  const { client, names, plan, attempt } = setting;
  const { kept } = captureNamesOf(names);
  const row = await readKeptRow(client, kept, id);
  const columns = columnsRead(plan);
  const cells: (string | undefined)[] = [];
  for (const column of columns) cells.push(await resolve(setting, row, column));
  const at = (column: Column): number => columns.findIndex(({ name }) => name === column.name);
  const cell = (column: Column): string => `r.c${at(column)}`;
  // The column may have held bytes when the row was kept, which the update would cut short.
  const fits = (column: Column): string => (holdsBytes(column.kind) ? 'TRUE' : `(${isUtf8(cell(column))})`);
  const { wanted, fault, mapped, known, origin } = mappingOf(plan, {
    cell,
    readable: (column) => (cells[at(column)] === undefined ? 'FALSE' : fits(column)),
    eventId: blob(id),
    written: timeOf(written),
  });
  const none = 'CONVERT(NULL USING binary)';
  const r = `(SELECT ${cells.map((cell, index) => `${cell && cell !== 'NULL' ? cell : none} AS c${index}`).join(', ')} LIMIT 1) r`;
  const isKept = `relay_seq = ${seq} AND status = 'DEAD' AND unmapped IS NOT NULL`;
  const [found] = await client
    .query<{ wanted: number; fault: Buffer | null; aggregate: Buffer | null }>(
      `SELECT ${wanted} AS wanted, ${fault} AS fault, ${known.aggregate_id} AS aggregate FROM ${r}`,
    )
    .catch((error) => {
      if (!isAboutJson(error)) throw error;
      return [{ wanted: 1, fault: refusedByServer, aggregate: null }];
    });

  if (found?.wanted && found.fault) {
    const aggregate = `${found.aggregate ?? unknownAggregate}`;
    // An aggregate that was known stays blocked.
    const next =
      aggregate === unknownAggregate
        ? 'aggregate_id'
        : `IF(${aggregate === id} AND relay_aggregate <> ${blob(unknownAggregate)}, aggregate_id, ${blob(aggregate)})`;
    await client.change(
      `UPDATE ${names.table} SET last_error = ${literal(`${found.fault}`)}, unmapped = '${attempt}', aggregate_id = ${next} WHERE ${isKept}`,
    );
    return `${found.fault}`;
  }
  if (!found?.wanted) {
    // A copy that was deleted unsent would be reported as a lost event.
    await client.change(
      `UPDATE ${names.table} SET status = 'PUBLISHED', skipped_at = ${now}, skipped_by = 'the capture',
         skip_reason = 'the row does not meet capture.where' WHERE ${isKept}`,
    );
    return null;
  }
  const values = {
    ...mapped,
    ...origin,
    ...(origin.source_key && { cleanup_at: now }),
    next_attempt_at: `GREATEST(${mapped.next_attempt_at}, ${now})`,
    ...{ status: "'PENDING'", last_error: 'NULL', unmapped: 'NULL' },
  };
  const assignments = Object.entries(values).map(([name, value]) => `e.${name} = ${value}`);
  // The session is strict, and would fail on a warning from a branch whose value is not used.
  await client.change(`UPDATE IGNORE ${names.table} e, ${r} SET ${assignments.join(', ')} WHERE ${isKept}`);
  const [left] = await client.query(`SELECT 1 FROM ${names.table} WHERE relay_seq = ${seq} AND unmapped IS NOT NULL`);
  if (!left) await client.change(`DELETE FROM ${kept} WHERE event_id = ${blob(id)}`);
  return null;
}
