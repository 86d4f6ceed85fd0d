import type { Head, Store } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import type { Destination } from './destination.ts';
import type { Dispatch } from './dispatch.ts';
import type { Candidate, Lanes } from './lanes.ts';
import type { Recorder } from './recorder.ts';
import { createRefusals } from './refusals.ts';
import { Rotation } from './rotation.ts';
import type { Bell } from './waiting.ts';

export interface PollerParts {
  readonly store: Pick<Store, 'scan' | 'oldest' | 'recent'>;
  readonly dispatch: Dispatch;
  readonly recorder: Recorder;
  readonly settings: Settings;
  readonly bell: Bell;
  readonly mayClaim: () => boolean;
  /** Told of each database error, and with undefined of each success. */
  readonly onResult: (error: unknown) => void;
  /** The database will not let this aggregate's next rows be claimed. */
  readonly onRefused: (aggregateId: string, cause: string) => void;
}

export interface Poller {
  /** When the loop last turned, by the monotonic clock. */
  readonly turnedAt: number;
  suggest(candidate: Candidate): void;
  /** Resolves once `stop` has aborted and every lane has closed. */
  run(lanes: Lanes, stop: AbortSignal): Promise<void>;
}

interface Choice {
  /** Up to one claim's worth. */
  readonly candidates: Candidate[];
  /** The last of them, if there was no place for all. */
  readonly cutAt?: string;
  /** With those that were full. */
  readonly destinations: Set<Destination>;
}

const maxOpenClaims = 2;
/** In batches. Another claim may take the room while a sweep's page is read, and the sweep does not come back. */
const sweepSlack = 1.5;
/** A full page of recent rows for a destination that has no room will be much the same a moment later. */
const inVainRestFactor = 8;
const minPollMs = 5;
const longestSleepMs = 5000;
const afterErrorMs = 500;

/**
 * Decides what to claim next, from three sources in turn: aggregates known to have more, rows that have just come
 * due, and the rotation. All three are hints, and the claim alone upholds order.
 */
