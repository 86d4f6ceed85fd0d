import { randomUUID } from 'node:crypto';
import type { Run, Store } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import type { Destination } from './destination.ts';
import type { Dispatch, Parcel } from './dispatch.ts';
import type { Claim, Recorder } from './recorder.ts';
import type { Meter } from './signals.ts';
import type { Packed, SendRun } from './waves.ts';

/** An aggregate worth claiming, and where its next event probably goes. */
export interface Candidate {
  readonly aggregateId: string;
  readonly destination: Destination;
  /** Set to claim behind a run that is still being sent, so that one busy aggregate keeps the pipeline full. */
  readonly behind?: { readonly tokens: readonly string[]; readonly confirmed: Promise<boolean> };
}

/** The aggregates that this process holds, from their claim until their outcomes are recorded. */
export interface Lanes {
  readonly count: number;
  readonly stopping: boolean;
  holds(aggregateId: string): boolean;
  /** How many candidates one claim should be given, going by the size of recent rows. */
  rowsPerClaim(): number;
  /** Resolves, to the number of rows claimed, once their sending has begun. */
  claim(candidates: readonly Candidate[]): Promise<number>;
}

export interface LaneParts {
  readonly store: Pick<Store, 'claim'>;
  readonly dispatch: Dispatch;
  readonly sendRun: SendRun;
  readonly recorder: Recorder;
  readonly settings: Settings;
  readonly meter: Meter;
  readonly stop: AbortSignal;
  /** An aggregate has more to send. */
  readonly onMore: (candidate: Candidate) => void;
  /** A destination has more room, or a lane has closed. */
  readonly onChange: () => void;
}

/** One aggregate's run, while it is sent. */
interface Lane extends Packed {
  readonly candidate: Candidate;
  /** Where the row after the last parcel probably goes. */
  readonly next: Destination;
  readonly more: boolean;
}

/** Claiming ahead pays only where runs are long. */
const minRowsToClaimAhead = 16;
/** In batches: how far past its room a destination may go for rows that were claimed with another in mind. */
const detourSlack = 2;
/** In batches. Less room than this is announced only when the lanes close, or each HTTP reply would turn the loop. */
const worthWaking = 1 / 16;
const noTokens: readonly string[] = [];

