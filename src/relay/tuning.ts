/**
 * The relay's numbers that no resource sets. A batch is `delivery.batchSize` rows, or `batchBytes` if that is less.
 * Those of the search for overlooked events are in src/stores/common/tuning.ts.
 */
export const tuning = {
  batchBytes: 2 * 1024 * 1024,
  /** How much newer than the oldest free event of its destination a claimed row may be. */
  outOfTurnMs: 2000,

  claims: {
    maxOpen: 2,
    /** How long a claim's rows wait for an older claim that is still open, so that those are sent first. */
    waitForOlderMs: 250,
    /** Nothing is claimed while more batches of outcomes than this wait to be written. */
    maxUnrecorded: 3,
    /** The next run of an aggregate is claimed while one of this many rows is still being sent. */
    minRowsToClaimAhead: 16,
    afterErrorMs: 500,
  },

  /** Claiming lone events as they are found. */
  shortcut: {
    /** Such a read costs more than a plain one that finds nothing, so it is made only this soon after the last event. */
    trafficMs: 1000,
    /** A destination that wants fewer runs than this is slow, and gains nothing. */
    minRows: 64,
    /** How long a destination that has no room may keep the events of others from being found. */
    patienceMs: 25,
  },

  /** In batches: the claimed rows that have no outcome yet. This bounds the relay's memory. */
  room: {
    perSink: 8,
    /** How far past its room a destination may go for rows that were claimed with another in mind. */
    detour: 2,
  },

  runs: {
    /** The batches that the runs of one destination share, so that a few long ones leave room for the others. */
    shared: 3,
    /** The same where a run goes in one write. Few long runs are then as quick to send as many short ones. */
    sharedInOneWrite: 8,
    /** However many share them, a run may be this long. */
    minShare: 4,
    /** Where a run takes several writes, its length starts here, and is fitted to take about `targetMs`. */
    firstLength: 32,
    targetMs: 1000,
  },

  /** Writes that wait in a sink for their first try. Their number is fitted so that one waits about `targetMs`. */
  queue: { first: 128, min: 8, targetMs: 2000 },

  /** Candidates in the line, in batches of at least `minBatch`. */
  line: { minBatch: 500, perDestination: 3, perSink: 16 },

  polls: {
    minMs: 5,
    /** Traffic tends to go on, so the wait is this share of the time since the last event. */
    shareOfQuiet: 1 / 20,
    /** While claims are this frequent, a look that found nothing to claim is followed by a rest of so many times its length. */
    busyMs: 50,
    busyRestFactor: 20,
    /** There is no rest while the runs could catch up within so many reads' worth of rows. */
    readsAhead: 5,
    /** The destinations of a sink share one bookmark once this many have their own. */
    maxBookmarks: 100,
  },

  /** How long new events get, at least, between two starts from the oldest event. */
  betweenRewindsMs: 3000,

  /** To mark a row FAILED costs as much as to publish one, so an unavailable destination gets only so many. */
  failures: { perSecond: 1000, burst: 250 },
  /** The least wait before an unavailable destination is tried again, unless `retry.baseDelay` is less. */
  firstRetryMs: 1000,

  /** The writes under way: how many at first, and the share of the publish timeout that one may spend behind others. */
  window: { first: 16, shareOfTimeout: 0.5 },

  /** The writes to a destination that is down. Retries get half of the places. */
  trials: {
    atOnce: 4,
    retries: { perSecond: 20, burst: 4 },
    /** Where a failure takes longer than this, a new event that finds no place is turned away too. */
    slowMs: 2000,
  },

  blame: {
    /** Answers that are no further apart show how the destination was at one time. */
    sameTimeMs: 1000,
    /** An event fails by itself, whatever fails beside it, once new events have followed so many of its failures. */
    passedOften: 3,
    /** A refusal that names no cause is believed once it has been given so often, and for so long. */
    refusals: { count: 3, shareOfBaseDelay: 1 / 3, maxMs: 10_000 },
    /** Timeouts and disconnects count once so many have come while new events went through. */
    overtakenSilences: 3,
    /** How long a sink stays unsteady, and how many times the strikes of a good event mean nothing there. */
    unsteadyForBaseDelays: 10,
    marginOverWorst: 4,
    /** How long an event must fail alone, where its company may have gone unseen. */
    watchForBaseDelays: 4,
    maxSuspects: 10_000,
  },

  recorder: {
    /** How long outcomes wait for the rest of their claim's, and those of lone events for company. */
    lingerMs: 25,
    /** So many are company enough. */
    enoughRows: 100,
    retryMs: 250,
    lockedRetryMs: 1000,
    /** How long a stopping relay keeps trying to reach the database. */
    stopPatienceMs: 5000,
  },

  probes: { healthyMs: 10_000, troubledMs: 500 },
  /** Topics are users' text, so whatever is kept for each is bounded. */
  maxTopicsRemembered: 10_000,

  /** The scheduler's longest sleep, and the same while candidates wait for room, which time alone can make. */
  sleep: { longestMs: 5000, waitingMs: 100 },
  /** A scheduler that has not turned for this long is taken for dead. */
  stuckMs: 180_000,
  reopenMs: 1000,

  /** Counting a large backlog takes a while, so the rest after it is a multiple of that time. */
  gauges: { restFactor: 100, minRestMs: 2000, maxRestMs: 120_000 },
  /** Delivery comes first: the reaper works a fifth of the time at most. */
  reaperRestFactor: 4,
  /** How long the cleanup of a captured table rests once nothing is due. */
  cleanupRestMs: 1000,
} as const;
