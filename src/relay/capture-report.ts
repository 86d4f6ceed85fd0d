import { type CaptureFault, describeGap } from '../outbox/capture-health.ts';
import type { Log } from '../outbox/log.ts';
import type { Store } from '../outbox/store.ts';
import type { RelayProblem } from '../spec/report.ts';
import { errorCodes } from './signals.ts';

/** The leader's latest look at the capture, as problems. Each is logged when it first appears. */
export interface CaptureReport {
  look(): Promise<void>;
  problems(): readonly RelayProblem[];
}

export function createCaptureReport(store: Pick<Store, 'watchCapture'>, log: Log): CaptureReport {
  let problems: readonly RelayProblem[] = [];
  let backfilling = false;
  function problemOf(reason: 'CaptureBroken' | 'CaptureGap', { problem, fix }: CaptureFault): RelayProblem {
    const message = `${problem}. To mend it: ${fix}`;
    if (!problems.some((known) => known.message === message)) {
      if (reason === 'CaptureGap')
        log.error({ ...errorCodes.captureGap, cause: problem, fix }, 'the capture has a gap');
      else log.error({ ...errorCodes.captureBroken, cause: problem, fix }, 'the capture is broken');
    }
    return { reason, message };
  }
  return {
    async look() {
      const { faults, gaps, backfill } = await store.watchCapture().catch((error) => {
        // A fault may have been mended meanwhile, but a gap stays until it is acknowledged.
        problems = problems.filter(({ reason }) => reason === 'CaptureGap');
        throw error;
      });
      if (backfill && !backfilling) log.info(backfill, 'a backfill is under way, and every event waits for it');
      backfilling = backfill !== undefined;
      problems = [
        ...faults.map((fault) => problemOf('CaptureBroken', fault)),
        ...gaps.map((gap) => problemOf('CaptureGap', describeGap(gap))),
      ];
    },
    problems: () => problems,
  };
}
