/** One call of a sink, from its place in the queue to its answer. */
export class Write {
  readonly queuedAt: number;
  /** Its first event has failed before. */
  readonly isRetry: boolean;
  /** Its place in the queue when it was made, from 1. Zero once it has left the queue. */
  place = 0;
  /** It was let through to a destination that is down. */
  isTrial = false;
  /** Its place among the writes that its sink has begun, from 1. Zero until then. */
  order = 0;
  begunAt: number;
  /** How many writes were under way when it began, itself included: to its destination, and to its sink. */
  company = 0;
  sinkCompany = 0;

  constructor(queuedAt: number, isRetry: boolean) {
    this.queuedAt = queuedAt;
    this.begunAt = queuedAt;
    this.isRetry = isRetry;
  }
}