export function createLanes(parts: LaneParts): Lanes {
  const { store, dispatch, sendRun, recorder, settings, meter, stop, onMore, onChange } = parts;
  const open = new Map<string, number>();
  let bytesPerRow = 1;
  let freed = 0;

  const bytesHeld = (bytes: number): number => (bytes > settings.maxEventBytes ? 0 : bytes);
  const weigh = ({ row }: Parcel): number =>
    Math.max(1 / settings.batchSize, bytesHeld(row.bytes) / settings.batchBytes);
  const rowsPerClaim = (): number => Math.min(settings.batchSize, Math.ceil(settings.batchBytes / bytesPerRow));

  /** Apart from `claim`, whose closures share the rows. */
  const mayStartUntil = (last: number) => (): boolean => !stop.aborted && performance.now() < last;

  function close(aggregateId: string, next: Candidate | undefined): void {
    const left = (open.get(aggregateId) ?? 1) - 1;
    if (left > 0) {
      open.set(aggregateId, left);
      return;
    }
    open.delete(aggregateId);
    if (next) onMore(next);
    onChange();
  }

  /** Cuts the parcels short at the first for a destination that is full, and says where the next row goes. */
  function admit(claim: Claim, candidate: Candidate, parcels: Parcel[]): Destination {
    let next = candidate.destination;
    let admitted = 0;
    for (const parcel of parcels) {
      next = parcel.destination;
      if (next !== candidate.destination && !next.hasRoom(claim.claimedAt, detourSlack)) {
        for (const { row } of parcels.splice(admitted))
          recorder.record(claim, { status: 'PENDING', eventId: row.eventId });
        break;
      }
      next.hold(weigh(parcel));
      admitted++;
    }
    return next;
  }

  function deliver(claim: Claim, candidate: Candidate, run: Run, mayStart: () => boolean): void {
    const parcels = run.rows.map(dispatch.pack);
    const next = admit(claim, candidate, parcels);
    const cutShort = parcels.length < run.rows.length;
    const lane = { claim, candidate, parcels, next, more: run.more || cutShort };
    const claimAhead = run.more && !cutShort && parcels.length >= minRowsToClaimAhead;
    candidate.destination.runs++;
    if (candidate.behind) void sendBehind(candidate.behind.confirmed, lane, mayStart, claimAhead);
    else send(lane, mayStart, claimAhead);
  }

  /** Rows claimed behind a run that was not confirmed whole are no longer next, and must not be sent. */
  async function sendBehind(isNext: Promise<boolean>, lane: Lane, mayStart: () => boolean, claimAhead: boolean) {
    if (await isNext) send(lane, mayStart, claimAhead);
    else send(lane, () => false, false);
  }

  function send(lane: Lane, mayStart: () => boolean, claimAhead: boolean): void {
    if (!claimAhead) {
      sendRun(lane, mayStart, finish);
      return;
    }
    const confirmed = new Promise<boolean>((resolve) =>
      sendRun(lane, mayStart, (_, count) => resolve(finish(lane, count))),
    );
    const { aggregateId, behind } = lane.candidate;
    const tokens = [...(behind?.tokens.slice(-3) ?? []), lane.claim.token];
    onMore({ aggregateId, destination: lane.next, behind: { tokens, confirmed } });
  }

  /** Returns whether the run was confirmed whole. */
  function finish({ candidate: { aggregateId, destination }, parcels, next, more }: Lane, confirmed: number): boolean {
    const whole = confirmed === parcels.length;
    destination.runs--;
    for (const parcel of parcels) {
      parcel.destination.hold(-weigh(parcel));
      freed += weigh(parcel);
    }
    closeOnceRecorded(aggregateId, more || !whole ? { aggregateId, destination: next } : undefined);
    if (freed >= worthWaking) {
      freed = 0;
      onChange();
    }
    return whole;
  }

  /** Apart from `finish`, so that the callback keeps no payload alive. */
  function closeOnceRecorded(aggregateId: string, next: Candidate | undefined): void {
    recorder.after(() => close(aggregateId, next));
  }

  return {
    get count() {
      return open.size;
    },
    get stopping() {
      return stop.aborted;
    },
    holds: (aggregateId) => open.has(aggregateId),
    rowsPerClaim,
    async claim(candidates) {
      const budget = rowsPerClaim();
      const requests = candidates.map(({ aggregateId, destination, behind }) => {
        open.set(aggregateId, (open.get(aggregateId) ?? 0) + 1);
        // Where many aggregates want a destination, a few long runs would fill it and leave the others waiting.
        const share = Math.min(budget / candidates.length, (3 * budget) / (destination.runs + candidates.length));
        return { aggregateId, maxRows: Math.max(1, Math.floor(share)), behind: behind?.tokens ?? noTokens };
      });
      const claimedAt = performance.now();
      const claim = { token: randomUUID(), claimedAt, expiresAt: claimedAt + settings.inFlightTimeout, unanswered: 0 };
      const mayStart = mayStartUntil(claimedAt + settings.startWithin);

      let runs: readonly Run[];
      try {
        runs = await store.claim(claim.token, requests, settings.batchBytes);
      } catch (error) {
        for (const { aggregateId } of candidates) close(aggregateId, undefined);
        throw error;
      }

      const rows = runs.reduce((sum, run) => sum + run.rows.length, 0);
      claim.unanswered = rows;
      let bytes = 0;
      candidates.forEach((candidate, index) => {
        const { aggregateId, destination, behind } = candidate;
        const run = runs[index];
        if (!run?.rows.length) {
          close(aggregateId, run?.more || behind ? { aggregateId, destination } : undefined);
          return;
        }
        for (const row of run.rows) bytes += bytesHeld(row.bytes);
        try {
          deliver(claim, candidate, run, mayStart);
        } catch (defect) {
          // This ends the process. The caller would take it for the database's error, and the lane would never close.
          void Promise.reject(defect);
        }
      });
      if (rows > 0) {
        bytesPerRow = Math.max(1, bytes / rows);
        meter.claimed(rows);
      }
      return rows;
    },
  };
}
