import { RowRefused } from '../outbox/store.ts';
import type { Candidate, Lanes } from './lanes.ts';

/** A trigger or a constraint that objects to one row fails a whole claim, but must hold up no other aggregate. */
export interface Refusals {
  /** Whether the aggregate was refused too recently to be tried again. */
  has(aggregateId: string, now: number): boolean;
  /** Claims all the candidates that the database allows, and resolves to the number of rows. */
  claim(lanes: Lanes, candidates: readonly Candidate[]): Promise<number>;
}

export function createRefusals(restMs: number, onRefused: (aggregateId: string, cause: string) => void): Refusals {
  const refused = new Set<string>();
  let retryAt = 0;

  async function claim(lanes: Lanes, candidates: readonly Candidate[]): Promise<number> {
    try {
      return await lanes.claim(candidates);
    } catch (error) {
      if (!(error instanceof RowRefused)) throw error;
      if (candidates.length === 1) {
        const { aggregateId } = candidates[0] as Candidate;
        if (refused.size === 0) retryAt = performance.now() + restMs;
        refused.add(aggregateId);
        onRefused(aggregateId, error.message);
        return 0;
      }
      const half = candidates.length >> 1;
      let rows = 0;
      for (const part of [candidates.slice(0, half), candidates.slice(half)]) {
        // While the first half was claimed, another claim may have taken some of the second.
        const free = part.filter(
          (each) => !lanes.holds(each.aggregateId) && each.destination.hasRoom(performance.now()),
        );
        if (free.length > 0 && !lanes.stopping) rows += await claim(lanes, free);
      }
      return rows;
    }
  }

  return {
    has(aggregateId, now) {
      if (refused.size > 0 && now > retryAt) refused.clear();
      return refused.has(aggregateId);
    },
    claim,
  };
}
