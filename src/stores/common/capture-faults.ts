import type { CaptureFault } from '../../outbox/capture-health.ts';

/** A backfill that has saved no progress for so long is stuck. Its first reading of the table saves none. */
export const backfillPatienceMinutes = 5;

/** The faults that a capture can have in any database. `migrate` is how to migrate, and `sessions` where to see them. */
export const captureFaults = (source: string, migrate: string, sessions: string) =>
  ({
    gone: (table) => ({ problem: `${table} does not exist`, fix: `create it again, then ${migrate}` }),
    missing: (table) => ({
      problem: `${table} lacks the capture's trigger, so new rows are not copied: the trigger was dropped, or the table was made anew`,
      fix: migrate,
    }),
    renamed: (table) => ({
      problem: `${source} is now ${table}. Its rows are still copied, but those of a new ${source} would not be`,
      fix: 'give it its name back, or name it in spec.capture and migrate',
    }),
    column: (columns) => ({
      problem: `${source} no longer has the mapped column ${columns}, so new rows are kept as DEAD, and not sent`,
      fix: 'give the column its name back, or change spec.capture and migrate. The kept rows then go out in order',
    }),
    held: (eventId) => ({
      problem: `every event after ${eventId} waits, since the aggregate of that row could not be read`,
      fix: 'mend the mapping, or give up the rows of outbox-relay dead list --aggregate "(unknown)" with dead skip',
    }),
    interrupted: (rows) => ({
      problem: `every event waits until the backfill of ${source} has finished, but it has stopped after ${rows} rows`,
      fix: migrate,
    }),
    stuck: (rows) => ({
      problem: `every event waits until the backfill of ${source} has finished, but it has stood at ${rows} rows for over ${backfillPatienceMinutes} minutes`,
      fix: `see in ${sessions} what the migration's session waits for, and end that. If it waits for nothing, it is still reading the table`,
    }),
    mending: () => ({
      problem: 'every event waits until the kept rows have been mapped again',
      fix: 'wait for the migration or the relay to do that. If this lasts, the log of either has the cause',
    }),
  }) satisfies Record<string, (subject: string) => CaptureFault>;
