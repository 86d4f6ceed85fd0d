import type { Clock } from '../outbox/clock.ts';
import { SchemaFault } from '../outbox/driver.ts';
import type { Log } from '../outbox/log.ts';
import { vanishingMend } from '../outbox/vanishing.ts';
import { messageOf } from '../spec/errors.ts';
import type { RelayProblem } from '../spec/report.ts';
import type { Settings } from '../spec/settings.ts';
import { clean } from './outcomes.ts';
import { errorCodes, rateLimited } from './signals.ts';

/** Logs what is wrong with the database or with single rows, and keeps it for the relay's report. */
export interface Problems {
  /** Told of each error of an activity, and with undefined of each success. */
  database(activity: string, error: unknown): void;
  /** The database will not let this aggregate's next rows be claimed. */
  refused(aggregateId: string, why: string): void;
  /** The database will not let an outcome be recorded, so that its row is sent again when its claim ends. */
  unrecorded(why: string): void;
  unrouted(cause: string, fields: object): void;
  /** An event keeps failing at no cost of an attempt, though its destination takes others. It is due again in `dueInMs`. */
  blocked(eventId: string, cause: string, dueInMs: number): void;
  /** At least so many rows were deleted before they were sent. */
  vanished(rows: number): void;
  ofDatabase(): RelayProblem[];
  /** Those of single rows are over once no row has had them for `lastsMs`. */
  ofRows(): RelayProblem[];
}

/** A loss leaves no row to show, so it is reported for long enough to raise an alert. */
const vanishingLastsMs = 900_000;

export function createProblems(parts: { log: Log; clock: Clock; stop: AbortSignal; settings: Settings }): Problems {
  const { log, clock, stop, settings } = parts;
  const lastsMs = settings.troubleLasts;
  const byActivity = new Map<string, RelayProblem>();
  const byReason = new Map<RelayProblem['reason'], { message: string; until: number }>();
  const complainOfDatabase = rateLimited((fields, message) => log.error(fields, message), clock);
  const complainOfTable = rateLimited((fields, message) => log.error(fields, message), clock);
  const complainOfRoute = rateLimited((fields, message) => log.error(fields, message), clock);
  return {
    database(activity, error) {
      if (error === undefined || stop.aborted) {
        byActivity.delete(activity);
        return;
      }
      const cause = messageOf(error);
      if (error instanceof SchemaFault) {
        byActivity.set(activity, { reason: 'TableUnusable', message: cause });
        complainOfTable({ ...errorCodes.tableUnusable, cause }, 'the table cannot be used; events wait');
        return;
      }
      byActivity.set(activity, { reason: 'DatabaseUnavailable', message: cause });
      complainOfDatabase({ ...errorCodes.databaseUnavailable, activity, cause }, 'a database call failed');
    },
    refused(aggregateId, why) {
      const cause = clean(`an update of aggregate ${JSON.stringify(aggregateId.slice(0, 200))} is refused: ${why}`);
      byReason.set('DatabaseUnavailable', { message: cause, until: clock.now() + lastsMs });
      const fields = { ...errorCodes.databaseUnavailable, activity: 'claim', cause };
      complainOfDatabase(fields, 'an aggregate cannot be claimed; it waits');
    },
    unrecorded(why) {
      const message = clean(`an outcome cannot be recorded, so its event is sent again and again: ${why}`);
      byReason.set('DatabaseUnavailable', { message, until: clock.now() + lastsMs + settings.inFlightTimeout });
    },
    unrouted(cause, fields) {
      byReason.set('SinkUnavailable', { message: `an event has no route: ${cause}`, until: clock.now() + lastsMs });
      complainOfRoute({ ...errorCodes.sinkUnavailable, ...fields }, 'an event has no route; it waits');
    },
    blocked(eventId, cause, dueInMs) {
      const message = clean(
        `event ${JSON.stringify(eventId.slice(0, 200))} keeps failing, and blocks its aggregate: ${cause}`,
      );
      const until = clock.now() + dueInMs + settings.retry.baseDelay + settings.publishTimeout;
      byReason.set('EventBlocked', { message, until });
    },
    vanished(rows) {
      const message = `rows are deleted before they are sent, and their events are lost: ${vanishingMend}`;
      byReason.set('EventsVanishing', { message, until: clock.now() + vanishingLastsMs });
      log.error({ ...errorCodes.eventsVanishing, rows }, 'rows were deleted before they were sent');
    },
    ofDatabase: () => [...new Map([...byActivity.values()].map((problem) => [problem.message, problem])).values()],
    ofRows: () =>
      [...byReason]
        .filter(([, { until }]) => until > clock.now())
        .map(([reason, { message }]) => ({ reason, message })),
  };
}
