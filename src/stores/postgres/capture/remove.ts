import type { OutboxRelay } from '../../../spec/schema.ts';
import { ownerOf } from '../../../spec/settings.ts';
import type { Step } from '../migrate/files.ts';
import { namesOf } from '../names.ts';
import { dropTrail } from './backfill-trail.ts';
import { lockOutWriters, lockVariables } from './locks.ts';
import { captureNamesOf, functionsOf, triggersOf } from './names.ts';
import { checkOwnerName, readInstalled } from './preflight.ts';
import { block, literal } from './text.ts';

/** Takes away the triggers and the functions. Every copy stays, and so do the columns and the empty record. */
export function removalStep(resource: OutboxRelay): Step {
  const { database } = resource.spec;
  const names = namesOf(database);
  const { record } = captureNamesOf(names);
  const sql = block(`
DECLARE
  v_state jsonb; v_installed jsonb; v_other text; v_function regprocedure; ${lockVariables}
BEGIN
${readInstalled(names)}
  IF v_installed IS NULL AND NOT EXISTS (SELECT FROM ${functionsOf(names)}) THEN
    RAISE INFO '% has no capture', ${literal(names.table)};
    RETURN;
  END IF;
${checkOwnerName({ names, owner: ownerOf(resource), takeOverFrom: database.takeOverFrom })}
${lockOutWriters(`SELECT DISTINCT tgrelid, tgparentid <> 0 FROM ${triggersOf(names)}`, 'ACCESS EXCLUSIVE')}
  -- The triggers go with their function, which takes no right to the application's table.
  FOR v_function IN SELECT p.oid FROM ${functionsOf(names)} LOOP
    EXECUTE format('DROP FUNCTION %s CASCADE', v_function);
  END LOOP;${dropTrail(names)}
  IF v_installed IS NOT NULL THEN
    DELETE FROM ${record};
  END IF;
  RAISE INFO 'removed the capture: new rows are no longer copied into %', ${literal(names.table)};
END`);
  const { capture } = resource.spec;
  return { title: 'remove the capture', index: undefined, sql, locks: capture && namesOf(capture).table };
}
