import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../outbox/check.ts';
import { fail, ok, warn } from '../../../outbox/notes.ts';
import type { Admin } from '../admin/session.ts';
import { readOwnership } from '../admin/state.ts';
import { isQueued } from '../indexed.ts';

type BareNames = { readonly schema: string; readonly table: string };

const stopIt = 'stop the old poller: beside a relay, it sends events twice and out of order';

/** A relay leaves a token on what it claims and a time on what it publishes. */
const notOurs = `(status || '' = 'IN_FLIGHT' AND claim_token IS NULL
  OR status || '' = 'PUBLISHED' AND published_at IS NULL AND skipped_at IS NULL)`;

/** Watches for another poller at work. Traces alone would also convict one that was stopped a moment ago. */
export async function checkRival(admin: Admin, bare: BareNames, watchMs: number): Promise<Note[]> {
  const { session, names, schema } = admin;
  const { rows: before } = await session.query(
    `SELECT clock_timestamp()::text AS started, ARRAY(
       SELECT event_id::text FROM ${names.table} WHERE ${isQueued(schema.indexed)}
       ORDER BY ${schema.indexed.dueAt} LIMIT 1000) AS waiting`,
  );
  const { started, waiting } = before[0] ?? {};

  for (const deadline = performance.now() + watchMs; performance.now() < deadline; await sleep(50)) {
    // The server shows a transaction the same activity for as long as it lasts.
    await session.commit();
    const rival = await findSession(admin, bare, started);
    if (rival) return [fail(`${rival} is polling the table`, stopIt)];
  }

  const { rows: after } = await session.query(
    `WITH newest AS (
       SELECT inserted_at FROM (
         SELECT * FROM ${names.table} WHERE ${schema.indexed.status} = 'PUBLISHED' ORDER BY occurred_at DESC LIMIT 1000
       ) published WHERE ${notOurs} AND relay_seq > 0 AND inserted_at > now() - interval '5 minutes'
     ), watched AS (
       SELECT status, ${notOurs} AS foreign_mark FROM ${names.table} WHERE event_id = ANY ($1::${schema.eventIdType}[])
     )
     SELECT (SELECT count(*) FROM watched WHERE foreign_mark OR $3 AND status NOT IN ('PENDING', 'FAILED'))::int
              + (SELECT count(*) FROM newest WHERE inserted_at > $2)::int AS taken,
            (SELECT floor(extract(epoch FROM now() - max(inserted_at))) FROM newest)::int AS seconds`,
    // Until a relay has run, every change is somebody else's, whatever marks it leaves.
    [waiting, started, (await readOwnership(admin)).owner === null],
  );
  const { taken, seconds } = after[0] ?? {};
  if (taken > 0) return [fail(`something other than a relay has just claimed or published events (${taken})`, stopIt)];
  if (seconds !== null) {
    const trace = `an event written ${seconds} s ago was marked PUBLISHED by something other than a relay`;
    return [warn(trace, 'make sure that the old poller has stopped; this clears after 5 minutes')];
  }
  return [ok(`none seen in ${watchMs / 1000} s`)];
}

/**
 * Any role sees the lock that SELECT … FOR UPDATE takes, while it is held. Another role's statements show only with
 * pg_read_all_stats. They are matched on the server and never fetched, since they may hold payloads.
 */
async function findSession({ session, names }: Admin, bare: BareNames, since: string): Promise<string | undefined> {
  const pattern = (name: string): string => `"?${name.replaceAll('"', '""').replace(/[^\w\u0080-\uffff]/g, '\\$&')}"?`;
  const relation = `(${pattern(bare.schema)}\\.)?${pattern(bare.table)}(\\s|$)`;
  const polls = `update\\s+(only\\s+)?${relation}.*status|from\\s+${relation}.*(for\\s+(no\\s+key\\s+)?update|next_attempt_at\\s*<)`;
  const { rows } = await session.query(
    `SELECT pid, usename, application_name FROM pg_stat_activity a
     WHERE datname = current_database() AND application_name <> 'outbox-relay' AND (
       query_start > $2::timestamptz AND query ~* $3
       OR pid IN (SELECT pid FROM pg_locks WHERE relation = $1::text::regclass AND mode = 'RowShareLock')
         AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = $1::text::regclass))
     LIMIT 1`,
    [names.table, since, polls],
  );
  const [found] = rows;
  return (
    found &&
    `session ${found.pid} of role "${found.usename}"${found.application_name && ` (${found.application_name})`}`
  );
}
