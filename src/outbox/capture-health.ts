/** Why the application's rows are not being copied, or their copies not sent, now. */
export interface CaptureFault {
  readonly problem: string;
  readonly fix: string;
}

/** A time in which rows may have been written and not copied. It is reported until a person acknowledges it. */
export interface Gap {
  readonly id: number;
  /** It began no earlier than this, in RFC 3339. */
  readonly after: string;
  /** It ended no later than this. Null while it lasts. */
  readonly before: string | null;
  readonly causes: readonly string[];
}

export interface CaptureHealth {
  readonly faults: readonly CaptureFault[];
  readonly gaps: readonly Gap[];
  /** A backfill that runs and gets on, and what it has copied. One that does not is among the faults. */
  readonly backfill?: { readonly rows: number };
  /** Why published rows are not deleted. A relay learns that from its own cleanup, and is not told here. */
  readonly cleanupBlocked?: string;
}

export const describeBackfill = ({ rows }: { readonly rows: number }): string =>
  `a backfill is under way, and has copied ${rows} rows so far. Every event waits until it has finished`;

export const describeCleanup = (cause: string): CaptureFault => ({
  problem: `published rows stay in the application's table: ${cause}`,
  fix: 'remove that cause. No event waits, and the relay tries again by itself',
});

export const gapRunbook = 'docs/runbooks/outbox-capture-gap.md';

export function describeGap({ id, after, before, causes }: Gap): CaptureFault {
  const when = before ? `between ${after} and ${before}` : `since ${after}`;
  const mend = `find and send those rows as ${gapRunbook} says, then run outbox-relay acknowledge-gap ${id}`;
  return {
    problem: `gap ${id}: rows that were written ${when} may not have been copied, because ${causes.join(', and ')}`,
    fix: before ? mend : `mend the capture, ${mend}`,
  };
}
