import { describeCleanup } from '../outbox/capture-health.ts';
import type { Log } from '../outbox/log.ts';
import type { Store } from '../outbox/store.ts';
import { messageOf } from '../spec/errors.ts';
import type { RelayProblem } from '../spec/report.ts';
import { errorCodes } from './signals.ts';
import { tuning } from './tuning.ts';

/** The leader's chore under `cleanup: Delete`. No event waits for it, so its failures are a problem of their own. */
export interface Cleanup {
  step(): Promise<void>;
  restMs(tookMs: number): number;
  problems(): readonly RelayProblem[];
}

export function createCleanup(store: Pick<Store, 'cleanUp'>, log: Log, stop: AbortSignal): Cleanup {
  let more = false;
  let cause: string | undefined;
  return {
    async step() {
      const result = await store.cleanUp().catch((error) => ({ more: false, problem: messageOf(error) }));
      more = result.more;
      // A row that failed before may be among those that are still to be tried.
      if (stop.aborted || (more && result.problem === undefined)) return;
      if (result.problem !== undefined && result.problem !== cause) {
        log.error({ ...errorCodes.cleanupBlocked, cause: result.problem }, 'published rows cannot be deleted');
      }
      cause = result.problem;
    },
    restMs: (tookMs) => (more ? tookMs : tuning.cleanupRestMs),
    problems: () =>
      cause === undefined ? [] : [{ reason: 'CleanupBlocked', message: describeCleanup(cause).problem }],
  };
}
