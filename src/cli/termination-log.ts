import { writeFileSync } from 'node:fs';

/**
 * In a pod, this is how a failure's cause or a migration's warnings reach the resource's status. A command under
 * `kubectl exec` inherits the variable, and its words would pass for those of the container's next exit.
 */
export function writeTerminationLog(message: string): void {
  const path = process.env.OUTBOX_RELAY_TERMINATION_LOG;
  if (path && process.pid === 1) writeFileSync(path, message);
}
