import { isBefore } from '../outbox/place.ts';
import type { Place } from '../outbox/store.ts';
import { tuning } from './tuning.ts';

/**
 * Says when to start again from the oldest event. A replica that dies just after it has published an event leaves no
 * trace of the one behind, which the others passed while it was not free.
 */
export class Rewinds {
  private answered = 0;
  /** Where the front was before the last one, until it is there again. */
  private backTo: Place | undefined;
  private notBefore = 0;

  /** One never interrupts another, or replicas that keep dying would hold up all new events. */
  isDue(silences: number, now: number, front: Place, atEnd: boolean): boolean {
    if (this.backTo && (atEnd || !isBefore(front, this.backTo))) {
      this.backTo = undefined;
      this.notBefore = now + tuning.betweenRewindsMs;
    }
    if (silences === this.answered || this.backTo || now < this.notBefore) return false;
    this.answered = silences;
    this.backTo = front;
    return true;
  }
}
