import type { Names } from '../names.ts';
import { bytes } from '../sql.ts';
import { backfillBase, captureNamesOf, unknownAggregate } from './names.ts';

export const keptRows = ({ table }: Names): string =>
  `${table} FORCE INDEX (relay_due) WHERE relay_stage = 1 AND unmapped IS NOT NULL`;

/** SQL for the `relay_seq` of the first kept row, or of the first whose aggregate is not known. */
export const firstKept = (names: Names, which: 'any' | 'unknown'): string =>
  which === 'any'
    ? `(SELECT MIN(relay_seq) FROM ${keptRows(names)})`
    : `(SELECT relay_seq FROM ${names.table} FORCE INDEX (relay_head)
        WHERE relay_aggregate = ${bytes(unknownAggregate)} AND unmapped IS NOT NULL ORDER BY relay_seq LIMIT 1)`;

/** No row may go while one that belongs ahead of it may be missing from its aggregate. */
export const heldFrom = (names: Names): string => `(
  SELECT CASE WHEN backfilling THEN ${backfillBase} WHEN mending THEN ${firstKept(names, 'any')} ELSE ${firstKept(names, 'unknown')} END
  FROM ${captureNamesOf(names).record})`;
