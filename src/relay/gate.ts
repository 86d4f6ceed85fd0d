import type { Outcome } from '../outbox/sink.ts';
import { isProof, isSilence, retryAfterOf } from './answers.ts';
import { Ration } from './ration.ts';
import { tuning } from './tuning.ts';
import { Window } from './window.ts';
import type { Write } from './write.ts';

/** What the gates of one sink have in common. Its topics may well lead to one server, so it has a window too. */
export interface SharedByGates {
  readonly window: Window;
  readonly publishTimeout: number;
  lastOrder: number;
}

interface Waiter {
  readonly write: Write;
  readonly decide: (admitted: boolean) => void;
}

/**
 * Decides when a write is given to the sink. While the destination is up, writes wait in order for a place in the
 * window. While it is down, a few trials go at a time: retries at a low rate, and each new event in its turn, since
 * that may be the one good event among many bad ones. The other writes are turned away, and come again later.
 */
export class Gate {
  /** Set by the sink's `Blame`. */
  down = false;
  /** The order of the latest write that was confirmed. */
  confirmedOrder = 0;
  private lastFailure = { cause: '', at: 0, tookMs: 0, pausedUntil: 0 };
  /** The trials under way are the first for a while, so the destination may well be back. */
  private hopeful = false;
  private readonly window: Window;
  private readonly shared: SharedByGates;
  private waiting: Waiter[] = [];
  private readonly retries = new Ration(tuning.trials.retries);
  /** Of the admitted writes. */
  private firstTries = 0;
  private trials = 0;

  constructor(shared: SharedByGates) {
    this.shared = shared;
    this.window = new Window(shared.publishTimeout);
  }

  /** Whether the write may go. It is a promise only if the write must wait. Each that goes must `leave`. */
  enter(write: Write, now: number): boolean | Promise<boolean> {
    const mayPass = this.waiting.length === 0 || (!write.isRetry && this.firstTries === 0);
    const decision = this.decide(write, mayPass, now);
    return decision ?? new Promise((decide) => this.waiting.push({ write, decide }));
  }

  /** The outcome of a write that was turned away. */
  refusal(now: number): Outcome {
    const { cause, pausedUntil } = this.lastFailure;
    return { kind: 'UNAVAILABLE', cause, retryAfterMs: pausedUntil - now };
  }

  /** The order of the latest write that its sink has begun. */
  get lastOrder(): number {
    return this.shared.lastOrder;
  }

  /** Beside the one that is being judged. */
  get hasOtherWrites(): boolean {
    return this.window.admitted + this.waiting.length > 1;
  }

  /** The sink starts on the write. */
  begin(write: Write, now: number): void {
    if (write.order > 0) return;
    write.order = ++this.shared.lastOrder;
    write.begunAt = now;
    write.company = ++this.window.begun;
    write.sinkCompany = ++this.shared.window.begun;
  }

  /** Call it once the blame for the outcome is settled, since that decides what becomes of the waiting writes. */
  leave(write: Write, outcome: Outcome, now: number): void {
    const { window, shared } = this;
    const { order, company, sinkCompany } = write;
    const tookMs = now - write.begunAt;
    this.count(write, -1);
    if (this.down && 'cause' in outcome && !isProof(outcome)) {
      this.lastFailure = { cause: outcome.cause, at: now, tookMs, pausedUntil: now + retryAfterOf(outcome) };
      this.hopeful = false;
    }
    if (order > 0) {
      window.begun--;
      shared.window.begun--;
      if (outcome.kind === 'CONFIRMED') {
        this.confirmedOrder = Math.max(this.confirmedOrder, order);
        window.confirmed(order, company, tookMs);
        shared.window.confirmed(order, sinkCompany, tookMs);
      } else if (isSilence(outcome)) {
        window.unanswered(order, company, tookMs);
        shared.window.unanswered(order, sinkCompany, tookMs);
      }
    }
    if (this.waiting.length > 0) this.decideWaiting(now);
  }

  private decideWaiting(now: number): void {
    let decided = 0;
    for (const { write, decide } of this.waiting) {
      const decision = this.decide(write, true, now);
      if (decision === undefined) break;
      decide(decision);
      decided++;
    }
    if (decided > 0) this.waiting = this.waiting.slice(decided);
  }

  /** Admits the write, turns it away, or gives undefined if it is to wait. */
  private decide(write: Write, mayPass: boolean, now: number): boolean | undefined {
    const hasPlace = mayPass && this.hasPlace(write);
    if (!this.down) return hasPlace ? this.admit(write) : undefined;

    const { atOnce, slowMs } = tuning.trials;
    const { isRetry } = write;
    if (!hasPlace || this.trials >= (isRetry ? atOnce / 2 : atOnce) || (isRetry && !this.retries.allows(now))) {
      const worthWaiting = this.hopeful || (!isRetry && this.lastFailure.tookMs <= slowMs);
      return worthWaiting && this.window.admitted > 0 ? undefined : false;
    }
    if (isRetry) this.retries.spend(now);
    if (this.trials === 0) this.hopeful = now - this.lastFailure.at > tuning.blame.sameTimeMs;
    write.isTrial = true;
    return this.admit(write);
  }

  /** Neither another topic nor an event that hangs at every try can shut out new events altogether. */
  private hasPlace({ isRetry }: Write): boolean {
    if ((isRetry ? this.window.admitted : this.firstTries) === 0) return true;
    return !this.window.isFull && !this.shared.window.isFull;
  }

  private admit(write: Write): true {
    this.count(write, 1);
    return true;
  }

  private count({ isRetry, isTrial }: Write, change: number): void {
    this.window.admitted += change;
    this.shared.window.admitted += change;
    if (!isRetry) this.firstTries += change;
    if (isTrial) this.trials += change;
  }
}
