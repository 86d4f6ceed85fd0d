import { type Arrival, type Inbox, precedes } from './inbox.ts';
import { eventId, type Span, type Transition, type Written } from './records.ts';
import { overtakings } from './service-order.ts';

export interface Evidence {
  readonly ledger: readonly Written[];
  readonly inbox: Inbox;
  readonly transitions: readonly Transition[];
  /** In the order of their rounds. */
  readonly spans: readonly Span[];
  readonly recoveryLimitMs: number;
  readonly overtakingLimitMs: number;
}

/** Each list names the events that broke a guarantee. */
export interface Violations {
  readonly lost: string[];
  readonly uncommitted: string[];
  readonly reordered: string[];
  readonly altered: string[];
  readonly healthyDead: string[];
  readonly excessDuplicates: string[];
  readonly slowRecoveries: string[];
  readonly starved: string[];
}

export interface RoundFigures {
  /** Claims of a row that were open while a fault of the round was in force. */
  inFlight: number;
  duplicates: number;
  recoveryMs: number;
}

export interface Findings {
  readonly violations: Violations;
  readonly committed: number;
  readonly committedLate: number;
  readonly rolledBack: number;
  readonly duplicates: number;
  readonly mostCopies: number;
  /** The longest that any event waited with no fault and no earlier event of its aggregate in its way. */
  readonly longestWaitMs: number;
  /** How many waited longer than the recovery limit, whether or not behind a backlog. */
  readonly longWaits: number;
  /** How much later, at most, an event was written that went ahead of one that was free to go. */
  readonly mostOvertakenMs: number;
  readonly rounds: Map<number, RoundFigures>;
}

/** Compares what was written with what was read. It imports nothing of the relay's, and believes nothing that it says. */
export function check(evidence: Evidence): Findings {
  const { ledger, inbox, transitions, spans } = evidence;
  const rounds = new Map(spans.map(({ round }) => [round, { inFlight: 0, duplicates: 0, recoveryMs: 0 }]));
  const violations: Violations = {
    lost: [],
    uncommitted: [],
    reordered: [],
    altered: inbox.altered,
    healthyDead: [],
    excessDuplicates: [],
    slowRecoveries: [],
    starved: [],
  };
  const name = (number: number) => `${eventId(number)} (${ledger[number]?.aggregate} v${ledger[number]?.version})`;

  const histories = new Map<string, number[]>();
  const totals = { committed: 0, committedLate: 0, rolledBack: 0, duplicates: 0, mostCopies: 0, longestWaitMs: 0 };
  let longWaits = 0;
  for (const [number, event] of ledger.entries()) {
    const arrived = inbox.arrivals.has(number);
    if (event.transaction.state !== 'committed') {
      totals.rolledBack++;
      if (arrived) violations.uncommitted.push(name(number));
      continue;
    }
    totals.committed++;
    if (event.transaction.late) totals.committedLate++;
    if (!arrived && !event.unfit) violations.lost.push(name(number));
    if (!histories.get(event.aggregate)?.push(number)) histories.set(event.aggregate, [number]);
  }

  for (const { status, events } of transitions) {
    if (status === 'DEAD') for (const dead of events) if (!ledger[dead]?.unfit) violations.healthyDead.push(name(dead));
  }

  for (const history of histories.values()) {
    history.sort((a, b) => ledger[a].version - ledger[b].version);
    let previous: Arrival | undefined;
    let skippedAt = 0;
    for (const number of history) {
      const event = ledger[number];
      const arrival = inbox.arrivals.get(number);
      if (event.unfit) skippedAt = event.unfit.skippedAt;
      if (arrival === undefined) continue;
      if (previous && precedes(arrival, previous)) violations.reordered.push(`${name(number)} overtook an earlier one`);
      else if (arrival.at < skippedAt) violations.reordered.push(`${name(number)} overtook a dead letter`);

      // An event is owed from when it is committed, is first in its line, and no fault stands in its way.
      const first = Math.max(event.transaction.endedAt, previous?.at ?? 0, skippedAt);
      const before = spans.filter((span) => span.start < arrival.at && concerns(span, event));
      const owedFrom = before.reduce((latest, span) => Math.max(latest, span.mended), first);
      const waitedMs = arrival.at - owedFrom;
      totals.longestWaitMs = Math.max(totals.longestWaitMs, waitedMs);
      const last = before.at(-1);
      const figures = last && rounds.get(last.round);
      if (figures) figures.recoveryMs = Math.max(figures.recoveryMs, waitedMs);
      if (waitedMs > evidence.recoveryLimitMs) {
        longWaits++;
        const wait = `${name(number)} waited ${Math.round(waitedMs)} ms after round ${last?.round}`;
        if (!wasInQueue(evidence, number, arrival.at)) violations.slowRecoveries.push(wait);
      }
      previous = arrival;
    }
  }

  let mostOvertakenMs = 0;
  for (const { number, kind, from, by, byMs } of overtakings(evidence, histories.values())) {
    mostOvertakenMs = Math.max(mostOvertakenMs, byMs);
    if (byMs < evidence.overtakingLimitMs) continue;
    const when = `free from ${new Date(from).toISOString()}`;
    violations.starved.push(
      `${kind} ${name(number)}, ${when}: ${eventId(by)} was written ${Math.round(byMs)} ms later`,
    );
  }

  const excuses = excusesOf(evidence, rounds);
  for (const [number, { copies, at }] of inbox.arrivals) {
    totals.duplicates += copies - 1;
    totals.mostCopies = Math.max(totals.mostCopies, copies);
    if (copies === 1) continue;
    const excuse = excuses.get(number);
    const round = excuse?.round ?? spans.findLast((span) => span.start < at)?.round;
    const figures = round === undefined ? undefined : rounds.get(round);
    if (figures) figures.duplicates += copies - 1;
    if (copies - 1 > (excuse?.tries ?? 0)) {
      const when = `first at ${new Date(at).toISOString()}, round ${round}`;
      violations.excessDuplicates.push(`${name(number)}: ${copies} copies, ${excuse?.tries ?? 0} tries hit (${when})`);
    }
  }
  return { violations, rounds, mostOvertakenMs, longWaits, ...totals };
}

