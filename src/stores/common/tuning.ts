/**
 * The finder's numbers. A `share` is the part of the time that one connection may spend on a search.
 * An event may be overtaken by those written up to 15 s after it became free, so each search aims at less.
 */
export const tuning = {
  /** Rows that one read covers. No page of a table holds over 291, so every read gets past its first page. */
  minRows: 500,
  /** The same where few of them turn out to be heads. */
  sparseRows: 2000,
  /** The same for the stretch of a late commit. */
  stretchRows: 1000,
  /** The same for a lap. That goes on all the time, and a longer read would delay new events on a small server. */
  lapRows: 320,
  /** After a full read in which nine rows in ten were heads, so many more are taken for heads unchecked. */
  uncheckedReads: 15,

  /** Lone events are claimed in passing once they seem to be this share of a read, but not soon after a try in vain. */
  lone: { shareToStart: 0.9, restReads: 15 },

  /** A poll also covers the last moments again, for transactions that had not committed: as much as has few rows. */
  lookBack: { minMs: 20, maxMs: 5000, fewRows: 100 },

  lap: {
    minPeriodMs: 1000,
    /** While events flow, a lap should come round in this time, if its greatest share allows. */
    targetMs: 9000,
    flowingMs: 2000,
    minShare: 0.012,
    maxShare: 0.1,
    /** A lap of unknown length gets the greatest share once it has lasted this long. */
    hurryAfterMs: 3000,
    /** For the stretch that the caller has passed over in part, and will come back to. */
    passedOverShare: 0.03,
    /** A slow step may have been a wait for a lock or a connection, which is no reason for a long rest. */
    maxRestMs: 2000,
  },

  /** A lap that is one read of less than this is made by a poll, in place of its look back. */
  shortLap: { maxMs: 25, minPeriodMs: 200, share: 0.02 },

  writers: {
    periodMs: 1000,
    /** A row's time is taken a moment before its transaction shows as a writer. */
    marginMs: 1000,
    share: 0.5,
  },

  /** A process announces itself at least every 3 s. One that has not for this long is taken to have fallen silent. */
  silentAfterMs: 4500,

  retryMs: 1000,

  unlisted: { maxHeads: 10_000, periodMs: 5000, share: 0.003, minRestMs: 500, maxShare: 0.2 },
} as const;

/** The rest after a piece of work that keeps it to this share of the time. */
export const restFor = (tookMs: number, share: number): number => tookMs * (1 / share - 1);
