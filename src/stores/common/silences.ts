import type { Presence } from '../../outbox/ownership.ts';
import { tuning } from './tuning.ts';

/** Counts the times that another process has stopped announcing itself without signing off: it is dead, frozen or cut off. */
export class Silences {
  count = 0;
  /** By holder: its last announcement, and when that counts as its last word. */
  #heard: Map<string, { readonly until: number; readonly silentAt: number }> | undefined;

  /** Is shown each list of the other processes that this one reads. `now` is by the database's clock. */
  note(others: readonly Pick<Presence, 'holder' | 'until'>[], now: number): void {
    const before = this.#heard;
    this.#heard = new Map();
    for (const { holder, until } of others) {
      const last = before?.get(holder);
      const goneBeforeUs = !before && until <= now;
      let silentAt = last?.until === until ? last.silentAt : now + tuning.silentAfterMs;
      if (silentAt <= now) this.count++;
      if (silentAt <= now || goneBeforeUs) silentAt = Number.POSITIVE_INFINITY;
      this.#heard.set(holder, { until, silentAt });
    }
  }
}