/** Events go oldest first, so one is in a queue while older ones of its topic are still being stored. */
function wasInQueue({ ledger, inbox, recoveryLimitMs }: Evidence, number: number, storedAt: number): boolean {
  for (let older = number - 1; older >= 0; older--) {
    const at = inbox.arrivals.get(older)?.at ?? Infinity;
    if (at < storedAt && at >= storedAt - recoveryLimitMs && ledger[older].topic === ledger[number].topic) return true;
  }
  return false;
}

const concerns = (span: Span, event: Written) => span.topic === undefined || span.topic === event.topic;

/** For each event, how many of its tries a fault can have spoilt: it must have been in flight at the time. */
function excusesOf({ ledger, transitions, spans }: Evidence, rounds: Map<number, RoundFigures>) {
  const excuses = new Map<number, { tries: number; round: number }>();
  const claimedAt = new Map<number, number>();
  for (const { at, status, events } of transitions.toSorted((a, b) => a.at - b.at)) {
    const begun = spans.filter((span) => span.start <= at);
    for (const number of events) {
      const from = claimedAt.get(number);
      if (status === 'IN_FLIGHT') claimedAt.set(number, at);
      else claimedAt.delete(number);
      if (from === undefined) continue;
      const hits = begun.filter((span) => span.end >= from && concerns(span, ledger[number]));
      const round = hits.at(-1)?.round;
      if (round === undefined) continue;
      (rounds.get(round) as RoundFigures).inFlight++;
      const tries = hits.reduce((sum, span) => sum + span.tries, excuses.get(number)?.tries ?? 0);
      excuses.set(number, { tries, round });
    }
  }
  return excuses;
}
