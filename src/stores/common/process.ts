import { randomBytes, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';

/** What a relay process keeps when it moves to another server. */
export interface Process {
  readonly installation: string | undefined;
  /** Its name in the lease, so that it need not wait for its own lease in a copy. */
  readonly holder: string;
  /** A UUID, from which all its claim tokens take their start. */
  readonly tokenSeed: string;
  /** The table may have rows that it claimed on the former server, and has since let go. */
  mayHaveLeftClaims: boolean;
}

export function createProcess(installation?: string): Process {
  const holder = `${hostname()}/${process.pid}/${randomBytes(4).toString('hex')}`;
  return { installation, holder, tokenSeed: randomUUID(), mayHaveLeftClaims: false };
}
