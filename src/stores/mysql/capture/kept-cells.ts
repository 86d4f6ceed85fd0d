import { isDenied } from '../assumptions/catalog.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../server.ts';
import { literal } from '../sql.ts';
import { blob, type Column, cellIn, hasCell } from './cells.ts';
import { keptColumns } from './copies.ts';
import type { Sight } from './look.ts';
import { captureNamesOf } from './names.ts';
import { named } from './plan.ts';

/** A row of the side table. `short` is its cell, if that is short enough to look a row up by. */
export interface KeptCell {
  readonly name: string;
  readonly place: number | null;
  readonly known: 0 | 1 | 2;
  readonly short: Buffer | null;
}

export interface KeptRow {
  readonly id: string;
  /** The side table. */
  readonly kept: string;
  readonly cells: readonly KeptCell[];
}

export async function readKeptRow(client: Queryable, kept: string, id: string): Promise<KeptRow> {
  const cells = await client.query<KeptCell>(
    `SELECT name, place, known, IF(LENGTH(cell) <= 1000, cell, NULL) AS short FROM ${kept} WHERE event_id = ${blob(id)}`,
  );
  return { id, kept, cells: cells.map((cell) => ({ ...cell, name: `${cell.name}` })) };
}

export const cellSql = ({ id, kept }: KeptRow, name: string): string =>
  `(SELECT cell FROM ${kept} WHERE event_id = ${blob(id)} AND name = ${blob(name)})`;

/**
 * The cell that a column had when the row was kept, under this name or another. A place tells which only if no other
 * column has moved.
 */
export function findCell({ cells }: KeptRow, { columns }: Sight, name: string): KeptCell | undefined {
  const placeOf = (sought: string): number => columns.findIndex((column) => column.name === sought);
  const own = cells.find((cell) => cell.name === name);
  if (own?.known === 1) return own;
  const isInPlace = cells.every((cell) => cell.place === null || [-1, cell.place].includes(placeOf(cell.name)));
  if (own) return isInPlace ? own : { ...own, known: 0 };
  return isInPlace ? cells.find((cell) => cell.place === placeOf(name) && placeOf(cell.name) === -1) : undefined;
}

/**
 * Reads a cell from the application's row, if that is still there. A key may have been used again, so the row must also
 * agree in the `mapped` columns, and without a key in all.
 */
export async function recoverCell(
  client: Queryable,
  row: KeptRow,
  source: { readonly name: string; readonly sight: Sight; readonly mapped: readonly Column[] },
  column: Column,
  mayBeEmpty: boolean,
): Promise<'found' | 'gone' | 'denied'> {
  const { columns, key } = source.sight;
  const known = row.cells.filter((cell) => cell.known === 1 && named(columns, cell.name));
  const hasKey = key.length > 0 && key.every((name) => known.some((cell) => cell.name === name));
  const compared = known.filter(({ name }) => !hasKey || key.includes(name) || named(source.mapped, name));
  if (compared.length === 0) return 'gone';
  const tests = compared.flatMap(({ name, short }) => {
    const other = named(columns, name) as Column;
    const mayBeIndexed = key.includes(name) || other.kind === 'uuid' || /^(\w*int|\w*char)\b/.test(other.type);
    return [
      `${cellIn('r', other)} <=> ${cellSql(row, name)}`,
      ...(short && mayBeIndexed ? [hasCell(other, short)] : []),
    ];
  });
  const cell = cellIn('r', column);
  const from = `FROM ${source.name} r WHERE ${tests.join(' AND ')}`;
  try {
    const found = await client.query<{ size: number | null }>(
      `SELECT DISTINCT SHA2(${cell}, 256) AS print, LENGTH(${cell}) AS size ${from} LIMIT 2`,
    );
    // A column that was dropped and added again is empty, and has not got its value back.
    if (found.length !== 1 || !(mayBeEmpty || found[0]?.size)) return 'gone';
    const stored = await client.change(
      `REPLACE INTO ${row.kept} (${keptColumns}) SELECT ${blob(row.id)}, ${blob(column.name)}, NULL, 1, ${cell} ${from} LIMIT 1`,
    );
    return stored > 0 ? 'found' : 'gone';
  } catch (error) {
    if (isDenied(error)) return 'denied';
    throw error;
  }
}

/** Deletes the cells of kept rows that were skipped, and have since been reaped. */
export async function forgetCells(client: Queryable, names: Names): Promise<void> {
  const { kept } = captureNamesOf(names);
  for (let after = blob(''); ; ) {
    const page = await client.query<{ id: Buffer }>(
      `SELECT DISTINCT event_id AS id FROM ${kept} WHERE event_id > ${after} ORDER BY event_id LIMIT 1000`,
    );
    if (page.length === 0) return;
    const ids = page.map(({ id }) => `${id}`);
    const left = await client.query<{ id: string }>(
      `SELECT event_id AS id FROM ${names.table} WHERE event_id IN (${ids.map(literal)}) AND unmapped IS NOT NULL`,
    );
    const gone = ids.filter((id) => !left.some((row) => row.id === id));
    if (gone.length > 0) await client.change(`DELETE FROM ${kept} WHERE event_id IN (${gone.map(blob)})`);
    after = blob(`${ids.at(-1)}`);
  }
}
