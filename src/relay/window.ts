import { tuning } from './tuning.ts';

/**
 * How many writes may be under way at once, so that each ends well within the publish timeout. A receiver that is
 * merely far away takes as long over many writes as over one. One that queues them takes longer, and gets fewer.
 */
export class Window {
  /** Writes that the sink has been given, and those of them that it has begun. */
  admitted = 0;
  begun = 0;
  private limit: number = tuning.window.first;
  /** What a write takes when it waits behind no other. */
  private baseMs = Number.POSITIVE_INFINITY;
  /** The order of the latest write that was confirmed in good time. */
  private promptOrder = 0;
  private readonly timeoutMs: number;

  constructor(publishTimeout: number) {
    this.timeoutMs = publishTimeout;
  }

  get isFull(): boolean {
    return this.admitted >= this.limit;
  }

  /** `company` is how many writes were under way when this one began, itself included. */
  confirmed(order: number, company: number, tookMs: number): void {
    if (company === 1 || tookMs < this.baseMs) this.baseMs = tookMs;
    const queuedMs = tookMs - this.baseMs;
    const allowedMs = (this.timeoutMs - this.baseMs) * tuning.window.shareOfTimeout;
    const fits = queuedMs > 0 ? 1 + ((company - 1) * allowedMs) / queuedMs : Number.POSITIVE_INFINITY;
    if (queuedMs > allowedMs) {
      this.shrink(order, fits);
      return;
    }
    // Were all of its time spent in a queue, this many would still be safe. Beyond that the window only doubles.
    const safe = (company * allowedMs) / Math.max(tookMs, 1);
    this.limit = Math.max(this.limit, Math.floor(Math.min(fits, Math.max(safe, 2 * company))));
    this.promptOrder = Math.max(this.promptOrder, order);
  }

  /** A write had no answer. Only one that used up its time may have been waiting in a queue. */
  unanswered(order: number, company: number, tookMs: number): void {
    const { shareOfTimeout } = tuning.window;
    if (tookMs > this.timeoutMs * shareOfTimeout) this.shrink(order, company * shareOfTimeout);
  }

  /** A write that a later one has overtaken was slow for a reason of its own. */
  private shrink(order: number, to: number): void {
    if (order > this.promptOrder) this.limit = Math.max(1, Math.min(this.limit, Math.floor(to)));
  }
}