export function createPoller(parts: PollerParts): Poller {
  const { store, dispatch, recorder, settings, bell, mayClaim, onResult, onRefused } = parts;
  const rotation = new Rotation(settings.pollInterval);
  const suggested = new Map<string, Candidate>();
  const refusals = createRefusals(settings.retry.baseDelay, onRefused);
  let openClaims = 0;
  let turnedAt = performance.now();
  let recentDueAt = 0;
  let recentFoundAt = Number.NEGATIVE_INFINITY;
  let restUntil = 0;

  function suggest(candidate: Candidate): void {
    if (suggested.size < 4 * settings.batchSize || suggested.has(candidate.aggregateId)) {
      suggested.set(candidate.aggregateId, candidate);
    } else {
      rotation.hurry();
    }
    bell.ring();
  }

  function failed(error: unknown): void {
    onResult(error);
    restUntil = performance.now() + Math.min(afterErrorMs, settings.retry.baseDelay);
    rotation.hurry();
  }

  function start(lanes: Lanes, candidates: readonly Candidate[], onRows?: () => void): void {
    if (candidates.length === 0) return;
    openClaims++;
    void refusals
      .claim(lanes, candidates)
      .then((rows) => {
        onResult(undefined);
        if (rows > 0) onRows?.();
      }, failed)
      .finally(() => {
        openClaims--;
        bell.ring();
      });
  }

  function choose(lanes: Lanes, heads: readonly Head[], slack = 0): Choice {
    const now = performance.now();
    const limit = lanes.rowsPerClaim();
    const candidates: Candidate[] = [];
    const destinations = new Set<Destination>();
    const seen = new Set<string>();
    for (const head of heads) {
      const { aggregateId } = head;
      if (seen.has(aggregateId) || refusals.has(aggregateId, now) || lanes.holds(aggregateId)) continue;
      seen.add(aggregateId);
      if (candidates.length === limit) return { candidates, destinations, cutAt: candidates.at(-1)?.aggregateId };
      const destination = dispatch.destinationOf(head);
      destinations.add(destination);
      const hasRoom = destination.hasRoom(now, slack);
      if (head.overdue || !hasRoom) rotation.sawBacklog(destination);
      if (hasRoom) candidates.push({ aggregateId, destination });
      else rotation.hurry();
    }
    return { candidates, destinations };
  }

  async function takeSuggested(lanes: Lanes, now: number): Promise<boolean> {
    const limit = lanes.rowsPerClaim();
    const candidates: Candidate[] = [];
    for (const candidate of suggested.values()) {
      if (candidates.length === limit) break;
      if (!candidate.destination.hasRoom(now)) continue;
      suggested.delete(candidate.aggregateId);
      if (candidate.behind || !lanes.holds(candidate.aggregateId)) candidates.push(candidate);
    }
    start(lanes, candidates);
    return candidates.length > 0;
  }

  /** Traffic tends to go on, so the wait grows with the time since the last event. */
  const recentWaitMs = (now: number): number =>
    Math.min(Math.max(minPollMs, (now - recentFoundAt) / 20), settings.pollInterval);

  function sawRecent(found: boolean, askedAt: number, restFactor = 1): void {
    const done = performance.now();
    if (found) recentFoundAt = done;
    recentDueAt = done + Math.max(recentWaitMs(done), Math.min((done - askedAt) * restFactor, settings.pollInterval));
  }

  async function takeRecent(lanes: Lanes, now: number): Promise<boolean> {
    if (now < recentDueAt) return false;
    // At rest one query serves for both.
    if (rotation.seesAllAtOnce && recentWaitMs(now) === settings.pollInterval) return step(lanes, now);
    const { heads, partial } = await store.recent();
    onResult(undefined);
    const { candidates, cutAt } = choose(lanes, heads);
    if (partial || cutAt !== undefined) rotation.hurry();
    sawRecent(candidates.length > 0, now, partial && candidates.length < heads.length / 2 ? inVainRestFactor : 1);
    start(lanes, candidates);
    return true;
  }

  async function takeRotation(lanes: Lanes, now: number): Promise<boolean> {
    return now >= rotation.dueAt(now) && step(lanes, now);
  }

  async function step(lanes: Lanes, now: number): Promise<true> {
    const { sweptTo, cursor } = rotation;
    const sweeping = rotation.sweeps(now);
    const page = sweeping ? store.oldest(sweptTo, lanes.rowsPerClaim()) : store.scan(cursor);
    if (sweeping) page.catch(() => rotation.sweepFailed());
    const { heads, next } = await page;
    onResult(undefined);
    const tookMs = performance.now() - now;
    const { candidates, cutAt, destinations } = choose(lanes, heads, sweeping ? sweepSlack : 0);
    if (sweeping) rotation.swept(next, destinations, tookMs);
    else rotation.walked(cutAt ?? next, candidates.length > settings.batchSize / 20, tookMs);
    if (rotation.seesAllAtOnce) sawRecent(candidates.length > 0 && heads.some((head) => !head.overdue), now);
    const missedByHints = cutAt !== undefined || heads.some((head) => head.overdue);
    start(lanes, candidates, missedByHints ? () => rotation.hurry() : undefined);
    return true;
  }

  const sources = [takeSuggested, takeRecent, takeRotation];

  return {
    get turnedAt() {
      return turnedAt;
    },
    suggest,
    async run(lanes, stop) {
      stop.addEventListener('abort', bell.ring);
      for (let idleSources = 0; !stop.aborted; ) {
        const now = performance.now();
        turnedAt = now;
        if (now < restUntil) {
          await bell.wait(restUntil - now);
        } else if (!mayClaim() || openClaims >= maxOpenClaims || recorder.waiting > 3 * settings.batchSize) {
          await bell.wait(Math.min(settings.pollInterval, longestSleepMs));
        } else if (idleSources === sources.length) {
          await bell.wait(Math.min(recentDueAt - now, rotation.dueAt(now) - now, longestSleepMs));
          idleSources = 0;
        } else {
          const source = sources.shift() as (typeof sources)[number];
          sources.push(source);
          idleSources = (await source(lanes, now).catch(failed)) ? 0 : idleSources + 1;
        }
      }
      while (lanes.count + openClaims > 0) await bell.wait(longestSleepMs);
    },
  };
}
