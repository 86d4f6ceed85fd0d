import type { Names } from './names.ts';
import type { Queryable } from './queryable.ts';

/** What a table's partial indexes are built on. A query that names anything else cannot use them. */
export interface Indexed {
  /** A column that equals `status`, except that it may give IN_FLIGHT as PENDING. */
  readonly status: string;
  /** When a PENDING or FAILED row came due. `next_attempt_at` alone would miss a backdated row. */
  readonly dueAt: string;
  /** Whether a claimed row stays in the due index, at the time of its insert. */
  readonly listsInFlight: boolean;
}

/** To add a generated column would rewrite an adopted table. */
export const onPlainColumns: Indexed = {
  status: 'status',
  dueAt: 'greatest(next_attempt_at, inserted_at)',
  listsInFlight: false,
};

/** A created table's. A claim changes neither, so that its update is heap-only: it writes to no index. */
export const onGeneratedColumns: Indexed = { status: 'relay_status', dueAt: 'relay_due_at', listsInFlight: true };

export async function readIndexed(client: Queryable, names: Names): Promise<Indexed> {
  const { rows } = await client.query(
    "SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = $2 AND attgenerated = 's'",
    [names.table, onGeneratedColumns.status],
  );
  return rows.length > 0 ? onGeneratedColumns : onPlainColumns;
}

/** PENDING or FAILED, in the terms of the due index. */
export const isQueued = ({ status }: Indexed): string => `${status} IN ('PENDING', 'FAILED') AND status <> 'IN_FLIGHT'`;
