import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../outbox/check.ts';
import { fail, ok, warn } from '../../../outbox/notes.ts';
import { vanishingMend } from '../../../outbox/vanishing.ts';
import type { Admin } from '../admin/session.ts';
import { readCounters } from '../vanished/counters.ts';
import { confirm, type Mark, mark, suspect, type Watched } from '../vanished/window.ts';

/** Long enough for a busy session to report its updates. */
const reportMs = 2000;
const maxCountedBytes = 512 * 1024 * 1024;

export const watchedBy = ({ session, names, schema }: Admin): Watched => ({
  client: { query: (text, values) => session.commit().then(() => session.query(text, values)) },
  names,
  indexed: schema.indexed,
  eventIdType: schema.eventIdType,
});

/** Looks for rows that were deleted unsent: since the mark, and failing that, since the table was migrated. */
export async function checkVanished(admin: Admin, since: Mark): Promise<Note[]> {
  const table = watchedBy(admin);
  const suspicion = await suspect(table, since, await mark(table));
  const rows = suspicion ? await sleep(reportMs).then(() => confirm(table, suspicion)) : 0;
  if (rows === 0) return [await checkPast(table, admin.schema.adopted)];
  const orPoller = admin.schema.adopted ? '. If it is an old poller that deletes what it sends, stop that' : '';
  return [fail(`rows vanish unsent: at least ${rows} were deleted while doctor watched`, vanishingMend + orPoller)];
}

/** Sets the numbers that have no row against the server's statistics, which must go back to the migration. */
async function checkPast({ client, names }: Watched, adopted: boolean): Promise<Note> {
  const { rows: states } = await client.query(
    `SELECT coalesce(pg_sequence_last_value($1::text::regclass), 0)::float8 AS drawn, owner IS NOT NULL AS relayed,
       reaped_through IS NULL AND pg_relation_size($2::text::regclass) <= ${maxCountedBytes} AS countable,
       current_setting('track_counts')::boolean AS tracked
     FROM ${names.state}`,
    [names.sequence, names.table],
  );
  const { drawn, relayed, countable, tracked } = states[0] ?? {};
  if (!tracked) {
    const fix = 'ALTER SYSTEM SET track_counts = on; SELECT pg_reload_conf();';
    return warn('track_counts is off, so rows that vanish unsent would not be noticed', fix);
  }
  if (!countable) return ok('none while doctor watched; the past of a reaped or large table cannot be checked');

  const { rows: counts } = await client.query(
    `SELECT count(*)::float8 AS present, (count(*) FILTER (WHERE relay_seq > 0))::float8 AS numbered,
       (count(*) FILTER (WHERE relay_seq IS NOT NULL AND published_at IS NOT NULL))::float8 AS sent
     FROM ${names.table}`,
  );
  const { present, numbered, sent } = counts[0] ?? {};
  const { inserted, updated, deleted } = await readCounters(client, names);
  const holes = drawn - numbered;
  const rolledBack = Math.max(0, inserted - deleted - present);
  const neverInserted = Math.max(0, drawn - inserted);
  // A row that was sent was updated first, and by a relay twice.
  const excused = Math.max(0, updated - sent * (relayed ? 2 : 1));
  const rows = Math.min(deleted, holes - rolledBack - neverInserted) - excused;
  if (rows <= 0) {
    return ok(holes > 0 ? 'none seen; rollbacks or deletes of sent rows can explain the unused numbers' : 'none');
  }
  const doubt = `${adopted ? 'an old poller that deletes what it sends, or ' : ''}a clean-up after a restore`;
  return warn(
    `about ${rows} rows seem to have vanished unsent: by the server's statistics they were deleted, and never marked ` +
      `PUBLISHED. This is not certain, since ${doubt} looks the same`,
    `run doctor with a longer --observe while the application writes. If it goes on, ${vanishingMend}`,
  );
}
