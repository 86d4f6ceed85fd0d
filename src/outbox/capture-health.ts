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
}

export const gapRunbook = 'docs/runbooks/outbox-capture-gap.md';

export function describeGap({ id, after, before, causes }: Gap): CaptureFault {
  const when = before ? `between ${after} and ${before}` : `since ${after}`;
  const mend = `find and send those rows as ${gapRunbook} says, then run outbox-relay acknowledge-gap ${id}`;
  return {
    problem: `gap ${id}: rows that were written ${when} may not have been copied, because ${causes.join(', and ')}`,
    fix: before ? mend : `mend the capture, ${mend}`,
  };
}
