import { type Clock, pause } from '../outbox/clock.ts';
import type { Log } from '../outbox/log.ts';
import type { Backlog, Store } from '../outbox/store.ts';
import { durationMs } from '../spec/duration.ts';
import { messageOf } from '../spec/errors.ts';
import type { RelaySpec } from '../spec/schema.ts';
import type { Settings } from '../spec/settings.ts';
import type { Cleanup } from './cleanup.ts';
import type { Meter } from './signals.ts';
import { tuning } from './tuning.ts';

export interface LeaderParts {
  readonly store: Pick<Store, 'verify' | 'holdLease' | 'announce' | 'conflict' | 'reap' | 'backlog' | 'countVanished'>;
  readonly settings: Settings;
  readonly log: Log;
  readonly meter: Meter;
  readonly clock: Clock;
  readonly onElected: () => void;
  readonly cleanup?: Cleanup | undefined;
  /** Looks at the resource's capture, if it has one. */
  readonly watchCapture?: (() => Promise<void>) | undefined;
  readonly onVanished: (rows: number) => void;
  /** Told of each database error, and with undefined of each success. */
  readonly onResult: (activity: string, error: unknown) => void;
}

/** The lease, the check of the table that every process repeats, and the chores that only the lease's holder does. */
export interface Leadership {
  isLeader(): boolean;
  /** Undefined unless this process leads, and has measured it lately. */
  backlog(): Backlog | undefined;
  /** From `stop` until `gone` the process finishes its sends. It then only announces itself, lest it be taken for dead. */
  run(reaper: RelaySpec['reaper'], adopted: boolean, stop: AbortSignal, gone: AbortSignal): Promise<void>;
}

const defaultRetention = '7d';

export function createLeadership(parts: LeaderParts): Leadership {
  const { store, settings, log, meter, clock, onElected, onVanished, onResult } = parts;
  let leadsUntil = 0;
  let backlog: Backlog | undefined;
  let backlogUntil = 0;
  const isLeader = (): boolean => clock.now() < leadsUntil;

  async function attempt(activity: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      onResult(activity, undefined);
      return true;
    } catch (error) {
      onResult(activity, error);
      return false;
    }
  }

  async function keepLease(stop: AbortSignal, gone: AbortSignal): Promise<void> {
    let announced: boolean | undefined;
    while (!gone.aborted) {
      await attempt('lease', async () => {
        if (stop.aborted) return store.announce(settings.lease);
        const askedAt = clock.now();
        const wasLeader = isLeader();
        const held = await store.holdLease(settings.lease);
        leadsUntil = held ? askedAt + settings.lease : 0;
        if (!wasLeader) backlog = undefined;
        if (held && !wasLeader) onElected();
        if (held === announced || store.conflict()) return;
        announced = held;
        if (held) log.info({}, 'holding the lease');
        else if (settings.singleInstance) log.info({}, 'standing by: another process holds the lease');
        else log.info({}, 'claiming beside another process, which holds the lease');
      });
      await pause(clock, settings.lease / 5, gone);
    }
  }

  async function keepVerifying(stop: AbortSignal): Promise<void> {
    for (;;) {
      await pause(clock, settings.lease / 3, stop);
      if (stop.aborted) return;
      if (!(await attempt('table', store.verify))) backlog = undefined;
    }
  }

  /** Runs `work` whenever this process leads, with the rest that `restMs` asks for after each success. */
  async function chore(
    activity: string,
    stop: AbortSignal,
    work: () => Promise<void>,
    restMs: (tookMs: number) => number,
  ): Promise<void> {
    while (!stop.aborted) {
      if (isLeader()) {
        const startedAt = clock.now();
        const done = await attempt(activity, work);
        await pause(clock, done ? restMs(clock.now() - startedAt) : settings.lease, stop);
      } else {
        onResult(activity, undefined);
        await pause(clock, Math.min(settings.lease / 5, 1000), stop);
      }
    }
  }

  async function reap(retentionMs: number, stop: AbortSignal): Promise<void> {
    let total = 0;
    let startedAt = clock.now();
    for await (const rows of store.reap(retentionMs)) {
      total += rows;
      meter.reaped(rows);
      await pause(clock, (clock.now() - startedAt) * tuning.reaperRestFactor, stop);
      if (stop.aborted || !isLeader()) break;
      startedAt = clock.now();
    }
    if (total > 0) log.info({ rows: total }, 'reaped published rows');
  }

  /** No event waits for this, and the other chores report a database that fails. */
  async function lookForVanished(): Promise<void> {
    try {
      const rows = await store.countVanished();
      if (rows > 0) onVanished(rows);
    } catch (error) {
      log.warn({ cause: messageOf(error) }, 'could not look for rows that vanish unsent');
    }
  }

  return {
    isLeader,
    backlog: () => (isLeader() && clock.now() < backlogUntil ? backlog : undefined),
    async run(reaper, adopted, stop, gone) {
      const { gauges } = tuning;
      let lastTookMs = 0;
      let restMs: number = gauges.minRestMs;
      const measure = async (): Promise<void> => {
        const startedAt = clock.now();
        try {
          backlog = await store.backlog();
        } catch (error) {
          backlog = undefined;
          throw error;
        }
        const tookMs = clock.now() - startedAt;
        // A slow count of a small backlog may have waited for a lock, so only the second in a row earns a long rest.
        const earnedMs = (backlog.estimated ? tookMs : Math.min(tookMs, lastTookMs)) * gauges.restFactor;
        restMs = Math.min(Math.max(earnedMs, gauges.minRestMs), gauges.maxRestMs);
        lastTookMs = tookMs;
        // A count that hangs does not fail for a long time, so the figures last only until the next is overdue.
        backlogUntil = clock.now() + restMs + Math.max(settings.statementTimeout, 4 * tookMs);
      };
      const loops = [keepLease(stop, gone), keepVerifying(stop), chore('backlog', stop, measure, () => restMs)];
      // The rest gives the database's statistics time to catch up.
      const afterLooking = (tookMs: number): number =>
        Math.max((settings.lease * 2) / 3, gauges.minRestMs, 10 * tookMs);
      loops.push(chore('vanished', stop, lookForVanished, afterLooking));
      if (parts.watchCapture) loops.push(chore('capture', stop, parts.watchCapture, () => afterLooking(0)));
      if (parts.cleanup) loops.push(chore('cleanup', stop, parts.cleanup.step, parts.cleanup.restMs));

      const retention = reaper.retention ?? (adopted ? undefined : defaultRetention);
      if (reaper.enabled && retention !== undefined) {
        const work = (): Promise<void> => reap(durationMs(retention), stop);
        loops.push(chore('reaper', stop, work, () => durationMs(reaper.interval)));
      } else if (reaper.enabled) {
        log.info({}, 'the table was adopted, so nothing is reaped until reaper.retention is set');
      }
      await Promise.all(loops);
    },
  };
}
