import type { Row } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { type FailedOutcome, isFatal, isProof, isSilence } from './answers.ts';
import type { Gate } from './gate.ts';
import { type Suspect, Suspects } from './suspects.ts';
import { tuning } from './tuning.ts';
import type { Write } from './write.ts';

/** One failed write, by its first row. */
export interface Incident {
  readonly row: Pick<Row, 'eventId' | 'aggregateId' | 'attempts' | 'spared'>;
  readonly topic: string;
  readonly gate: Gate;
  readonly write: Write;
  readonly outcome: FailedOutcome;
}

export interface Verdict {
  /** Whose fault the failure is. Only the event's own uses an attempt. */
  readonly fault: 'event' | 'destination' | 'unknown';
  /** The destination seems to take no writes. */
  readonly troubled: boolean;
  readonly failingForMs: number;
  /** Events that were charged while they failed alone, and now have company. */
  readonly pardoned: readonly Pardoned[];
}

export type Pardoned = Pick<Suspect, 'eventId' | 'attempts' | 'refundable'>;

/** The failures since the last confirmation. */
interface Streak {
  readonly since: number;
  first: Suspect;
  /** Another aggregate than the first's has failed too. */
  several: boolean;
}

/** Stands for all topics, since they may well lead to one server. */
const wholeSink = Symbol('the whole sink');
type Place = string | typeof wholeSink;

/**
 * Tells the faults of one sink's destinations from those of their events.
 *
 * - A place (a topic, a part of one, or the whole sink) that confirms nothing and fails two aggregates is *down*.
 *   Nothing counts against any event there.
 * - An event that fails while new ones go through is *singled out*. Once that has happened again and again, its
 *   failures do not make a place down.
 * - Any other failure is a *strike*. A sink that has lately confirmed an event which it had failed is *unsteady*, and
 *   there an event must have far more strikes than any good one had, before they cost it attempts.
 */
export class Blame {
  private readonly suspects: Suspects;
  private readonly streaks = new Map<Place, Streak>();
  /** The event of the last failure that the sink could not explain. */
  private lastDoubtful: Suspect | undefined;
  private readonly settings: Settings;

  constructor(settings: Settings) {
    this.settings = settings;
    this.suspects = new Suspects(settings.retry);
  }

  confirmed(eventId: string, topic: string, scope: string, gate: Gate, write: Write, now: number): void {
    gate.down = false;
    if (this.streaks.size > 0) for (const place of [topic, scope, wholeSink] as const) this.streaks.delete(place);
    if (write.isRetry) this.suspects.acquit(eventId, now);
    else this.suspects.passed(scope, write.order, now);
  }

  /** For an event that was not tried, because its destination is down. */
  turnedAway(eventId: string, topic: string, now: number): Verdict {
    const since = Math.min(this.streaks.get(topic)?.since ?? now, this.suspects.get(eventId)?.firstFailedAt ?? now);
    return { fault: 'destination', troubled: true, failingForMs: now - since, pardoned: [] };
  }

  failed(incident: Incident, now: number): Verdict {
    const { row, topic, gate, write, outcome } = incident;
    if (isProof(outcome)) {
      const known = this.suspects.get(row.eventId);
      if (known) this.suspects.forget(known);
      return { fault: 'event', troubled: false, failingForMs: 0, pardoned: [] };
    }

    const scope = ('scope' in outcome && outcome.scope) || topic;
    const suspect = this.suspects.failed(row, scope, write.order || gate.lastOrder, now);
    const { down, accompanied } = this.compare(incident, suspect, now);
    const pardoned = accompanied.flatMap(pardon);
    const failingForMs = now - Math.min(suspect.firstFailedAt, this.streaks.get(topic)?.since ?? now);
    if (down) {
      suspect.singledOut = false;
      suspect.strikingSince = undefined;
      return { fault: 'destination', troubled: true, failingForMs, pardoned };
    }
    const othersPass = suspect.overtaken + suspect.outlived > 0;
    const troubled = !othersPass && (outcome.kind === 'UNAVAILABLE' || isSilence(outcome));
    if (outcome.kind === 'UNAVAILABLE') {
      return { fault: troubled ? 'destination' : 'unknown', troubled, failingForMs, pardoned };
    }

    suspect.strikes++;
    suspect.strikingSince ??= now;
    const guilty = this.isGuilty(incident, suspect, accompanied.length > 0, now);
    if (guilty) this.charge(incident, suspect);
    return { fault: guilty ? 'event' : 'unknown', troubled, failingForMs, pardoned };
  }

