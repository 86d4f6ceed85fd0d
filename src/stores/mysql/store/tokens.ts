import { randomInt } from 'node:crypto';

/** Claim tokens whose upper halves are alike, so that a query can tell this process's claims from those of others. */
export interface Tokens {
  next(): string;
  /** SQL for whether the column holds one of them. */
  isOwn(column: string): string;
}

const lowerHalf = 2 ** 32;

export function createTokens(seed: string): Tokens {
  const upperHalf = BigInt(`0x${seed.slice(0, 8)}`) >> 2n;
  const first = (1n << 62n) | (upperHalf << 32n);
  let count = randomInt(lowerHalf);
  return {
    next: () => String(first + BigInt(count++ % lowerHalf)),
    isOwn: (column) => `${column} BETWEEN ${first} AND ${first + BigInt(lowerHalf - 1)}`,
  };
}

/** SQL for whether the row is not in flight under any of these tokens. */
export const isPast = (row: string, tokens: readonly string[]): string =>
  tokens.length === 0 ? 'TRUE' : `NOT (${row}.status = 'IN_FLIGHT' AND ${row}.claim_token IN (${tokens.map(BigInt)}))`;
