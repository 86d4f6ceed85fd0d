import { describe, expect, test } from 'vitest';
import { check } from './checker/check.ts';
import { trendsOf } from './checker/growth.ts';
import { envelopeOf, Inbox } from './checker/inbox.ts';
import { allFaults, schedule } from './schedule.ts';

const committed = { id: 0, occurredAt: '1970-01-01T00:00:01.000456Z', state: 'committed', endedAt: 1000, late: false };
const event = (version, more = {}) => ({ transaction: committed, topic: 'orders', aggregate: 'a', version, ...more });
const fault = (start, mended, more = {}) => ({ name: 'f', round: 1, tries: 1, start, mended, end: mended, ...more });
const inFlight = (from, to) => [
  { at: from, status: 'IN_FLIGHT', dueAt: from + 6000, events: [0] },
  { at: to, status: 'PUBLISHED', events: [0] },
];

/** A delivery is [event number, time, stream]. */
function findings({ ledger = [event(1), event(2)], read, transitions = [], spans = [], change = (value) => value }) {
  const inbox = new Inbox(ledger);
  read.forEach(([number, at = 1100, stream = 'p0'], position) => {
    inbox.add({ stream, position, at, value: change(envelopeOf(number, ledger[number])) });
  });
  return check({ ledger, inbox, transitions, spans, recoveryLimitMs: 5000, overtakingLimitMs: 15_000 });
}

/** The kinds of violation found. */
function verdict(run) {
  const { violations } = findings(run);
  return Object.keys(violations).filter((kind) => violations[kind].length > 0);
}

const twice = [[0], [1], [0]];
const unfit = [event(1, { unfit: { padding: 'x', skippedAt: 2000 } }), event(2)];
const dead = [{ at: 1050, status: 'DEAD', events: [0] }];

// biome-ignore format: one case a line
test.each([
  ['a clean run', [], { read: [[0], [1]] }],
  ['a missing event', ['lost'], { read: [[1]] }],
  ['a rolled-back event', ['uncommitted'], { ledger: [event(1, { transaction: { ...committed, state: 'rolledBack' } })], read: [[0]] }],
  ['a swap in one partition', ['reordered'], { read: [[1], [0]] }],
  ['a swap across partitions', ['reordered'], { read: [[0, 1200], [1, 1100, 'p1']] }],
  ['partitions that were read out of turn', [], { read: [[1, 1200, 'p1'], [0, 1100]] }],
  ['a number printed anew', ['lost', 'altered'], { read: [[0], [1]], change: (value) => value.replace('1.10', '1.1') }],
  ['a healthy row that was DEAD', ['healthyDead'], { read: [[0], [1]], transitions: dead }],
  ['an event that waits for a skip', [], { ledger: unfit, read: [[1, 2100]], transitions: dead }],
  ['an event that passes a dead letter', ['reordered'], { ledger: unfit, read: [[1, 1900]], transitions: dead }],
  ['a late copy of a row in flight at a fault', [], { read: twice, transitions: inFlight(1010, 1200), spans: [fault(1100, 1100)] }],
  ['a copy of a row settled before the fault', ['excessDuplicates'], { read: twice, transitions: inFlight(1010, 1090), spans: [fault(1100, 1100)] }],
  ['a copy of a row claimed after the fault', ['excessDuplicates'], { read: twice, transitions: inFlight(1110, 1200), spans: [fault(1100, 1100)] }],
  ['a copy at a fault that allows none', ['excessDuplicates'], { read: twice, transitions: inFlight(1010, 1200), spans: [fault(1100, 1100, { tries: 0 })] }],
  ['two copies for one try', ['excessDuplicates'], { read: [...twice, [0]], transitions: inFlight(1010, 1200), spans: [fault(1100, 1100)] }],
  ['a wait for a long fault', [], { read: [[0, 64_000], [1, 64_000]], spans: [fault(900, 60_000)] }],
  ['a wait beyond it', ['slowRecoveries'], { read: [[0, 66_000], [1, 66_000]], spans: [fault(900, 60_000)] }],
  ["a wait for another topic's fault", ['slowRecoveries'], { read: [[0, 60_000], [1, 60_000]], spans: [fault(900, 60_000, { topic: 'side' })] }],
])('the checker judges %s', (_, expected, run) => {
  expect(verdict(run)).toEqual(expected);
});

test('a wait behind a backlog is reported in full, and fails the run unless the backlog is older and moving', () => {
  // One event a second, each of its own aggregate, and an outage of the first minute.
  const ledger = Array.from({ length: 60 }, (_, n) =>
    event(1, { aggregate: `a${n}`, transaction: { ...committed, endedAt: n * 1000 } }),
  );
  const drained = (storedAt) => ({ ledger, read: ledger.map((_, n) => [n, storedAt(n)]), spans: [fault(0, 60_000)] });
  const oldestFirst = drained((n) => 60_000 + n * 100);
  expect(findings(oldestFirst)).toMatchObject({ longestWaitMs: 5900, longWaits: 9 });
  expect(verdict(oldestFirst)).toEqual([]);
  expect(verdict(drained((n) => 66_000 + n * 100))).toEqual(['slowRecoveries']);
  expect(verdict(drained((n) => 60_000 + n * 100 + (n < 30 ? 0 : 5000)))).toEqual(['slowRecoveries']);
  expect(verdict(drained((n) => 66_000 - n * 100))).toEqual(['slowRecoveries']);
});

