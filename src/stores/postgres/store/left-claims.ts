import type { Process } from '../../common/process.ts';
import { type Checked, opaqueStatus } from './outbox.ts';
import { isOwnToken } from './tokens.ts';

/** Such rows are sent again, whatever became of them on the former server. This only spares them the wait of an orphan. */
export async function handBackLeftClaims(self: Process, outbox: Checked, timeoutMs: number): Promise<void> {
  if (!self.mayHaveLeftClaims) return;
  const { database, names, indexed } = outbox;
  const text = `
    UPDATE ${names.table} SET status = 'PENDING', claim_token = NULL, next_attempt_at = least(inserted_at, now())
    WHERE ${indexed.status} <> 'PUBLISHED' AND ${opaqueStatus} = 'IN_FLIGHT' AND ${isOwnToken(outbox.tokens)}`;
  // Once only, and whether it works or not: a later try could take rows that this process has claimed here.
  self.mayHaveLeftClaims = false;
  await database.transaction([{ text: "SET LOCAL lock_timeout = '1s'" }, { text }], timeoutMs);
}
