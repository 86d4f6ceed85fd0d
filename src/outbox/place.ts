import type { Place } from './store.ts';

/** Before every event. */
export const beginning: Place = { at: 0, tie: 0 };

export function isBefore(one: Place, other: Place): boolean {
  return one.at < other.at || (one.at === other.at && one.tie < other.tie);
}

export function earlier(one: Place, other: Place): Place {
  return isBefore(other, one) ? other : one;
}
