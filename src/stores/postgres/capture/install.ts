import pg from 'pg';
import { hashOf } from '../../../spec/hash.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { ownerOf } from '../../../spec/settings.ts';
import { mappingHash, wantsBackfill } from '../../common/capture.ts';
import type { Step } from '../migrate/files.ts';
import { type Names, namesOf } from '../names.ts';
import { backfill, beginBackfill, liftTimeouts } from './backfill.ts';
import { endTrail } from './backfill-trail.ts';
import { cleanupIndexSteps, cleanupSwitchSteps } from './cleanup-setup.ts';
import { definitionsOf, fieldVariables, fillFieldVariables } from './functions.ts';
import { lockOutWriters, lockVariables } from './locks.ts';
import { codeOf, recordLook } from './look.ts';
import { mappingOf } from './mapping.ts';
import { captureNamesOf, functionsOf, triggersOf } from './names.ts';
import { keyOf } from './origin.ts';
import { checkedVariables, checkRows, checks, pinSettings, sourceOf, type Wanted } from './preflight.ts';
import { grant, ownFunctions } from './rights.ts';
import { runAsSourceOwner, runsAsSourceOwner } from './run-as.ts';
import { block, digest, late, literal, refuse, textArray } from './text.ts';
import { triggersFor } from './triggers.ts';

/** What a resource's capture, or its lack of one, adds to the migrations. */
export interface CaptureSteps {
  /** These change nothing. */
  readonly before: readonly Step[];
  readonly after: readonly Step[];
}

const step = (title: string, sql: string, locks?: string): Step => ({ title, index: undefined, sql, locks });

export function captureSteps(resource: OutboxRelay): CaptureSteps {
  const { capture, database } = resource.spec;
  const names = namesOf(database);
  if (!capture) return { before: [step('check that no capture is left behind', refuseLeftBehind(names))], after: [] };
  const mapping = mappingOf(capture, captureNamesOf(names));
  const wanted = { names, capture, mapping, owner: ownerOf(resource), takeOverFrom: database.takeOverFrom };
  const check = block(`DECLARE\n  ${checkedVariables}\nBEGIN\n  ${pinSettings}\n${checks(wanted)}\nEND`);
  return {
    before: [step('check the capture', check, sourceOf(capture))],
    after: [
      step("add the capture's columns and its record", prepare(names)),
      step('lift the limits on time', liftTimeouts),
      ...cleanupIndexSteps(wanted),
      step('install the capture', install(wanted), sourceOf(capture)),
      step('grant rights to the capture', grant(wanted)),
      ...cleanupSwitchSteps(wanted),
      step('backfill the rows that were waiting', backfill(wanted)),
      step("drop the backfill's trigger", endTrail(names)),
      step('map the rows that were kept', mendAll(names)),
    ],
  };
}

/** A slip in a manifest must neither stop the events, nor leave a trigger that nothing describes. */
function refuseLeftBehind(names: Names): string {
  return block(`
DECLARE
  v_source regclass;
BEGIN
  SELECT tgrelid INTO v_source FROM ${triggersOf(names)} AND tgparentid = 0;
  IF v_source IS NOT NULL THEN
    ${refuse('%s is still filled from %s, but the resource has no capture. Put spec.capture back or, to stop copying new rows, run outbox-relay migrate --remove-capture', literal(names.table), 'v_source')}
  END IF;
END`);
}