  /** Adds the failure to the streaks. Says whether a place of it is down, and which events it shows not to be alone. */
  private compare(incident: Incident, suspect: Suspect, now: number): { down: boolean; accompanied: Suspect[] } {
    const { topic, gate, write, outcome } = incident;
    const doubtful = outcome.kind !== 'UNAVAILABLE';
    const places = new Set<Place>([topic, suspect.scope]);
    if (doubtful) places.add(wholeSink);
    const setAside = suspect.singledOut && suspect.oftenPassed && this.suspects.freeStrikes(now) === 0;
    const overtaken = write.order > 0 && gate.confirmedOrder > write.order;
    const accompanied: Suspect[] = [];
    let down = false;
    for (const place of places) {
      // A topic that has confirmed a later write is not down, though one of its partitions may be.
      const counts = !setAside && !(overtaken && place === topic);
      const streak = counts ? this.extend(place, suspect, now) : this.streaks.get(place);
      if (!streak?.several) continue;
      down = true;
      accompanied.push(streak.first);
      if (place === topic) gate.down = true;
    }
    if (!doubtful) return { down, accompanied };

    const other = this.lastDoubtful;
    this.lastDoubtful = suspect;
    if (other && other.aggregateId !== suspect.aggregateId && now - other.failedAt <= tuning.blame.sameTimeMs) {
      accompanied.push(other);
    }
    return { down, accompanied };
  }

  private extend(place: Place, suspect: Suspect, now: number): Streak {
    const streak = this.streaks.get(place) ?? { since: now, first: suspect, several: false };
    if (streak.first.aggregateId === suspect.aggregateId) streak.first = suspect;
    else streak.several = true;
    // The streak that was last extended comes last, so that the whole sink's outlasts those of its topics.
    this.streaks.delete(place);
    this.streaks.set(place, streak);
    const [oldest] = this.streaks.keys();
    if (oldest !== undefined && this.streaks.size > tuning.maxTopicsRemembered) this.streaks.delete(oldest);
    return streak;
  }

  private isGuilty(incident: Incident, suspect: Suspect, inCompany: boolean, now: number): boolean {
    const { row, gate, write, outcome } = incident;
    const { refusals, overtakenSilences, sameTimeMs, watchForBaseDelays } = tuning.blame;
    const { retry, singleInstance } = this.settings;
    const free = this.suspects.freeStrikes(now);
    const strikes = suspect.strikes - free;
    const isNew = suspect.failures === 1;
    if (strikes <= 0 || (isNew && inCompany)) return false;

    // It may only seem to fail alone, if the others failed before this process started, or fail at other replicas.
    const fatal = isFatal(outcome, row.attempts, retry.maxAttempts);
    const sawAll = singleInstance && !suspect.chargedElsewhere;
    const mayHaveMissed = !suspect.singledOut && (suspect.inherited || (fatal && !sawAll));
    if (mayHaveMissed && now - suspect.firstFailedAt < watchForBaseDelays * retry.baseDelay) return false;

    if (outcome.kind !== 'AMBIGUOUS') {
      const patienceMs = Math.min(refusals.maxMs, retry.baseDelay * refusals.shareOfBaseDelay);
      return strikes >= refusals.count && now - (suspect.strikingSince ?? now) >= patienceMs;
    }
    // An attempt can be given back if the writes beside it fail too, but a dead letter cannot.
    if (!outcome.outage) return !(isNew && fatal && gate.hasOtherWrites);
    if (!write.isRetry) return !fatal;
    const othersPass = this.suspects.passedSince(suspect.scope, write.begunAt - sameTimeMs);
    return othersPass && suspect.overtaken >= overtakenSilences + free;
  }

  private charge({ row, outcome }: Incident, suspect: Suspect): void {
    suspect.attempts = row.attempts + 1;
    suspect.refundable = suspect.singledOut && suspect.oftenPassed ? 0 : suspect.refundable + 1;
    if (!isFatal(outcome, row.attempts, this.settings.retry.maxAttempts)) return;
    // It is DEAD, which says nothing about the sink's other topics.
    suspect.refundable = 0;
    this.suspects.forget(suspect);
    const streak = this.streaks.get(wholeSink);
    if (streak?.first === suspect) this.streaks.delete(wholeSink);
  }
}

function pardon(suspect: Suspect): Pardoned[] {
  const { eventId, attempts, refundable } = suspect;
  suspect.refundable = 0;
  return refundable > 0 ? [{ eventId, attempts, refundable }] : [];
}
