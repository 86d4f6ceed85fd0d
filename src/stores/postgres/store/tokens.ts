import { randomUUID } from 'node:crypto';

/** Claim tokens that start alike, so that a query can tell this process's claims from those of others. */
export interface Tokens {
  readonly prefix: string;
  next(): string;
}

/** They are UUIDs of version 8. The table refuses any other the claim of a row that uses an optional column. */
export function createTokens(seed: string): Tokens {
  const prefix = seed.slice(0, 13);
  return { prefix, next: () => `${prefix}-8${randomUUID().slice(15)}` };
}

export function isOwnToken({ prefix }: Tokens): string {
  return `claim_token BETWEEN '${prefix}-0000-0000-000000000000' AND '${prefix}-ffff-ffff-ffffffffffff'`;
}
