import { trailNamesOf } from './backfill-trail.ts';
import { copyColumns } from './functions.ts';
import { captureNamesOf, type FunctionName, functionsOf } from './names.ts';
import type { Wanted } from './preflight.ts';
import { literal, refuse } from './text.ts';

// Whoever owns a table can have code run by any statement that touches it or its rows: through a cast, a trigger, or an
// expression that the planner works out. So where a stronger role owns the relay's table, the functions that do so run as
// the owner of the application's. That role never gets the relay's table itself, on which its triggers would run as the relay.
// All of this is SQL for the install, which has set `v_class`.

const partitioned = "v_class.relkind = 'p'";

/** The stronger role can still replace the functions, since it has every right of their owner. */
const isStronger = ({ names }: Wanted): string => `(
    SELECT pg_has_role(relowner, v_class.relowner, 'USAGE') AND NOT pg_has_role(v_class.relowner, relowner, 'MEMBER')
    FROM pg_class WHERE oid = ${literal(names.table)}::regclass)`;

/** Whether the function `p` is to run as the owner of the application's table. */
export function runsAsSourceOwner(wanted: Wanted): string {
  const { names, capture } = wanted;
  const among = (...which: FunctionName[]): string => `p.oid IN (SELECT p.oid FROM ${functionsOf(names, which)})`;
  return `(${isStronger(wanted)} AND (${capture.cleanup === 'Delete' ? among('copy', 'clean') : among('copy')}
    OR ${partitioned} AND ${among('look', 'watch')} OR p.oid IS NOT DISTINCT FROM to_regproc(${literal(trailNamesOf(names).follow)})))`;
}

/** Gives those functions to that role, with what they need. */
export function runAsSourceOwner(wanted: Wanted): string {
  const { names, capture } = wanted;
  const { record, functions } = captureNamesOf(names);
  const { trail, print } = trailNamesOf(names);
  const { map, keep, remap, field, headers, time, fail } = functions;
  const role = 'v_class.relowner::regrole';
  const grant = (...rights: string[]): string =>
    rights.map((right) => `EXECUTE format('GRANT %s TO %s', ${literal(right)}, ${role});`).join('\n      ');
  const forCleanup = [
    `SELECT, UPDATE (source_key, cleanup_at, cleanup_error) ON ${names.table}`,
    `SELECT ON ${record}`,
  ];
  const schema = literal(names.schema);
  return `
  IF ${isStronger(wanted)} THEN
    DECLARE
      v_may_create CONSTANT boolean := has_schema_privilege(v_class.relowner, to_regnamespace(${schema}), 'CREATE');
    BEGIN
      ${grant(`USAGE ON SCHEMA ${names.schema}`, `INSERT (${copyColumns.join(', ')}) ON ${names.table}`, `EXECUTE ON FUNCTION ${[map, keep, remap, field, headers, time, fail].join(', ')}`)}
      ${capture.cleanup === 'Delete' ? grant(...forCleanup) : ''}
      IF ${partitioned} THEN
        ${grant(`SELECT (event_id, relay_seq, aggregate_id, relay_status, unmapped) ON ${names.table}`, `SELECT, UPDATE (watched, watched_at) ON ${record}`)}
      END IF;
      IF to_regclass(${literal(trail)}) IS NOT NULL THEN
        ${grant(`SELECT, INSERT, UPDATE, DELETE ON ${trail}`, `EXECUTE ON FUNCTION ${print}`)}
      END IF;
      -- Only a superuser can give a function to a role that could not have created it.
      IF NOT v_may_create THEN
        ${grant(`CREATE ON SCHEMA ${names.schema}`)}
      END IF;
      FOR v_statement IN
        SELECT format('ALTER FUNCTION %s OWNER TO %s', p.oid::regprocedure, ${role}) FROM pg_proc p
        WHERE p.pronamespace = to_regnamespace(${schema}) AND p.proowner <> v_class.relowner AND ${runsAsSourceOwner(wanted)}
      LOOP
        EXECUTE v_statement;
      END LOOP;
      IF NOT v_may_create THEN
        EXECUTE format('REVOKE CREATE ON SCHEMA %s FROM %s', ${schema}, ${role});
      END IF;
    EXCEPTION WHEN insufficient_privilege THEN
      ${refuse("the capture's trigger must run as %1$s, which owns %2$s and would otherwise gain the rights of the owner of %3$s, but role %4$I cannot arrange that: %5$s. Migrate as a superuser, or as a member of %1$s that owns the schema %6$s", role, 'v_source', literal(names.table), 'current_user', 'SQLERRM', schema)}
    END;
  END IF;`;
}