function prepare(names: Names): string {
  const { record } = captureNamesOf(names);
  const constraint = (suffix: string): string => pg.escapeIdentifier(names.derive(suffix));
  return block(`
BEGIN
  CREATE TABLE IF NOT EXISTS ${record} (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    source_schema text NOT NULL,
    source_table  text NOT NULL,
    -- Hashes of the resource's mapping, and of the functions that were made of it.
    mapping       text NOT NULL,
    revision      text NOT NULL,
    -- The number of each column that is taken by default.
    defaults      jsonb NOT NULL,
    installed_by  text NOT NULL,
    installed_at  timestamptz NOT NULL,
    -- When a migration last found a trigger missing or disabled, and put it back.
    restored_at   timestamptz,
    -- The triggers as they were last seen, and the gaps that no one has acknowledged.
    watched       jsonb NOT NULL DEFAULT '{}',
    watched_at    timestamptz,
    -- While either is true, nothing is claimed: rows that belong ahead are not in their places yet.
    backfilling   boolean NOT NULL,
    mending       boolean NOT NULL,
    -- The number after which backfilled rows are numbered.
    backfill_after    bigint,
    -- How many rows have been backfilled, when the backfill last got on, and by which revision.
    backfilled        bigint,
    backfilled_at     timestamptz,
    backfill_revision text,
    -- The search_path under which the cleanup deletes. NULL while that is off.
    cleanup_path      text
  );
  IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = ${literal(names.table)}::regclass AND attname = 'unmapped') THEN
    RETURN;
  END IF;
  -- The first lock holds up no writer, and waits long enough for autovacuum to give way.
  SET LOCAL lock_timeout = '5s';
  LOCK TABLE ${names.table} IN SHARE UPDATE EXCLUSIVE MODE;
  SET LOCAL lock_timeout = '400ms';
  ALTER TABLE ${names.table}
    ADD IF NOT EXISTS captured_id text, ADD unmapped jsonb, ALTER correlation_id TYPE varchar,
    ADD source_key text[] COLLATE "C", ADD source_version text COLLATE "C", ADD cleanup_at timestamptz, ADD cleanup_error text,
    -- Not even an UPDATE by hand can send a row that was not mapped.
    ADD CONSTRAINT ${constraint('relay_mapped')} CHECK (unmapped IS NULL OR status = 'DEAD' OR status = 'PUBLISHED') NOT VALID,
    -- As in migration 007, an image that does not read the new column may not claim a row that uses it.
    DROP CONSTRAINT IF EXISTS ${constraint('relay_claimant')},
    ADD CONSTRAINT ${constraint('relay_claimant')} CHECK (status <> 'IN_FLIGHT'
      OR num_nonnulls(payload_bytes, payload_content_type, route_topic, route_key, captured_id) = 0
      OR (get_byte(uuid_send(claim_token), 6) >> 4 = 8) IS TRUE) NOT VALID;
  ALTER TABLE ${names.table} ALTER captured_id SET STATISTICS 0, ALTER source_key SET STATISTICS 0;
END`);
}

const sourceTree = 'SELECT v_source::oid, 0 UNION SELECT relid::oid, level FROM pg_partition_tree(v_source)';

