import { bytes, chunksOf } from '../sql.ts';
import { readByKey } from './events.ts';
import type { Admin } from './session.ts';
import { maxListedIds } from './sql.ts';

/** Enough to show that an id names several events, and to choose among a few. */
const maxKeys = 6;

export async function findKeys(admin: Admin, ids: readonly string[]): Promise<Map<string, string[]>> {
  const { session, names } = admin;
  const found = new Map<string, string[]>();
  const left = new Set(ids);
  for (const { eventId } of await readByKey(admin, ids, 'e.event_id AS eventId')) left.delete(eventId);
  // No index has these ids, since every writer would pay for it. So the retained rows are read only as a last resort.
  for (const among of ['e.relay_stage < 2', "e.status = 'PUBLISHED'"]) {
    for (const page of chunksOf([...left], maxListedIds)) {
      // Any number of events may share an id, so a full result is followed by a search for the ids that it left short.
      for (let sought = page; sought.length > 0; ) {
        const limit = sought.length * maxKeys;
        const rows = await session.query<{ id: string; eventId: string }>(
          `SELECT e.captured_id AS id, e.event_id AS eventId FROM ${names.table} e
           WHERE ${among} AND CAST(e.captured_id AS BINARY) IN (${sought.map(bytes)}) ORDER BY e.relay_seq LIMIT ${limit}`,
        );
        for (const id of sought) {
          const keys = rows.filter((row) => row.id === id).map(({ eventId }) => eventId);
          if (keys.length === 0) continue;
          found.set(id, keys.slice(0, maxKeys));
          left.delete(id);
        }
        sought = rows.length < limit ? [] : sought.filter((id) => found.get(id)?.length !== maxKeys);
      }
    }
  }
  return found;
}
