import type { Note } from '../../../outbox/check.ts';
import { fail, ok, warn } from '../../../outbox/notes.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../server.ts';
import { now, type Seq } from '../sql.ts';
import { count, isAmong, oldestAt, within } from './traffic.ts';

/** A relay leaves a time on what it publishes. */
const markedByHand = "status = 'PUBLISHED' AND published_at IS NULL AND skipped_at IS NULL";

/** Watches for another poller at work. Traces alone would also convict one that was stopped a moment ago. */
export async function checkRival(client: Queryable, names: Names, watchMs: number): Promise<Note[]> {
  const { table, state } = names;
  const [newest] = await client.query<{ seq: Seq }>(`SELECT COALESCE(MAX(relay_seq), 0) AS seq FROM ${table}`);
  const waiting = isAmong(await oldestAt(client, names, 0, 1000));
  // A relay's claim has a token. Until a relay has run, every change is somebody else's.
  const notOurs = `(${markedByHand} OR status = 'IN_FLIGHT' AND claim_token = 0
    OR status IN ('IN_FLIGHT', 'PUBLISHED') AND skipped_at IS NULL AND (SELECT owner IS NULL FROM ${state}))`;
  const countTaken = async (): Promise<number> =>
    (await count(client, `${table} WHERE ${waiting} AND ${notOurs}`)) +
    (await count(
      client,
      `${table} WHERE relay_seq > ${newest?.seq} AND relay_seq <= ${newest?.seq} + 10000 AND ${notOurs}`,
    ));
  const before = await count(client, `${table} WHERE ${waiting} AND ${notOurs}`);
  if (await within(watchMs, async () => (await countTaken()) > before)) {
    const stopIt = 'stop the other poller: beside a relay, it sends events twice and out of order';
    return [fail('something other than a relay has just claimed or published events', stopIt)];
  }

  const [trace] = await client.query<{ seconds: number | null }>(
    `SELECT TIMESTAMPDIFF(SECOND, MAX(inserted_at), ${now}) AS seconds FROM ${table}
     WHERE relay_seq > GREATEST(0, ${newest?.seq} - 1000) AND ${markedByHand} AND inserted_at > ${now} - INTERVAL 5 MINUTE`,
  );
  if (typeof trace?.seconds !== 'number') return [ok(`none seen in ${watchMs / 1000} s`)];
  const message = `an event written ${trace.seconds} s ago was marked PUBLISHED by something other than a relay`;
  return [warn(message, 'make sure that no other poller runs; this clears after 5 minutes')];
}