describe('the order of service', () => {
  const change = (at, status, dueAt = null, number = 0) => ({ at, status, dueAt, events: [number] });
  const claim = (at, number = 0) => change(at, 'IN_FLIGHT', at + 6000, number);
  const writtenAt = (at, more = {}) => ({ ...committed, occurredAt: new Date(at).toISOString(), endedAt: at, ...more });
  const outage = (start, mended, more = {}) => fault(start, mended, { stopsConfirmations: true, ...more });

  /** Event 0 is free at 10 s in each case. A newer event is written at `newerAt`, and stored at 40 s. */
  function starved({ first = event(1), ahead = [], before, newerAt = 25_000, triedAt = 41_000, topic, spans = [] }) {
    const newer = event(1, { aggregate: 'b', topic: topic ?? 'orders', transaction: writtenAt(newerAt) });
    const ledger = [first, newer, ...ahead];
    const sent = (at, number) => [claim(at, number), change(at + 20, 'PUBLISHED', null, number)];
    const transitions = [...before, ...sent(39_990, 1), ...(triedAt ? sent(triedAt, 0) : [])];
    const inbox = new Inbox(ledger);
    inbox.add({ stream: 'p1', position: 0, at: 40_000, value: envelopeOf(1, newer) });
    const { violations } = check({
      ledger,
      inbox,
      transitions,
      spans,
      recoveryLimitMs: 5000,
      overtakingLimitMs: 15_000,
    });
    return violations.starved.map((text) => text.split(' (')[0]);
  }

  const orphan = { before: [claim(4000)] };
  const waiting = {
    'new event': { first: event(1, { transaction: writtenAt(10_000) }), before: [] },
    orphan,
    retry: { before: [claim(1100), change(1200, 'FAILED', 10_000)] },
    'late commit': { first: event(1, { transaction: writtenAt(1000, { endedAt: 10_000, late: true }) }), before: [] },
    follower: {
      first: event(2),
      ahead: [event(1, { unfit: { padding: 'x', skippedAt: 10_000 } })],
      before: [claim(1100, 2), change(1200, 'DEAD', null, 2), change(10_000, 'PUBLISHED', null, 2)],
    },
  };

  test.each(Object.entries(waiting))('%s: goes before what is written 15 s after it is free', (kind, run) => {
    expect(starved(run)).toEqual([`${kind} ev-0`]);
    expect(starved({ ...run, triedAt: null })).toEqual([`${kind} ev-0`]);
    expect(starved({ ...run, newerAt: 24_999 })).toEqual([]);
    expect(starved({ ...run, triedAt: 39_999 })).toEqual([]);
  });

  // biome-ignore format: one case a line
  test.each([
    ['a claim that is handed back', true, { before: [claim(4000), claim(30_000), change(31_000, 'PENDING')] }],
    ['a try that fails', false, { before: [claim(4000), claim(30_000), change(31_000, 'FAILED', 33_000)] }],
    ['an update that changes nothing', true, { before: [claim(4000), change(30_000, 'IN_FLIGHT', 10_000)] }],
    ['an event for another topic', false, { topic: 'side' }],
    ['an outage of the destination', false, { spans: [outage(5000, 10_001)] }],
    ['an outage that was over', true, { spans: [outage(5000, 10_000)] }],
    ['an outage that came after the overtaking', true, { spans: [outage(40_500, 40_900)] }],
    ["another topic's outage", true, { spans: [outage(5000, 30_000, { topic: 'side' })] }],
    ['a fault under which the destination confirms', true, { spans: [fault(5000, 30_000)] }],
  ])('with %s, an orphan has starved: %s', (_, expected, run) => {
    expect(starved({ ...orphan, ...run })).toEqual(expected ? ['orphan ev-0'] : []);
  });
});

describe('growth', () => {
  const growing = (usageAt) =>
    trendsOf(
      Array.from({ length: 80 }, (_, round) => ({ memoryMiB: 100, descriptors: 30, timers: 5, ...usageAt(round) })),
    )
      .filter(({ flat }) => !flat)
      .map(({ what }) => what);

  test('finds what leaks in each round', () => {
    expect(growing((round) => ({ descriptors: 30 + round / 4, memoryMiB: 100 + round }))).toEqual([
      'memoryMiB',
      'descriptors',
    ]);
  });

  test('allows a warm-up and a spike', () => {
    expect(growing((round) => ({ memoryMiB: Math.min(60 + round * 5, 130), timers: round === 75 ? 500 : 5 }))).toEqual(
      [],
    );
  });
});

test('a seed fixes the schedule, which starts with every fault alone', () => {
  const first = (seed) => {
    const rounds = schedule(allFaults, seed);
    return Array.from({ length: 60 }, () =>
      rounds.next().value.map(({ fault, delayMs }) => `${fault.name} ${delayMs}`),
    );
  };
  expect(first(7)).toEqual(first(7));
  expect(first(7)).not.toEqual(first(8));
  expect(first(7).slice(0, allFaults.length).flat().sort()).toEqual(allFaults.map(({ name }) => `${name} 0`).sort());
});
