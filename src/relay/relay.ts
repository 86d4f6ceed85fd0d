import { longestLagOf, pendingOf } from '../outbox/backlog.ts';
import { type Clock, pause, systemClock } from '../outbox/clock.ts';
import type { Log } from '../outbox/log.ts';
import type { Sink } from '../outbox/sink.ts';
import type { Backlog, Store } from '../outbox/store.ts';
import { ConfigError, messageOf, Refusal } from '../spec/errors.ts';
import type { RelayProblem, RelayReport } from '../spec/report.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { settingsOf } from '../spec/settings.ts';
import { createCaptureReport } from './capture-report.ts';
import { createCleanup } from './cleanup.ts';
import { createDispatch } from './dispatch.ts';
import { createFailures } from './failures.ts';
import { createLeadership } from './leader.ts';
import { createProblems } from './problems.ts';
import { createRecorder } from './recorder.ts';
import { createScheduler } from './scheduler.ts';
import { createSender } from './send-run.ts';
import type { Meter } from './signals.ts';
import { SinkHealth } from './sink-health.ts';
import { tuning } from './tuning.ts';

export interface RelayParts {
  readonly resource: OutboxRelay;
  readonly store: Store;
  /** By the names that the spec gives them. */
  readonly sinks: ReadonlyMap<string, Sink>;
  readonly log: Log;
  readonly meter: Meter;
  /** On abort, sends under way finish and every other claimed row is handed back. */
  readonly stop: AbortSignal;
  /** The process has run on another database, and so waits for whatever is wrong with this one to be mended. */
  readonly hasMoved?: boolean;
  /** Sinks that were down before this relay replaced another. It is ready without them. */
  readonly excusedSinks?: readonly string[] | undefined;
  readonly clock?: Clock;
  /** Draws the jitter of retries, in [0, 1). */
  readonly random?: () => number;
}

export interface Relay {
  /** Runs until `stop`, then closes the store and the sinks. Rejects only at the start, for a cause that waiting cannot mend. */
  run(): Promise<void>;
  report(): RelayReport;
  /** Whether the loop still turns, whatever its dependencies do. */
  alive(): boolean;
  /** From the leader alone. */
  backlog(): Backlog | undefined;
}

export function createRelay(parts: RelayParts): Relay {
  const { resource, store, log, stop, clock = systemClock, random = Math.random } = parts;
  const { spec } = resource;
  const settings = settingsOf(spec);
  let published = 0;
  const meter: Meter = {
    ...parts.meter,
    recorded(status, rows) {
      if (status === 'PUBLISHED') published += rows;
      parts.meter.recorded(status, rows);
    },
  };
  const problems = createProblems({ log, clock, stop, settings });
  const common = { store, settings, problems, log, meter, clock, stop };
  const sinks = [...parts.sinks].map(([name, sink]) => new SinkHealth(name, sink, { ...parts, ...common }));
  let schemaVersion: number | undefined;
  let ready = false;

  const recorder = createRecorder(common);
  const scheduler = createScheduler({
    ...common,
    recorder,
    dispatch: createDispatch(resource, sinks),
    sendRun: createSender({ ...common, recorder, recordFailure: createFailures({ ...common, recorder, random }) }),
    mayClaim: () => !standby() && !store.conflict() && sinks.some(({ reachable }) => reachable),
  });
  const capture = spec.capture && createCaptureReport(store, log);
  const cleanup = spec.capture?.cleanup === 'Delete' ? createCleanup(store, log, stop) : undefined;
  const leadership = createLeadership({
    ...common,
    watchCapture: capture?.look,
    cleanup,
    onElected: scheduler.wake,
    onVanished: problems.vanished,
    onResult: problems.database,
  });
  const standby = (): boolean => settings.singleInstance && !leadership.isLeader();

  function checkReady(): void {
    if (!ready && schemaVersion !== undefined && sinks.every((sink) => sink.allowsReady)) {
      ready = true;
      log.info({ mode: spec.mode, schema_version: schemaVersion }, 'ready');
    }
    scheduler.wake();
  }

  /** Keeps trying, so that mending a password or starting the database is enough. */
  async function open(): Promise<Awaited<ReturnType<Store['open']>> | undefined> {
    while (!stop.aborted) {
      try {
        const table = await store.open();
        problems.database('open', undefined);
        return table;
      } catch (error) {
        if (!parts.hasMoved && (error instanceof Refusal || error instanceof ConfigError)) throw error;
        problems.database('open', error);
        await pause(clock, tuning.reopenMs, stop);
      }
    }
    return undefined;
  }

  return {
    async run() {
      const gone = new AbortController();
      try {
        const table = await open();
        if (!table) return;
        schemaVersion = table.schemaVersion;
        // A probe or a chore may be stuck on a silent connection. Closing ends it, so stopping waits for neither.
        for (const sink of sinks) void sink.watch(stop, checkReady);
        void leadership.run(spec.reaper, table.adopted, stop, gone.signal);
        const inHand = await scheduler.run();
        await recorder.finished();
        // The next holder of the lease starts from the oldest event, but replicas that are running do not.
        if (!settings.singleInstance) {
          await store
            .handOver(inHand)
            .catch((error) => log.warn({ cause: messageOf(error) }, 'some aggregates are left for the others to find'));
        }
        gone.abort();
        await store
          .releaseLease()
          .catch((error) => log.warn({ cause: messageOf(error) }, 'the lease is left to expire'));
      } finally {
        gone.abort();
        await Promise.all([store.close(), ...sinks.map(({ sink }) => sink.close())]);
      }
    },
    report() {
      const states = sinks.map((sink) => {
        const cause = sink.problem();
        return { name: sink.name, available: cause === undefined, cause };
      });
      const ofSinks = (schemaVersion === undefined ? [] : states).flatMap(({ name, cause }): RelayProblem[] =>
        cause ? [{ reason: 'SinkUnavailable', message: `sink "${name}": ${cause}` }] : [],
      );
      const conflict = store.conflict();
      const ofOwner: RelayProblem[] = conflict ? [{ reason: 'OwnerConflict', message: conflict }] : [];
      const ofCapture = capture && leadership.isLeader() ? capture.problems() : [];
      const ofCleanup = cleanup && leadership.isLeader() ? cleanup.problems() : [];
      const undeleted = store.undeleted?.();
      const ofDeletes: RelayProblem[] = undeleted ? [{ reason: 'CleanupBlocked', message: undeleted }] : [];
      const backlog = leadership.backlog();
      return {
        ready,
        reachedSinks: sinks.filter(({ reachable }) => reachable).map(({ name }) => name),
        leader: leadership.isLeader(),
        standby: standby(),
        schemaVersion,
        published,
        sinks: states,
        problems: [
          ...problems.ofDatabase(),
          ...ofOwner,
          ...ofSinks,
          ...ofCapture,
          ...problems.ofRows(),
          ...ofCleanup,
          ...ofDeletes,
        ],
        backlog: backlog && {
          pending: pendingOf(backlog),
          estimated: backlog.estimated,
          dead: backlog.counts.DEAD,
          blockedAggregates: backlog.blockedAggregates,
          oldest: backlog.oldest,
          lagSeconds: longestLagOf(backlog),
          liveLagSeconds: backlog.liveLagSeconds,
        },
      };
    },
    alive: () => schemaVersion === undefined || stop.aborted || clock.now() - scheduler.turnedAt < tuning.stuckMs,
    backlog: leadership.backlog,
  };
}