/** One transaction, in which no writer is open: each row meets the former mapping or the new one, whole. */
function install(wanted: Wanted): string {
  const { names, capture, mapping, owner } = wanted;
  const { record, functions } = captureNamesOf(names);
  const source = sourceOf(capture);
  const definitions = definitionsOf(names, mapping).map(({ name, parameters, returns, traits = '', body }) => {
    const head = `CREATE OR REPLACE FUNCTION ${functions[name]}(${parameters}) RETURNS ${returns} LANGUAGE plpgsql ${traits}`;
    return `EXECUTE ${late`${head} AS ${{ yields: `quote_literal(${body.yields})` }}`.yields};`;
  });
  const [plain, partitioned] = [triggersFor(names, source, false), triggersFor(names, source, true)];
  const byKind = (pick: 'name' | 'create'): string => `CASE v_class.relkind
    WHEN 'p' THEN ${textArray(partitioned.map((trigger) => trigger[pick]))}
    ELSE ${textArray(plain.map((trigger) => trigger[pick]))} END`;
  return block(`
DECLARE
  ${checkedVariables}
  ${fieldVariables} ${lockVariables}
  v_revision text; v_whole boolean; v_statement text; v_always text[];
BEGIN
  ${pinSettings}
${checks(wanted)}
${fillFieldVariables(mapping)}
  v_revision := '${hashOf([definitions, partitioned])}' || ${digest(`v_values::text || ${keyOf('v_source')}`)};
  v_whole := NOT EXISTS (
    SELECT FROM (${sourceTree}) t (oid, level), unnest(${byKind('name')}) wanted (name)
    WHERE NOT EXISTS (SELECT FROM ${triggersOf(names)} AND tgrelid = t.oid AND tgname = name AND tgenabled IN ('O', 'A')));
  IF v_whole AND v_installed ->> 'revision' = v_revision AND v_installed ->> 'mapping' = '${mappingHash(capture)}'
     AND v_installed -> 'watched' ->> 'code' = ${codeOf(names)}
     AND (SELECT count(*) FROM ${functionsOf(names)}) = ${definitions.length} THEN
${ownFunctions(names, runsAsSourceOwner(wanted))}
${runAsSourceOwner(wanted)}
    RETURN;
  END IF;
  IF v_first AND current_setting('transaction_isolation') <> 'read committed' THEN
    ${refuse('a capture must be installed in a READ COMMITTED transaction, or it could miss rows')}
  END IF;

${lockOutWriters(sourceTree, 'SHARE ROW EXCLUSIVE')}
  ${definitions[0]}
  ${recordLook(names, false)}
  ${definitions.slice(1).join('\n  ')}
${ownFunctions(names, runsAsSourceOwner(wanted))}
  -- A trigger that is replaced forgets that it was to fire for replicas too.
  v_always := ARRAY(SELECT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tgrelid::regclass, tgname) FROM ${triggersOf(names)}
    AND tgenabled = 'A' AND pg_has_role((SELECT relowner FROM pg_class c WHERE c.oid = tgrelid), 'USAGE'));
  FOREACH v_statement IN ARRAY ${byKind('create')} || v_always LOOP
    EXECUTE v_statement;
  END LOOP;
${checkRows(wanted)}

  INSERT INTO ${record} AS r (source_schema, source_table, mapping, revision, defaults, installed_by, installed_at, backfilling, mending)
  VALUES (${literal(capture.schema)}, ${literal(capture.table)}, '${mappingHash(capture)}', v_revision, v_defaults, ${literal(owner)},
    clock_timestamp(), ${wantsBackfill(capture)} AND coalesce(v_has_rows, false),
    EXISTS (SELECT FROM ${names.table} WHERE relay_status = 'DEAD' AND unmapped IS NOT NULL))
  ON CONFLICT (only_row) DO UPDATE SET source_schema = excluded.source_schema, source_table = excluded.source_table,
    mapping = excluded.mapping, revision = excluded.revision, defaults = excluded.defaults, installed_by = excluded.installed_by,
    installed_at = CASE WHEN v_first THEN excluded.installed_at ELSE r.installed_at END,
    restored_at = CASE WHEN v_first THEN NULL WHEN v_whole THEN r.restored_at ELSE excluded.installed_at END,
    backfilling = CASE WHEN v_first THEN excluded.backfilling ELSE r.backfilling END, mending = excluded.mending;
${beginBackfill(wanted)}
${runAsSourceOwner(wanted)}
  ${recordLook(names, true)}
  RAISE INFO '%', format(CASE WHEN v_first THEN 'capturing %s' WHEN v_whole THEN 'changed the capture of %s'
    ELSE 'put back the trigger of %s: rows that were written without it have not been copied' END, ${literal(source)});
END`);
}

function mendAll(names: Names): string {
  const { mend } = captureNamesOf(names).functions;
  return block(`
DECLARE
  v_after bigint;
  v_tried bigint;
  v_total bigint := 0;
BEGIN
  LOOP
    SELECT max(place), count(*), v_total + count(*) FILTER (WHERE cause IS NULL) INTO v_after, v_tried, v_total
    FROM ${mend}(v_after, 1000);
    EXIT WHEN v_tried < 1000;
  END LOOP;
  IF v_total > 0 THEN
    RAISE INFO 'mapped % rows that had been kept', v_total;
  END IF;
END`);
}
