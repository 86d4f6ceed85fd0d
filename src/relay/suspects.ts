import type { Row } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { tuning } from './tuning.ts';

type Failed = Pick<Row, 'eventId' | 'aggregateId' | 'attempts' | 'spared'>;

/** An event that has failed, with the evidence against it. */
export class Suspect {
  readonly eventId: string;
  readonly aggregateId: string;
  readonly firstFailedAt: number;
  /** It had been spared before this process first saw it fail. */
  readonly inherited: boolean;
  /** It had used attempts by then. */
  readonly chargedElsewhere: boolean;
  failures = 0;
  /** Of its last failure. */
  failedAt: number;
  order = 0;
  scope = '';
  /** How many of its failures were followed by a new event that went through: at that very time, and only later. */
  overtaken = 0;
  outlived = 0;
  /** The destination has taken other events since it was last found down with this one. */
  singledOut = false;
  /** Its failures while the destination was not down, and when the present row of those began. */
  strikes = 0;
  strikingSince: number | undefined;
  /** The attempts that its row has used, and how many of them go back if the fault proves to be the destination's. */
  attempts = 0;
  refundable = 0;

  constructor({ eventId, aggregateId, attempts, spared }: Failed, now: number) {
    this.inherited = spared;
    this.chargedElsewhere = attempts > 0;
    this.eventId = eventId;
    this.aggregateId = aggregateId;
    this.firstFailedAt = now;
    this.failedAt = now;
  }

  /** Once is too little: a destination may take a last few events as it breaks. */
  get oftenPassed(): boolean {
    return this.overtaken + this.outlived >= tuning.blame.passedOften;
  }
}

/** The failed events of one sink. It notes which of them new events get past, and which go through after all. */
export class Suspects {
  /** The one that failed longest ago comes first. */
  private readonly byEvent = new Map<string, Suspect>();
  /** By scope, those whose last failure no new event has followed yet. */
  private readonly unfollowed = new Map<string, Set<Suspect>>();
  /** By scope, the latest first try that was confirmed. */
  private readonly lastPassed = new Map<string, { order: number; at: number }>();
  private unsteadyUntil = Number.NEGATIVE_INFINITY;
  /** The most strikes that an event has lately had, and gone through after. */
  private worst = { strikes: 0, until: Number.NEGATIVE_INFINITY };
  private readonly retry: Settings['retry'];

  constructor(retry: Settings['retry']) {
    this.retry = retry;
  }

  get(eventId: string): Suspect | undefined {
    return this.byEvent.get(eventId);
  }

  /** Notes a failure of a write that began as number `order`. With too many suspects, a new one is not kept. */
  failed(row: Failed, scope: string, order: number, now: number): Suspect {
    const suspect = this.byEvent.get(row.eventId) ?? new Suspect(row, now);
    this.forget(suspect);
    Object.assign(suspect, { failures: suspect.failures + 1, failedAt: now, order, scope });
    if (!this.makeRoom(now)) return suspect;
    this.byEvent.set(suspect.eventId, suspect);
    if ((this.lastPassed.get(scope)?.order ?? 0) > order) this.follow(suspect, now);
    else this.unfollowed.set(scope, (this.unfollowed.get(scope) ?? new Set<Suspect>()).add(suspect));
    return suspect;
  }

  /** A first try was confirmed. A retry that is confirmed shows only that the destination has changed its mind. */
  passed(scope: string, order: number, now: number): void {
    const last = this.lastPassed.get(scope);
    if (last) {
      last.order = Math.max(last.order, order);
      last.at = now;
    } else {
      if (this.lastPassed.size >= tuning.maxTopicsRemembered) this.lastPassed.clear();
      this.lastPassed.set(scope, { order, at: now });
    }
    if (this.unfollowed.size === 0) return;
    for (const suspect of this.unfollowed.get(scope) ?? []) if (suspect.order < order) this.follow(suspect, now);
  }

  passedSince(scope: string, time: number): boolean {
    return (this.lastPassed.get(scope)?.at ?? Number.NEGATIVE_INFINITY) >= time;
  }

  /** An event that had failed was confirmed, so this sink fails good events. */
  acquit(eventId: string, now: number): void {
    const suspect = this.byEvent.get(eventId);
    if (suspect) this.forget(suspect);
    const strikes = suspect?.strikes ?? 0;
    this.unsteadyUntil = now + tuning.blame.unsteadyForBaseDelays * this.retry.baseDelay;
    if (strikes >= this.worst.strikes || now > this.worst.until) this.worst = { strikes, until: this.unsteadyUntil };
  }

  /** How many strikes mean nothing, given how often good events have lately failed. Zero on a steady sink. */
  freeStrikes(now: number): number {
    if (now > this.unsteadyUntil) return 0;
    return tuning.blame.marginOverWorst * (1 + (now > this.worst.until ? 0 : this.worst.strikes));
  }

  forget(suspect: Suspect): void {
    this.byEvent.delete(suspect.eventId);
    this.stopWaiting(suspect);
  }

  private follow(suspect: Suspect, now: number): void {
    this.stopWaiting(suspect);
    const sameTime = now - suspect.failedAt <= tuning.blame.sameTimeMs;
    if (sameTime) suspect.overtaken++;
    else suspect.outlived++;
    if (sameTime || suspect.oftenPassed) suspect.singledOut = true;
  }

  private stopWaiting(suspect: Suspect): void {
    const ofScope = this.unfollowed.get(suspect.scope);
    if (ofScope?.delete(suspect) && ofScope.size === 0) this.unfollowed.delete(suspect.scope);
  }

  /** One that is overdue was skipped, or has gone through another relay. */
  private makeRoom(now: number): boolean {
    if (this.byEvent.size < tuning.blame.maxSuspects) return true;
    const [oldest] = this.byEvent.values();
    if (!oldest || now - oldest.failedAt < this.retry.maxDelay + 2 * this.retry.baseDelay) return false;
    this.forget(oldest);
    return true;
  }
}
