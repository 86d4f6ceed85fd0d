import { Refusal } from '../../../spec/errors.ts';
import { keyOf } from './dead-letters.ts';
import { condition, type Filters, Parameters } from './filters.ts';
import { type Admin, type Held, hold } from './session.ts';

/** What becomes of a dead letter. */
export type Resolution =
  { readonly kind: 'retry' } | { readonly kind: 'skip'; readonly by: string; readonly reason: string };

/** The ids of the dead letters that match now. One that dies later, or again, is not among them. */
export function holdDead({ session, names, schema }: Admin, filters: Filters): Promise<Held<{ id: string }>> {
  const parameters = new Parameters();
  return hold(
    session,
    `SELECT e.event_id::text AS id FROM ${names.table} e
     WHERE e.${schema.indexed.status} = 'DEAD' AND ${condition(filters, parameters)} ORDER BY e.relay_seq`,
    parameters.values,
  );
}

/** Refuses the whole list unless each id is a dead letter. Skipping what is skipped already is no error. */
export async function requireDead(admin: Admin, ids: readonly string[], resolution: Resolution): Promise<string[]> {
  const { session, names, schema } = admin;
  const { rows } = await session.query(
    `SELECT event_id::text AS id, status::text, status = 'PUBLISHED' AND skipped_at IS NOT NULL AS skipped
     FROM ${names.table} WHERE event_id = ANY ($1::${schema.eventIdType}[])`,
    [ids.map((id) => keyOf(admin, id))],
  );
  const found = new Map(rows.map((row) => [row.id, row]));
  const faults = [...new Set(ids)].flatMap((id) => {
    const row = found.get(keyOf(admin, id));
    if (!row) return [`no event has the id "${id}"`];
    if (row.status === 'DEAD' || (row.skipped && resolution.kind === 'skip')) return [];
    return [`event "${id}" is ${row.skipped ? 'skipped' : row.status}, not DEAD`];
  });
  if (faults.length > 0) {
    const more = faults.length > 5 ? `; and ${faults.length - 5} more` : '';
    throw new Refusal(`${faults.slice(0, 5).join('; ')}${more}. Nothing was changed`);
  }
  return rows.filter((row) => row.status === 'DEAD').map((row) => row.id);
}

/** Resolves those of `ids` that are still dead, in one transaction, and returns how many. */
export async function resolveDead(
  { session, names, schema }: Admin,
  ids: readonly string[],
  resolution: Resolution,
): Promise<number> {
  const [assignments, values] =
    resolution.kind === 'retry'
      ? ["status = 'PENDING', attempt_count = 0, next_attempt_at = now(), last_error = NULL, outage_at = NULL", []]
      : [
          `status = 'PUBLISHED', published_at = NULL, skipped_at = clock_timestamp(), skip_reason = $3,
           skipped_by = format('%s (database role %s)', $2::text, session_user)`,
          [resolution.by, resolution.reason],
        ];
  // The status test is written so that it cannot draw the planner from the key to the index of all dead letters.
  const { rows } = await session.query(
    `WITH resolved AS (
       UPDATE ${names.table} SET claim_token = NULL, ${assignments}
       WHERE event_id = ANY ($1::${schema.eventIdType}[]) AND status || '' = 'DEAD' RETURNING 1
     )
     SELECT count(*)::int AS count FROM resolved`,
    [ids, ...values],
  );
  await session.commit();
  return rows[0]?.count;
}
