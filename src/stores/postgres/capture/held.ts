import type { Catalog } from '../assumptions/catalog.ts';
import type { Indexed } from '../indexed.ts';
import type { Names } from '../names.ts';
import { captureNamesOf } from './names.ts';

/** The `aggregate_id` of kept rows whose aggregate the mapping cannot read, because the table has changed under it. */
export const unknownAggregate = "'(unknown)'";

/** Whether a capture fills the table, or once did. */
export const isCaptured = ({ columns }: Catalog): boolean => !!columns.captured_id && !!columns.unmapped;

/** SQL for whether the row `e` is a kept one. */
export const isUnmapped = (catalog: Catalog): string => (isCaptured(catalog) ? '(e.unmapped IS NOT NULL)' : 'false');

/**
 * A claim's condition on a row: nothing that belongs ahead of it may be missing from its aggregate. A kept row of an
 * unknown aggregate could belong to any. The server works out both subqueries once for a statement.
 */
export function notHeldCondition(names: Names, catalog: Catalog, indexed: Indexed): string {
  if (!isCaptured(catalog)) return 'true';
  return `(NOT EXISTS (SELECT FROM ${captureNamesOf(names).record} WHERE backfilling OR mending) AND (relay_seq > (
    SELECT min(relay_seq) FROM ${names.table}
    WHERE (aggregate_id::text COLLATE "C") = ${unknownAggregate} AND ${indexed.status} <> 'PUBLISHED' AND unmapped IS NOT NULL
  )) IS NOT TRUE)`;
}
