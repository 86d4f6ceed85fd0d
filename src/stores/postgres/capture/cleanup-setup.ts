import pg from 'pg';
import type { Step } from '../migrate/files.ts';
import { cleanupIndexes } from './cleanup.ts';
import { captureNamesOf, functionsOf } from './names.ts';
import { isOutbox } from './origin.ts';
import type { Wanted } from './preflight.ts';
import { grantee } from './rights.ts';
import { block, literal, refuse, textArray } from './text.ts';

/** For the preflight, which has set `v_source` and `v_class`. */
export function checkCleanup({ names, capture }: Wanted): string {
  if (capture.cleanup === 'Keep') return '';
  const cannot = (why: string, ...values: string[]): string =>
    refuse(`capture.cleanup cannot delete from %s: ${why}`, 'v_source', ...values);
  return `
  v_other := coalesce((SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = to_regclass(${literal(names.table)})), current_user);
  IF ${isOutbox('v_source')} THEN
    ${cannot('it is the outbox of another relay, which may not have sent a row yet. Leave cleanup out, and set reaper.retention there')}
  ELSIF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = v_source AND indisprimary) THEN
    ${cannot('it has no primary key. Add one, or leave cleanup out')}
  ELSIF NOT (has_schema_privilege(v_other, v_class.relnamespace, 'USAGE') AND has_table_privilege(v_other, v_source, 'SELECT')
             AND has_table_privilege(v_other, v_source, 'DELETE')) THEN
    ${cannot("role %2$I, which owns the relay's table, lacks a right. GRANT USAGE ON SCHEMA %3$s TO %2$I; GRANT SELECT, DELETE ON %1$s TO %2$I;", 'v_other', 'v_class.relnamespace::regnamespace')}
  END IF;`;
}

const step = (title: string, sql: string): Step => ({ title, index: undefined, sql });

const indexesOf = ({ names }: Wanted) =>
  Object.entries(cleanupIndexes).map(([suffix, definition]) => {
    const name = pg.escapeIdentifier(names.derive(suffix));
    return {
      qualified: `${names.schema}.${name}`,
      definition: `IF NOT EXISTS ${name} ON ${names.table} ${definition}`,
    };
  });

const invalidIndexes = (wanted: Wanted): string => `pg_index WHERE NOT indisvalid
    AND indexrelid IN (SELECT to_regclass(name) FROM unnest(${textArray(indexesOf(wanted).map(({ qualified }) => qualified))}) name)`;

/** These come before the trigger, while a new table is still empty. */
export function cleanupIndexSteps(wanted: Wanted): Step[] {
  const { names, capture } = wanted;
  if (capture.cleanup === 'Keep') return [];
  const indexes = indexesOf(wanted);
  const prepare = block(`
DECLARE
  v_index regclass;
BEGIN
  SET LOCAL lock_timeout = '400ms';
  FOR v_index IN SELECT indexrelid FROM ${invalidIndexes(wanted)} LOOP
    EXECUTE format('DROP INDEX %s', v_index);
  END LOOP;
  -- A concurrent build would wait for every open transaction in the database, for nothing.
  IF pg_relation_size(${literal(names.table)}) = 0 THEN
    ${indexes.map(({ definition }) => `CREATE INDEX ${definition};`).join('\n    ')}
  END IF;
END`);
  return [
    step("prepare the cleanup's indexes", prepare),
    ...indexes.map(({ definition }) =>
      step('build an index for the cleanup', `CREATE INDEX CONCURRENTLY ${definition};`),
    ),
  ];
}

/** Turns the cleanup on or off, with the right to run it. That holds up no writer. */
export function cleanupSwitchSteps(wanted: Wanted): Step[] {
  const { names, capture } = wanted;
  const { record, functions } = captureNamesOf(names);
  if (capture.cleanup === 'Keep') {
    const off = block(`
DECLARE
  v_role text;
BEGIN
  UPDATE ${record} SET cleanup_path = NULL WHERE cleanup_path IS NOT NULL;
  FOR v_role IN
    SELECT ${grantee} FROM (SELECT * FROM ${functionsOf(names, ['clean'])}) p, aclexplode(p.proacl) a WHERE a.grantee <> p.proowner
  LOOP
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM %s', ${literal(functions.clean)}, v_role);
  END LOOP;
END`);
    const drop = (index: string): Step =>
      step("drop the cleanup's index", `DROP INDEX CONCURRENTLY IF EXISTS ${index};`);
    return [step('turn the cleanup off', off), ...indexesOf(wanted).map(({ qualified }) => drop(qualified))];
  }
  const on = block(`
DECLARE
  v_role text;
BEGIN
  IF EXISTS (SELECT FROM ${invalidIndexes(wanted)}) THEN
    ${refuse('the build of an index for the cleanup was interrupted. Migrate again')}
  END IF;
  UPDATE ${record} SET cleanup_path = (
    SELECT format('%I, %s, pg_temp', source_schema, coalesce(nullif(reset_val, ''), 'pg_catalog')) FROM pg_settings WHERE name = 'search_path');
  FOR v_role IN
    SELECT ${grantee} FROM pg_class t, aclexplode(t.relacl) a
    WHERE t.oid = ${literal(names.table)}::regclass AND a.privilege_type = 'UPDATE' AND a.grantee <> t.relowner
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', ${literal(functions.clean)}, v_role);
  END LOOP;
END`);
  return [step('turn the cleanup on', on)];
}
