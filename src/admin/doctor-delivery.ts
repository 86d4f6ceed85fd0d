import type { Note, Traffic } from '../outbox/check.ts';
import { fail, ok, warn } from '../outbox/notes.ts';
import type { OutboxRelay } from '../spec/schema.ts';

/** A relay that works finds a free event within this time. */
const promptSeconds = 15;

/** Whether due events are being delivered, whatever the other checks have or have not found. */
export async function checkDelivery(traffic: Traffic, resource: OutboxRelay, observeMs: number): Promise<Note[]> {
  const due = await traffic.dueHeads();
  if (due.aggregates === 0) return [ok('no event is due')];
  const seconds = Math.floor(due.longestWaitSeconds);
  const waiting = `events are due in ${due.aggregates} aggregate${due.aggregates === 1 ? '' : 's'}, the oldest for ${seconds} s`;
  if (resource.spec.capture && (await traffic.captureHealth()).backfill) {
    return [warn(`${waiting}; they wait for the backfill`, 'let the migration finish')];
  }

  const { lease, now } = await traffic.ownership();
  if (!lease || lease.until <= now) {
    return resource.spec.suspend
      ? [warn(`${waiting}, and the relay is suspended`, 'set suspend: false when they are to go')]
      : [fail(`${waiting}, and no relay is running`, 'start one, or read why it stopped in its log or its status')];
  }
  if (seconds < promptSeconds) return [ok(waiting)];
  if (await due.watch({ observeMs })) {
    return [warn(`${waiting}; they are leaving`, 'wait, or if the wait grows, see docs/runbooks/outbox-lag.md')];
  }
  return [
    fail(
      `${waiting}, and none of the oldest was delivered in ${observeMs / 1000} s`,
      "mend what else is found here, or the problem that the relay names in its /status, its log and its resource's status",
    ),
  ];
}
