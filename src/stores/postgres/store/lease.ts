import { Refusal } from '../../../spec/errors.ts';
import { milliseconds, type Outbox, rowOf } from './outbox.ts';
import { lastValue } from './sequence.ts';

const epochMs = "date_part('epoch', clock_timestamp()) * 1000";

function assertOwner({ names, owner }: Outbox, recorded: string | null): void {
  if (recorded === owner) return;
  throw new Refusal(
    `the table ${names.table} belongs to the OutboxRelay ${recorded}, not to ${owner}. ` +
      `To take it over, stop that relay and set database.takeOverFrom: ${recorded}`,
  );
}

/** Records this resource as the table's owner if it has none, or has the one that `takeOverFrom` names. */
export async function takeOwnership(outbox: Outbox, takeOverFrom: string | undefined): Promise<{ now: number }> {
  const { state } = outbox.names;
  const [, [found]] = (await outbox.database.transaction([
    {
      text: `UPDATE ${state} SET owner = $1, lease_holder = NULL WHERE owner IS NULL OR (owner = $2 AND owner <> $1)`,
      values: [outbox.owner, takeOverFrom],
    },
    { text: `SELECT owner, ${epochMs} AS now FROM ${state}` },
  ])) as [unknown, [{ owner: string; now: number }]];
  assertOwner(outbox, found.owner);
  return found;
}

export interface LeaseState {
  readonly held: boolean;
  readonly owner: string | null;
  readonly renumbering: boolean;
  readonly sequence: string;
  readonly now: number;
}

export function holdLease({ database, names, owner, holder }: Outbox, durationMs: number): Promise<LeaseState> {
  const text = `
    WITH renewed AS (
      UPDATE ${names.state} SET lease_holder = $1, lease_expires_at = now() + ${milliseconds('$2')}
      WHERE owner = $3 AND (lease_holder = $1 OR lease_holder IS NULL OR lease_expires_at <= now())
      RETURNING 1
    )
    SELECT EXISTS (SELECT FROM renewed) AS held, owner, renumbering, ${lastValue('$4')}::text AS sequence, ${epochMs} AS now
    FROM ${names.state}`;
  return rowOf(database, { text, values: [holder, durationMs, owner, names.sequence] }, Math.max(1000, durationMs / 3));
}

export async function releaseLease({ database, names, holder }: Outbox): Promise<void> {
  const text = `UPDATE ${names.state} SET lease_holder = NULL, lease_expires_at = NULL WHERE lease_holder = $1`;
  await database.transaction([{ text, values: [holder] }], 1000);
}
