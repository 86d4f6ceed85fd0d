import {
  type CaptureHealth,
  describeBackfill,
  describeCleanup,
  describeGap,
  type Gap,
} from '../outbox/capture-health.ts';
import type { Note } from '../outbox/check.ts';
import type { Driver } from '../outbox/driver.ts';
import { fail, faultsOr, warn } from '../outbox/notes.ts';
import { RequestRefused } from './errors.ts';
import { type Request, withAdminStore } from './request.ts';

export function judgeCapture({ faults, gaps, backfill, cleanupBlocked }: CaptureHealth): Note[] {
  const found = [...faults, ...gaps.map(describeGap)].map(({ problem, fix }) => fail(problem, fix));
  const cleanup = cleanupBlocked === undefined ? undefined : describeCleanup(cleanupBlocked);
  return faultsOr('the trigger is in place, and there is no gap', [
    ...found,
    backfill && warn(describeBackfill(backfill), 'let the migration finish'),
    cleanup && warn(cleanup.problem, cleanup.fix),
  ]);
}

/** Ends the report of these gaps, or of none of them. */
export function acknowledgeGaps(
  driver: Driver,
  { ids, signal }: Request & { readonly ids: readonly string[] },
): Promise<readonly Gap[]> {
  return withAdminStore(driver, { access: 'write', signal }, async (store) => {
    const { gaps = [] } = (await store.captureHealth()) ?? {};
    const chosen = [...new Set(ids)].map((id) => {
      const gap = gaps.find((each) => String(each.id) === id);
      if (!gap) throw new RequestRefused('UnknownGap', `there is no gap ${id}: outbox-relay status lists them`);
      if (!gap.before) throw new RequestRefused('GapLasts', `gap ${id} has not ended: mend the capture first`);
      return gap;
    });
    await store.acknowledgeGaps({ ids: chosen.map(({ id }) => id) });
    return chosen;
  });
}
