import type { Clock } from '../outbox/clock.ts';
import type { Store } from '../outbox/store.ts';
import type { Settings } from '../spec/settings.ts';
import { type Call, callsThatWake } from './call.ts';
import { Claims } from './claims.ts';
import type { Dispatch } from './dispatch.ts';
import { Holdings } from './holdings.ts';
import { Intake } from './intake.ts';
import { Line } from './line.ts';
import type { Problems } from './problems.ts';
import type { Recorder } from './recorder.ts';
import { Runs } from './runs.ts';
import type { SendRun } from './send-run.ts';
import type { Meter } from './signals.ts';
import { createSleeper } from './sleeper.ts';
import { tuning } from './tuning.ts';

export interface SchedulerParts {
  readonly store: Store;
  readonly dispatch: Dispatch;
  readonly sendRun: SendRun;
  readonly recorder: Recorder;
  readonly problems: Problems;
  readonly settings: Settings;
  readonly meter: Meter;
  readonly clock: Clock;
  readonly stop: AbortSignal;
  /** False for a standby, and while no sink can be reached. */
  readonly mayClaim: () => boolean;
}

export interface Scheduler {
  /** When the loop last turned. */
  readonly turnedAt: number;
  /** Call it when `mayClaim` may have become true. */
  wake(): void;
  /** Resolves once `stop` has aborted and every run is released, to the aggregates that other relays must take on. */
  run(): Promise<readonly string[]>;
}

/**
 * The loop that decides what is claimed and sent. Each turn takes the results of the I/O that has ended, and then
 * begins more. Nothing outside a turn changes the line, the bookmarks, the holdings or a destination's room.
 */
export function createScheduler(parts: SchedulerParts): Scheduler {
  const { store, problems, settings, clock, stop, mayClaim } = parts;
  const { wake, sleep } = createSleeper(clock);
  let turnedAt = clock.now();
  let restUntil = 0;

  function resultOf<T>({ result }: Call<T>, activity: string): T | undefined {
    problems.database(activity, result?.ok ? undefined : result?.error);
    if (result?.ok) return result.value;
    if (activity !== 'search') restUntil = clock.now() + Math.min(tuning.claims.afterErrorMs, settings.retry.baseDelay);
    return undefined;
  }

  const line = new Line(settings.batchSize);
  const holdings = new Holdings();
  const shared = { ...parts, line, holdings, wake, resultOf, begin: callsThatWake(clock, wake) };
  const intake = new Intake(shared);
  const runs = new Runs({ ...shared, intake });
  const claims = new Claims({ ...shared, intake, runs });

  /** Returns when the next turn is due at the latest. */
  function turn(now: number): number {
    runs.collect();
    intake.collect();
    if (!settings.singleInstance) intake.heed(store.silences(), now);
    const paused = stop.aborted || !mayClaim();
    // The database can work on the next read while the rows of the last are prepared, which the next turn does.
    if (!paused && now >= restUntil && intake.readAhead(now, claims)) return now;
    const collectAt = claims.collect(now);

    if (paused) {
      intake.pause();
      for (const activity of ['claim', 'find', 'search']) problems.database(activity, undefined);
      return collectAt;
    }
    if (now < restUntil) return Math.min(collectAt, restUntil);
    claims.ask(now);
    const askAt = intake.ask(now, claims);
    return Math.min(collectAt, askAt, line.size > 0 ? now + tuning.sleep.waitingMs : Number.POSITIVE_INFINITY);
  }

  return {
    get turnedAt() {
      return turnedAt;
    },
    wake,
    async run() {
      stop.addEventListener('abort', wake);
      const inHand = new Set<string>();
      for (;;) {
        if (stop.aborted) {
          for (const aggregateId of holdings.aggregateIds()) inHand.add(aggregateId);
          for (const { aggregateId, followsRun } of line) if (followsRun) inHand.add(aggregateId);
        }
        turnedAt = clock.now();
        const nextAt = turn(turnedAt);
        if (stop.aborted && holdings.size === 0 && !claims.anyOpen) return [...inHand];
        await sleep(Math.min(nextAt - clock.now(), tuning.sleep.longestMs));
      }
    },
  };
}
