import type { Names } from '../names.ts';
import { captureNamesOf, functionsOf } from './names.ts';
import { sourceOf, type Wanted } from './preflight.ts';
import { block, literal } from './text.ts';

export const grantee = "CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END";

/**
 * What we add belongs to the table's owner, whoever migrates, and default privileges open it to no one. Every migration
 * sees to that, since a restore without privileges opens the functions to all, and the table may be given away.
 * A function `p` that meets `except` may belong to the owner of the application's table.
 */
export function ownFunctions(names: Names, except: string): string {
  const { record } = captureNamesOf(names);
  const tableOwner = `(SELECT relowner::regrole FROM pg_class WHERE oid = ${literal(names.table)}::regclass)`;
  return `
  FOR v_statement IN
    SELECT format('ALTER FUNCTION %s OWNER TO %s', p.oid::regprocedure, ${tableOwner}) FROM ${functionsOf(names)}
      AND p.proowner <> ${tableOwner} AND NOT (p.proowner = v_class.relowner AND ${except})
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

/** Gives the roles that use either table what they need of the capture. */
export function grant({ names, capture }: Wanted): string {
  const { record, functions } = captureNamesOf(names);
  return block(`
DECLARE
  v_statement text;
BEGIN
  FOR v_statement IN
    -- A role that may read every event may see how the capture stands. One that may update them may keep it going.
    SELECT format('GRANT %s TO %s', g.gives, ${grantee})
    FROM pg_class t, aclexplode(t.relacl) a, (VALUES
      ('SELECT', ${literal(`SELECT ON ${record}`)}),
      ('SELECT', ${literal(`EXECUTE ON FUNCTION ${functions.look}`)}),
      ('UPDATE', ${literal(`EXECUTE ON FUNCTION ${functions.watch}, ${functions.mend}`)})
    ) g (has, gives)
    WHERE t.oid = ${literal(names.table)}::regclass AND a.privilege_type = g.has AND a.grantee <> t.relowner
    UNION ALL
    -- A new partition gets its triggers in the name of whoever adds it.
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', ${literal(functions.copy)}, relowner::regrole)
    FROM pg_class WHERE oid = ${literal(sourceOf(capture))}::regclass AND relkind = 'p'
  LOOP
    EXECUTE v_statement;
  END LOOP;
END`);
}
