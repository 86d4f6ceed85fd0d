import { RowRefused } from '../../../outbox/store.ts';
import type { Statement } from '../pool.ts';
import type { Checked } from './outbox.ts';

// A trigger may skip a row's update, or change it, and raise no error. The catalog cannot tell that one from one that
// only sets an updated_at. So on a table with triggers, each transaction reads its rows back before it commits.

/** Plain SQL has no RAISE, but to read a setting that does not exist is an error that names it. */
const alarm = 'outbox_relay.undone_by_trigger';

/** Fails its transaction if the condition holds. */
export function failIf(condition: string, values: unknown[]): Statement {
  return { text: `SELECT CASE WHEN ${condition} THEN current_setting('${alarm}') END`, values, frequent: true };
}

/** Throws the error of `failIf` in plain words, and any other as it is. */
export function blameTriggers({ names, triggers }: Checked, error: unknown): never {
  if (!(error instanceof Error && error.message.includes(alarm))) throw error;
  throw new RowRefused(
    `a trigger on ${names.table} (${triggers.join(', ')}) skips or changes the relay's update, so it was rolled back. ` +
      'To mend it: drop the trigger, or have it leave status, claim_token and next_attempt_at as they are written',
  );
}

/** A condition that always holds. It notes which rows a claim means to update, given a query for their `ctid`s. */
export function noteClaimed({ names }: Checked, tids: string): string {
  return `(SELECT set_config('outbox_relay.claimed', coalesce(array_agg(event_id::text), '{}')::text, true)
    FROM ${names.table} WHERE ctid = ANY (ARRAY(${tids}))) IS NOT NULL`;
}

/** Gives the rows that a claim returns. Where the table has triggers, the claim must have `noteClaimed`. */
export async function runClaim<Row>(outbox: Checked, claim: Statement, token: string): Promise<Row[]> {
  const statements = outbox.triggers.length > 0 ? [claim, readBackClaim(outbox, token)] : [claim];
  const [returned] = await outbox.database.transaction(statements).catch((error) => blameTriggers(outbox, error));
  return returned as Row[];
}

function readBackClaim({ names, eventIdType }: Checked, token: string): Statement {
  const noted = `nullif(current_setting('outbox_relay.claimed', true), '')::${eventIdType}[]`;
  return failIf(
    `cardinality(${noted}) > (
       SELECT count(*) FROM ${names.table} WHERE event_id = ANY (${noted})
         AND (status || '' = 'IN_FLIGHT' AND claim_token = $1 AND next_attempt_at > now()) IS TRUE)`,
    [token],
  );
}
