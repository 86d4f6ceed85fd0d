import { keyOf } from './dead-letters.ts';
import type { Admin } from './session.ts';

/** Enough to show that an id names several events, and to choose among a few. */
const maxKeys = 6;

export async function findKeys(admin: Admin, ids: readonly string[]): Promise<Map<string, string[]>> {
  const { session, names, schema } = admin;
  const found = new Map<string, string[]>();
  if (!schema.optional.ours.includes('captured_id')) return found;
  const { rows: keys } = await session.query(
    `SELECT event_id::text AS key FROM ${names.table} WHERE event_id = ANY ($1::${schema.eventIdType}[])`,
    [ids.map((id) => keyOf(admin, id))],
  );
  const isKey = new Set(keys.map(({ key }) => key));
  // No index has these ids, since every writer would pay for it. So the retained rows are read only as a last resort.
  for (const among of [`${schema.indexed.status} <> 'PUBLISHED'`, "status || '' = 'PUBLISHED'"]) {
    const left = ids.filter((id) => !isKey.has(keyOf(admin, id)) && !found.has(id));
    if (left.length === 0) break;
    const { rows } = await session.query(
      `SELECT captured_id AS id, (array_agg(event_id::text ORDER BY relay_seq))[1:${maxKeys}] AS keys
       FROM ${names.table} WHERE ${among} AND captured_id = ANY ($1::text[]) GROUP BY 1`,
      [left],
    );
    for (const row of rows) found.set(row.id, row.keys);
  }
  return found;
}
