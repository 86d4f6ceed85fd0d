import type { OutboxRelay } from '../../../spec/schema.ts';
import { namesOf } from '../names.ts';
import { captureNamesOf } from './names.ts';

export { checkCapture, checkCaptureServer } from './check.ts';
export { installCapture } from './install.ts';
export { removalScript, removeCapture } from './remove.ts';

/** A trigger's code depends on the table's columns, and the server cannot make a trigger from text that it has put together. */
export const captureScript = (_resource: OutboxRelay): string =>
  `-- This script does NOT install the capture: on MySQL its trigger is written from the columns that the table has.
-- Run outbox-relay migrate once with database.migrations: Managed, and again when spec.capture changes.
-- Until then no row is copied, migrate --check fails, and no relay starts.`;

/** What the relay's user needs beyond its own table. */
export function captureRights(resource: OutboxRelay): string[] {
  const { capture, database } = resource.spec;
  if (!capture) return [];
  const { record, kept, look } = captureNamesOf(namesOf(database));
  const onSource = `SELECT${capture.cleanup === 'Delete' ? ', DELETE' : ''} ON ${namesOf(capture).table}`;
  return [`SELECT, UPDATE ON ${record}`, `SELECT, INSERT, DELETE ON ${kept}`, `EXECUTE ON PROCEDURE ${look}`, onSource];
}
