import type { Indexed } from './indexed.ts';
import type { Names } from './names.ts';
import { type Ordering, orderColumns, type Queryable } from './queryable.ts';

export const indexKinds = ['head', 'due', 'reap', 'dead'] as const;
export type IndexKind = (typeof indexKinds)[number];

/** The bare name of one of our indexes. Each ordering has a head index of its own. */
export function indexName(names: Names, kind: IndexKind, ordering: Ordering): string {
  return names.derive(kind === 'head' && ordering === 'OccurredAt' ? 'relay_head_time' : `relay_${kind}`);
}

/** What follows the table's name in CREATE INDEX: the index's columns, and the rows that it holds. */
export function indexDefinition(kind: IndexKind, ordering: Ordering, { status, dueAt }: Indexed): string {
  return {
    head: `((aggregate_id::text) COLLATE "C", ${orderColumns(ordering).join(', ')}) WHERE ${status} <> 'PUBLISHED'`,
    due: `(${dueAt}) WHERE ${status} IN ('PENDING', 'FAILED')`,
    reap: `(occurred_at) WHERE ${status} = 'PUBLISHED'`,
    dead: `(relay_seq) WHERE ${status} = 'DEAD'`,
  }[kind];
}

/** The state of each index that the relay uses. An application's own index serves for reaping if it is equal to ours. */
export async function readIndexes(
  client: Queryable,
  names: Names,
  ordering: Ordering,
  { status }: Indexed,
): Promise<Record<IndexKind, 'valid' | 'invalid' | 'missing' | 'on other columns'>> {
  const { rows } = await client.query(
    `SELECT c.relname AS name, i.indisvalid AS valid, pg_get_expr(i.indpred, i.indrelid) AS predicate,
            c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
              AND pg_get_indexdef(i.indexrelid, 1, true) = 'occurred_at'
              AND pg_get_expr(i.indpred, i.indrelid) IN ($2, $3) AS reaps
     FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
     WHERE i.indrelid = $1::text::regclass`,
    [names.table, `(${status} = 'PUBLISHED'::text)`, `((${status})::text = 'PUBLISHED'::text)`],
  );
  const stateOf = (kind: IndexKind) => {
    const own = rows.find((row) => row.name === indexName(names, kind, ordering));
    if (own && !new RegExp(`\\b${status}\\b`).test(own.predicate ?? '')) return 'on other columns';
    if (own) return own.valid ? 'valid' : 'invalid';
    return kind === 'reap' && rows.some((row) => row.valid && row.reaps) ? 'valid' : 'missing';
  };
  return { head: stateOf('head'), due: stateOf('due'), reap: stateOf('reap'), dead: stateOf('dead') };
}
