import type { Names } from '../names.ts';
import { captureNamesOf, functionsOf } from './names.ts';
import { sourceOf, type Wanted } from './preflight.ts';
import { block, literal } from './text.ts';

export const grantee = "CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END";

/**
 * What we add belongs to the table's owner, whoever migrates, and default privileges open it to no one. Every migration
 * sees to that, since a restore without privileges opens the functions to all, and the table may be given away.
 */
export function ownFunctions(names: Names): string {
  const { record } = captureNamesOf(names);
  const tableOwner = `(SELECT relowner::regrole FROM pg_class WHERE oid = ${literal(names.table)}::regclass)`;
  return `
  FOR v_statement IN
    SELECT format('ALTER FUNCTION %s OWNER TO %s', p.oid::regprocedure, ${tableOwner}) FROM ${functionsOf(names)}
      AND p.proowner <> ${tableOwner}
    UNION ALL
    SELECT format('ALTER TABLE %s OWNER TO %s', oid::regclass, ${tableOwner})
    FROM pg_class WHERE oid = ${literal(record)}::regclass AND relowner <> ${tableOwner}
  LOOP
    EXECUTE v_statement;
  END LOOP;
  FOR v_statement IN
    SELECT format('REVOKE ALL ON FUNCTION %s FROM %s', p.oid::regprocedure, ${grantee})
    FROM (SELECT * FROM ${functionsOf(names)}) p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) a
    WHERE a.grantee = 0 OR v_installed IS NULL AND a.grantee <> p.proowner
    UNION
    SELECT format('REVOKE INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER ON %s FROM %s', c.oid::regclass, ${grantee})
    FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = ${literal(record)}::regclass AND a.grantee <> c.relowner
      AND a.privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'TRIGGER')
  LOOP
    EXECUTE v_statement;
  END LOOP;`;
}

export function grant({ names, capture }: Wanted): string {
  const { record, functions } = captureNamesOf(names);
  return block(`
DECLARE
  v_statement text;
BEGIN
  FOR v_statement IN
    -- A role that may read every event may read the record, and one that may update them may have them mapped again.
    SELECT format(CASE a.privilege_type WHEN 'SELECT' THEN 'GRANT SELECT ON %1$s TO %3$s' ELSE 'GRANT EXECUTE ON FUNCTION %2$s TO %3$s' END,
      ${literal(record)}, ${literal(functions.mend)}, ${grantee})
    FROM pg_class t, aclexplode(t.relacl) a
    WHERE t.oid = ${literal(names.table)}::regclass AND a.privilege_type IN ('SELECT', 'UPDATE') AND a.grantee <> t.relowner
    UNION ALL
    -- The same roles may look at the triggers, and record what they find.
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s',
      CASE a.privilege_type WHEN 'SELECT' THEN ${literal(functions.look)} ELSE ${literal(functions.watch)} END, ${grantee})
    FROM pg_class t, aclexplode(t.relacl) a
    WHERE t.oid = ${literal(names.table)}::regclass AND a.privilege_type IN ('SELECT', 'UPDATE') AND a.grantee <> t.relowner
    UNION ALL
    -- A new partition gets its triggers in the name of whoever adds it.
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', ${literal(functions.copy)}, relowner::regrole)
    FROM pg_class WHERE oid = ${literal(sourceOf(capture))}::regclass AND relkind = 'p'
  LOOP
    EXECUTE v_statement;
  END LOOP;
END`);
}
