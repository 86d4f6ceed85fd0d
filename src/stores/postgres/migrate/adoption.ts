// What `migrate` says and checks about adopting a table, beyond the shape and the rows that 001_preflight.sql checks.
import { MigrationRefused } from '../../../outbox/migrator.ts';
import { readCatalog } from '../assumptions/catalog.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../queryable.ts';
import { readCounters } from '../vanished/counters.ts';

/** Fewer than these may have been deleted by hand. */
const telling = 10;

const useCapture =
  'spec.capture relays a table without changing it, and `outbox-relay init` prints its manifest (docs/capture.md)';

/** Says so if the table's rows are deleted in place of being marked. Its writers may do that, or a poller that sends them. */
async function signOfDeleting(client: Queryable, names: Names): Promise<string | undefined> {
  const { inserted, updated, deleted } = await readCounters(client, names);
  if (Math.min(inserted, deleted) < Math.max(telling, 2 * updated)) return undefined;
  const { rows } = await client.query(`SELECT FROM ${names.table} WHERE status::text = 'PUBLISHED' LIMIT 1`);
  return rows.length > 0 ? undefined : `its rows are deleted, and not marked PUBLISHED (${deleted} so far)`;
}

/** For an adoption that a relay follows at once. A suspended one leaves the time to stop a poller and run `doctor`. */
export async function refuseDeletingWriters(client: Queryable, names: Names): Promise<void> {
  const { kind, columns = {} } = (await readCatalog(client, names)) ?? {};
  // Any other table is ours already, or is about to be refused for its shape.
  if (kind !== 'r' || columns.relay_seq || !columns.status || !columns.event_id || !columns.attempt_count) return;
  const sign = await signOfDeleting(client, names);
  if (!sign) return;
  throw new MigrationRefused(
    'Unsuitable',
    `${names.table} cannot be adopted: ${sign}. If its writers delete them, as for Debezium, every event would be ` +
      `lost: ${useCapture}. If only an old poller deletes them, once it has sent them, follow the cutover in ` +
      'docs/adoption.md, which begins with suspend: true',
  );
}

/** These hold until a relay has run on the table, so that a migration which is interrupted or run again still gives them. */
export async function adoptionWarnings(client: Queryable, names: Names): Promise<string[]> {
  const { rows } = await client.query(`SELECT FROM ${names.state} WHERE adopted AND owner IS NULL`);
  if (rows.length === 0) return [];
  const sign = await signOfDeleting(client, names);
  return [
    `${names.table} is adopted in place. ORM migrations drop the columns that they do not know, which stops the ` +
      'relay: keep this table out of them',
    `writers that delete their rows before they are PUBLISHED lose those events${sign ? `, and in this table ${sign}` : ''}`,
    `if either applies, use capture instead: ${useCapture}`,
  ];
}
