import pg from 'pg';
import type { Names } from '../names.ts';
import { mayBeCaptured, type OptionalColumns } from '../optional-columns.ts';
import { seesEveryRow } from '../rights.ts';
import { type Catalog, childrenOf, updateRulesOf, updateTriggersOf } from './catalog.ts';

/**
 * A condition for the statements that a change between two checks could make skip an event, or take the wrong row.
 * It holds while the name means the same plain table, with no new trigger or rule, and no row is hidden.
 *
 * For most tables that is one row of `pg_class`. Only where a flag was set already does it look further.
 */
export function unchangedCondition({ table }: Names, catalog: Catalog): string {
  const none = (wasSet: boolean, flag: string, from: string): string =>
    wasSet ? `NOT EXISTS (SELECT ${from})` : `NOT c.${flag}`;
  const conditions = [
    `c.oid = ${pg.escapeLiteral(table)}::regclass`,
    `c.oid::text = '${catalog.oid}'`,
    none(catalog.mayHaveChildren, 'relhassubclass', childrenOf),
    none(catalog.mayHaveRules, 'relhasrules', updateRulesOf),
    // Where there are triggers, each update is read back.
    ...(catalog.updateTriggers.length > 0 ? [] : [none(catalog.mayHaveTriggers, 'relhastriggers', updateTriggersOf)]),
    catalog.rowSecurity ? seesEveryRow('c.oid') : 'NOT c.relrowsecurity',
  ];
  return `EXISTS (SELECT FROM pg_class c WHERE ${conditions.join(' AND ')})`;
}

/** A condition for a claim: the table has gained no column that it would have to read, and send its rows without. */
export function sameColumnsCondition({ state }: Names, catalog: Catalog, { foreign }: OptionalColumns): string {
  const conditions = ['true'];
  if (mayBeCaptured(catalog) && !catalog.columns.captured_id) {
    conditions.push(
      `NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = '${catalog.oid}' AND attname = 'captured_id')`,
    );
  }
  if (foreign.length > 0) {
    conditions.push(`EXISTS (SELECT FROM ${state} WHERE foreign_columns @> ARRAY[${foreign.map(pg.escapeLiteral)}])`);
  }
  return conditions.join(' AND ');
}
