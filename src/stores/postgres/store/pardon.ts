import type { Store } from '../../../outbox/store.ts';
import { type Checked, opaqueStatus } from './outbox.ts';

/** A row that someone has changed since its failure, or keeps locked, is left alone. */
export function createPardon({ database, names, eventIdType, unchanged }: Checked): Store['pardon'] {
  const text = `
    UPDATE ${names.table} SET attempt_count = attempt_count - $3, next_attempt_at = now(), outage_at = now()
    WHERE event_id = (
      SELECT event_id FROM ${names.table}
      WHERE event_id = $1::${eventIdType} AND ${opaqueStatus} = 'FAILED' AND attempt_count = $2 AND ${unchanged}
      FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING true AS pardoned`;
  return async (eventId, attempts, giveBack) => {
    const [rows] = await database.transaction([{ text, values: [eventId, attempts, giveBack] }]);
    return rows?.length === 1;
  };
}
