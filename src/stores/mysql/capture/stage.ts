import { runStep } from '../migrate/steps.ts';
import { bytes, quote } from '../sql.ts';
import { type Column, cellIn, printOf } from './cells.ts';
import { conditionsSql } from './conditions.ts';
import { captureNamesOf, sourceName } from './names.ts';
import { named } from './plan.ts';
import type { Work } from './swap.ts';

// From the moment that the trigger is in, it writes the print of each new row to the trail, and another trigger each
// change of a print. A print is of the primary key, or else of all columns. One statement reads the table and the trail,
// so the rows that were there before are those that the trail does not account for.

export const trailTable = (trail: string): string => `CREATE TABLE IF NOT EXISTS ${trail} (
  n BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, former BINARY(32), print BINARY(32)) ENGINE = InnoDB`;

const pageSize = 500;

/** What the stage's `what` says of a row. */
const [ofTable, inserted, updated] = [0, 1, 2];

/** Rows that `orderBy` leaves equal go by a number that counts inserts, if there is one, and then as they are stored. */
async function orderOf({ session, names, plan, source }: Work): Promise<{ value: string; type: string }[]> {
  const { columns, key, capture } = plan;
  const counters = key.filter((name) => named(columns, name)?.kind === 'integer');
  const collations = await session.query(`SHOW FULL COLUMNS FROM ${sourceName(names, source)}`);
  return [...(capture.backfill?.orderBy ?? []), ...counters].map((name) => {
    const { kind, type } = named(columns, name) as Column;
    const value = `r.${quote(name)}`;
    if (kind === 'enum' || kind === 'bit') return { value: `${value} + 0`, type: 'BIGINT UNSIGNED' };
    const collation = collations.find(({ Field }) => `${Field}` === name)?.Collation;
    const length = Math.min(Number(/char\((\d+)/.exec(type)?.[1] ?? 1024), 1024);
    if (collation) return { value: `LEFT(${value}, ${length})`, type: `VARCHAR(${length}) COLLATE ${collation}` };
    return { value, type: `${type} NULL` };
  });
}

/** Fills the stage with the cells of the rows that waited when the trigger went in, and the queue with their order. */
export async function stageRows(work: Work, trailed: readonly Column[]): Promise<void> {
  const { session, names, plan, options } = work;
  const { stage, queue, trail } = captureNamesOf(names);
  const { columns, capture } = plan;
  const order = await orderOf(work);
  const cell = (column: Column): string => cellIn('r', column);
  const fields = [
    ...columns.map((column, index) => ({ name: `c${index}`, type: 'LONGBLOB', value: cell(column) })),
    ...order.map((each, index) => ({ name: `o${index}`, ...each })),
  ];
  const step = (sql: string): Promise<void> => runStep(session, { title: 'read the rows to backfill', sql }, options);
  await step(`DROP TABLE IF EXISTS ${stage}, ${queue}`);
  await step(
    `CREATE TABLE ${queue} (place BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, n BIGINT NOT NULL) ENGINE = InnoDB`,
  );
  // Only the trail's rows, and those that match one, have a `mark`. An index on every print would be slow to fill.
  await step(`CREATE TABLE ${stage} (
    n BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, what TINYINT NOT NULL, step BIGINT, former BINARY(32), mark BINARY(32),
    print BINARY(32), id CHAR(36) CHARACTER SET ascii, ${fields.map(({ name, type }) => `${name} ${type}`).join(', ')},
    KEY marks (what, mark), KEY steps (what, step)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`);

  const print = trailed.every(({ name }) => named(columns, name)) ? printOf(trailed.map(cell)) : 'NULL';
  const waits = [capture.backfill?.where, capture.where].map((conditions) => conditionsSql(conditions, columns, cell));
  // In READ COMMITTED this locks no row.
  await step(`INSERT INTO ${stage} (what, step, former, mark, print, id, ${fields.map(({ name }) => name).join(', ')})
    SELECT ${ofTable}, NULL, NULL, NULL, ${print}, UUID(), ${fields.map(({ value }) => value).join(', ')}
    FROM ${sourceName(names, work.source)} r WHERE ${waits.join(' AND ')}
    UNION ALL
    SELECT IF(former IS NULL, ${inserted}, ${updated}), n, former, print, NULL, NULL, ${fields.map(() => 'NULL').join(', ')} FROM ${trail}`);
  await followUpdates(work);
  await dropNewRows(work);
  const sorted = order.map((_, index) => `o${index} IS NULL, o${index}, `).join('');
  await step('SET SESSION sort_buffer_size = 4194304');
  await step(
    `INSERT INTO ${queue} (n) SELECT n FROM ${stage} FORCE INDEX (PRIMARY) WHERE what = ${ofTable} ORDER BY ${sorted}n`,
  );
}

/** Gives each new row the print that it had when the table was read. */
async function followUpdates({ session, names }: Work): Promise<void> {
  const { stage } = captureNamesOf(names);
  for (let after: unknown = 0; ; ) {
    const page = await session.query<{ step: number; former: Buffer; mark: Buffer }>(
      `SELECT step, former, mark FROM ${stage} FORCE INDEX (steps) WHERE what = ${updated} AND step > ${after} ORDER BY step LIMIT ${pageSize}`,
    );
    if (page.length === 0) return;
    const statements = page.map(({ step, former, mark }) => ({
      sql: `UPDATE ${stage} FORCE INDEX (marks) SET mark = ${bytes(mark)}
        WHERE what = ${inserted} AND mark = ${bytes(former)} AND step < ${step} LIMIT 1`,
    }));
    await session.transaction(() => session.batch(statements));
    after = page.at(-1)?.step;
  }
}

/** Of rows that are equal in every column, the last are taken for the new ones. */
async function dropNewRows({ session, names }: Work): Promise<void> {
  const { stage } = captureNamesOf(names);
  const marks = `${stage} FORCE INDEX (marks) WHERE what = ${inserted}`;
  if ((await session.query(`SELECT 1 FROM ${marks} LIMIT 1`)).length === 0) return;
  await session.change(`UPDATE ${stage} s FORCE INDEX (PRIMARY) STRAIGHT_JOIN (SELECT DISTINCT mark AS sought FROM ${marks}) t
    ON t.sought = s.print SET s.mark = s.print WHERE s.what = ${ofTable}`);
  for (let after = "X''"; ; ) {
    const page = await session.query<{ mark: Buffer; count: number }>(
      `SELECT mark, COUNT(*) AS count FROM ${marks} AND mark > ${after} GROUP BY mark ORDER BY mark LIMIT ${pageSize}`,
    );
    if (page.length === 0) return;
    const statements = page.map(({ mark, count }) => ({
      sql: `DELETE FROM ${stage} WHERE what = ${ofTable} AND mark = ${bytes(mark)} ORDER BY n DESC LIMIT ${count}`,
    }));
    await session.transaction(() => session.batch(statements));
    after = bytes(page.at(-1)?.mark as Buffer);
  }
}
