import type { Row } from '../../outbox/store.ts';
import { missingColumns } from './canonical.ts';

/** The row itself cannot be sent, whatever the broker does. The message never quotes its content. */
export class Unfit extends Error {}

export type SoundRow = Row & { readonly occurredAt: string };

/** The checks that come before routing, so that a corrupt row takes neither branch. */
export function assertSound(row: Row, maxEventBytes: number): asserts row is SoundRow {
  if (row.bytes > maxEventBytes) {
    throw new Unfit(`the row has ${row.bytes} bytes, over delivery.maxEventBytes (${maxEventBytes})`);
  }
  if (row.eventId === '') throw new Unfit('event_id is empty');
  if (row.shownId === '') throw new Unfit('captured_id, the id that the capture has mapped, is empty');
  if (row.occurredAt === null) throw new Unfit('occurred_at is not a time between the years 1 and 9999');
  if (row.neverDue) throw new Unfit('next_attempt_at was infinity, so the row would never have been sent');
  const missing = row.canonical && missingColumns(row.canonical, row.envelope);
  if (missing?.length) throw new Unfit(`the row is corrupt: it has canonical columns, but not ${missing.join(', ')}`);
  if (row.canonical && (row.payloadBytes ?? row.contentType ?? row.routeTopic ?? row.routeKey) !== null) {
    throw new Unfit(
      'a canonical row has its own bytes, media type, destination and key: ' +
        'set payload_bytes, payload_content_type, route_topic and route_key to NULL',
    );
  }
}
