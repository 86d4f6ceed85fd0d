import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { type Checked, opaqueStatus } from './outbox.ts';
import { createTokens, isOwnToken, type Tokens } from './tokens.ts';

/** What a relay process keeps when it moves to another server. */
export interface Process {
  readonly installation: string | undefined;
  /** Its name in the lease, so that it need not wait for its own lease in a copy. */
  readonly holder: string;
  readonly tokens: Tokens;
  /** The table may have rows that it claimed on the former server, and has since let go. */
  mayHaveLeftClaims: boolean;
}

export function createProcess(installation?: string): Process {
  const holder = `${hostname()}/${process.pid}/${randomBytes(4).toString('hex')}`;
  return { installation, holder, tokens: createTokens(), mayHaveLeftClaims: false };
}

/** Such rows are sent again, whatever became of them on the former server. This only spares them the wait of an orphan. */
export async function handBackLeftClaims(self: Process, outbox: Checked, timeoutMs: number): Promise<void> {
  if (!self.mayHaveLeftClaims) return;
  const { database, names, indexed } = outbox;
  const text = `
    UPDATE ${names.table} SET status = 'PENDING', claim_token = NULL, next_attempt_at = least(inserted_at, now())
    WHERE ${indexed.status} <> 'PUBLISHED' AND ${opaqueStatus} = 'IN_FLIGHT' AND ${isOwnToken(self.tokens)}`;
  // Once only, and whether it works or not: a later try could take rows that this process has claimed here.
  self.mayHaveLeftClaims = false;
  await database.transaction([{ text: "SET LOCAL lock_timeout = '1s'" }, { text }], timeoutMs);
}
