import type { Head } from '../../../outbox/store.ts';
import type { Reads } from '../../common/reads.ts';
import type { Queryable } from '../server.ts';
import { microsOf, now, timeOf } from '../sql.ts';
import { clamped, type Micros, routedBy, toRouting } from './claimed-row.ts';
import { byDue, isDue, type Outbox, ofFirst } from './outbox.ts';
import { asArrays } from './take.ts';

type Found = [aggregateId: string, due: number, written: Micros, dueAt: Micros, now: number];

/** The heads that are dated before 1970, written in the future or not dated at all, and those that are in flight. */
export async function readUnlisted(
  outbox: Outbox,
  client: Queryable,
  { orphans, maxHeads }: Parameters<Reads['unlisted']>[0],
): ReturnType<Reads['unlisted']> {
  const isHead = `relay_seq + 0 = ${ofFirst(outbox, 's.relay_seq', 'e.relay_aggregate')}`;
  const misdated = `${isDue()} AND (relay_at IS NULL OR relay_at < ${timeOf(0)} OR relay_at > ${now}) AND ${isHead}`;
  // The orphans come first, and then the claims that run out soonest.
  const inFlight = `relay_stage = 0 AND status = 'IN_FLIGHT' AND IF(${isDue()}, ${isHead}, TRUE) ORDER BY next_attempt_at`;
  const results = await client.batch(
    [misdated, ...(orphans ? [inFlight] : [])].map((which) =>
      asArrays(`
        SELECT aggregate_id, ${isDue()}, ${microsOf('inserted_at')}, ${microsOf('next_attempt_at')}, ${microsOf(now)},
          ${routedBy('e')}
        FROM ${byDue(outbox.names)} WHERE ${which} LIMIT ${maxHeads}`),
    ),
  );
  const heads = new Map<string, Head>();
  let orphanFreeMs = outbox.settings.inFlightTimeout;
  for (const values of results.flatMap(({ rows }) => rows as Found[])) {
    const [aggregateId, due, written, dueAt, at] = values;
    const since = clamped(written, at);
    if (due) heads.set(aggregateId, { aggregateId, ...toRouting(values), since, until: since, rows: 1 });
    else orphanFreeMs = Math.min(orphanFreeMs, (Number(dueAt) - at) / 1000);
  }
  return { heads: [...heads.values()].sort((one, other) => one.since - other.since), orphanFreeMs };
}
