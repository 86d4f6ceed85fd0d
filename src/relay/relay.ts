import type { Log } from '../outbox/log.ts';
import type { Sink } from '../outbox/sink.ts';
import type { Backlog, Store } from '../outbox/store.ts';
import { ConfigError, messageOf, Refusal } from '../spec/errors.ts';
import type { RelayProblem, RelayReport } from '../spec/report.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import { ownerOf, settingsOf } from '../spec/settings.ts';
import { createDispatch } from './dispatch.ts';
import { createLanes } from './lanes.ts';
import { createLeadership } from './leader.ts';
import { createRouter } from './message/routing.ts';
import { clean } from './outcomes.ts';
import { Outlet } from './outlet.ts';
import { createPoller } from './poller.ts';
import { createRecorder } from './recorder.ts';
import { errorCodes, type Meter, rateLimited } from './signals.ts';
import { createBell, pause } from './waiting.ts';
import { createWaves } from './waves.ts';

export interface RelayParts {
  readonly resource: OutboxRelay;
  readonly store: Store;
  /** By the names that the spec gives them. */
  readonly sinks: ReadonlyMap<string, Sink>;
  readonly log: Log;
  readonly meter: Meter;
  /** On abort, sends under way finish and every other claimed row is handed back. */
  readonly stop: AbortSignal;
}

export interface Relay {
  /** Runs until `stop`, then closes the store and the sinks. Rejects only at the start, for a cause that waiting cannot mend. */
  run(): Promise<void>;
  report(): RelayReport;
  /** Whether the loop still turns, whatever its dependencies do. */
  alive(): boolean;
  sinksAvailable(): ReadonlyMap<string, boolean>;
  /** From the leader alone. */
  backlog(): Backlog | undefined;
}

/** Far longer than any one step of the loop may take. */
const stuckMs = 180_000;

export function createRelay({ resource, store, sinks, log, meter, stop }: RelayParts): Relay {
  const { spec } = resource;
  const settings = settingsOf(spec);
  const bell = createBell();
  const outlets = [...sinks].map(([name, sink]) => new Outlet(name, sink, settings, log));
  let schemaVersion: number | undefined;
  let ready = false;

  const databaseProblems = new Map<string, string>();
  const complain = rateLimited((fields, message) => log.error(fields, message));
  function onResult(activity: string, error: unknown): void {
    if (error === undefined || stop.aborted) {
      databaseProblems.delete(activity);
      return;
    }
    databaseProblems.set(activity, messageOf(error));
    complain({ ...errorCodes.databaseUnavailable, activity, cause: messageOf(error) }, 'a database call failed');
  }

  /** Problems of single rows, which are over once no row has had them for a while. */
  const passing = new Map<RelayProblem['reason'], { message: string; until: number }>();
  function note(reason: RelayProblem['reason'], message: string): void {
    passing.set(reason, { message, until: performance.now() + settings.troubleLasts });
  }
  const onUnrouted = (cause: string): void => note('SinkUnavailable', `an event has no route: ${cause}`);
  function onRefused(aggregateId: string, why: string): void {
    const cause = clean(`an update of aggregate ${JSON.stringify(aggregateId.slice(0, 200))} is refused: ${why}`);
    note('DatabaseUnavailable', cause);
    complain(
      { ...errorCodes.databaseUnavailable, activity: 'claim', cause },
      'an aggregate cannot be claimed; it waits',
    );
  }

  const leadership = createLeadership({ store, settings, log, meter, onElected: bell.ring, onResult });
  const standby = (): boolean => settings.singleInstance && !leadership.isLeader();
  const dispatch = createDispatch(createRouter(spec), outlets, {
    maxEventBytes: settings.maxEventBytes,
    verifyChecksum: spec.routing.canonical.verifyChecksum,
    source: spec.routing.legacy.source ?? `/outbox-relay/${ownerOf(resource)}`,
  });
  const recorder = createRecorder(store, log, meter, stop);
  const poller = createPoller({
    store,
    dispatch,
    recorder,
    settings,
    bell,
    mayClaim() {
      const may = !standby() && outlets.some((outlet) => outlet.reachable);
      if (!may) databaseProblems.delete('claim');
      return may;
    },
    onResult: (error) => onResult('claim', error),
    onRefused,
  });
  const lanes = createLanes({
    store,
    dispatch,
    sendRun: createWaves({ settings, recorder, log, meter, onUnrouted }),
    recorder,
    settings,
    meter,
    stop,
    onMore: poller.suggest,
    onChange: bell.ring,
  });

  function checkReady(): void {
    if (!ready && schemaVersion !== undefined && outlets.every((outlet) => outlet.everReached)) {
      ready = true;
      log.info({ mode: spec.mode, schema_version: schemaVersion }, 'ready');
    }
    bell.ring();
  }

  /** Keeps trying, so that mending a password or starting the database is enough. */
  async function open(): Promise<Awaited<ReturnType<Store['open']>> | undefined> {
    while (!stop.aborted) {
      try {
        const table = await store.open();
        onResult('open', undefined);
        return table;
      } catch (error) {
        if (error instanceof Refusal || error instanceof ConfigError) throw error;
        onResult('open', error);
        await pause(1000, stop);
      }
    }
    return undefined;
  }

  return {
    async run() {
      try {
        const table = await open();
        if (!table) return;
        schemaVersion = table.schemaVersion;
        // A probe or a chore may be stuck on a silent connection. Closing ends it, so stopping waits for neither.
        for (const outlet of outlets) void outlet.watch(stop, checkReady);
        void leadership.run(spec.reaper, table.adopted, stop);
        await poller.run(lanes, stop);
        await store
          .releaseLease()
          .catch((error) => log.warn({ cause: messageOf(error) }, 'the lease is left to expire'));
      } finally {
        await Promise.all([store.close(), ...outlets.map(({ sink }) => sink.close())]);
      }
    },
    report() {
      const problems: RelayProblem[] = [...new Set(databaseProblems.values())].map((message) => ({
        reason: 'DatabaseUnavailable',
        message,
      }));
      for (const outlet of schemaVersion === undefined ? [] : outlets) {
        const problem = outlet.problem();
        if (problem) problems.push({ reason: 'SinkUnavailable', message: `sink "${outlet.name}": ${problem}` });
      }
      for (const [reason, { message, until }] of passing) {
        if (until > performance.now()) problems.push({ reason, message });
      }
      const backlog = leadership.backlog();
      return {
        ready,
        leader: leadership.isLeader(),
        standby: standby(),
        schemaVersion,
        problems,
        backlog: backlog && {
          pending: backlog.counts.PENDING + backlog.counts.IN_FLIGHT + backlog.counts.FAILED,
          dead: backlog.counts.DEAD,
          blockedAggregates: backlog.blockedAggregates,
          oldest: backlog.oldest,
        },
      };
    },
    alive: () => schemaVersion === undefined || stop.aborted || performance.now() - poller.turnedAt < stuckMs,
    sinksAvailable: () => new Map(outlets.map((outlet) => [outlet.name, outlet.problem() === undefined])),
    backlog: leadership.backlog,
  };
}
