import pg from 'pg';
import type { Names } from '../names.ts';
import { lockOutWriters, lockVariables } from './locks.ts';
import { captureNamesOf } from './names.ts';
import { versionOf } from './origin.ts';
import { sourceOf, type Wanted } from './preflight.ts';
import { grantee } from './rights.ts';
import { block, late, literal, quoted } from './text.ts';
import { isMove } from './triggers.ts';

// A backfill must tell the rows that the trigger has copied from the rest, whatever has been done to them since. So for
// as long as it is open, a trail has an entry for each live row that has been written: its `version` now, and its
// `origin`, which is the version that it had first. A row was copied if a copy has its origin.
//
// A rewrite of the table, such as VACUUM FULL, gives every row a new version and fires no trigger. An entry from a former
// `file` is then matched by its `print`, a hash of the whole row. Rows that share one can stand for each other.

export function trailNamesOf(names: Names): Record<'trail' | 'follow' | 'print', string> {
  const qualify = (suffix: string): string => `${names.schema}.${pg.escapeIdentifier(names.derive(`relay_${suffix}`))}`;
  return { trail: qualify('trail'), follow: qualify('follow'), print: qualify('print') };
}

/** Columns that the table gains later are left out. If it loses one, there is no print, and nothing matches. */
const printBody = late`
BEGIN
  RETURN sha256(convert_to(ROW(${{
    yields: `SELECT string_agg(format('r.%I', attname), ', ' ORDER BY attnum) FROM pg_attribute
      WHERE attrelid = v_source AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v'`,
  }})::text, getdatabaseencoding()));
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END`;

/** A move to another partition fires as a DELETE, an INSERT, and the INSERT again with an argument. */
function followBody(names: Names): string {
  const { trail, print } = trailNamesOf(names);
  const [before, after] = [versionOf('OLD', 'TG_RELID'), versionOf('NEW', 'TG_RELID')];
  return `
DECLARE
  v_file CONSTANT oid := pg_relation_filenode(TG_RELID);
  v_carried CONSTANT text := '${captureNamesOf(names).tag}.deleted_' || pg_trigger_depth();
  v_version text; v_print bytea; v_origin text; v_inserted boolean := true;
BEGIN
  IF TG_OP <> 'INSERT' THEN
    v_version := ${before};
    DELETE FROM ${trail} WHERE version = v_version RETURNING origin, inserted INTO v_origin, v_inserted;
    IF NOT FOUND THEN
      v_print := ${print}(OLD);
      DELETE FROM ${trail} WHERE version = (
        SELECT version FROM ${trail} WHERE print = v_print AND part = TG_RELID AND file <> v_file
        ORDER BY inserted DESC LIMIT 1 FOR UPDATE SKIP LOCKED)
      RETURNING origin, inserted INTO v_origin, v_inserted;
    END IF;
    IF NOT FOUND THEN
      v_origin := v_version;
      v_inserted := false;
      -- An application's trigger can change a row before ours has fired for its insert. This keeps that entry out.
      IF pg_trigger_depth() > 1 THEN
        INSERT INTO ${trail} (version) VALUES (v_version) ON CONFLICT DO NOTHING;
      END IF;
    END IF;
  END IF;
  IF TG_OP = 'DELETE' THEN
    PERFORM set_config(v_carried, ARRAY[v_origin, v_inserted::text]::text, true);
    RETURN NULL;
  END IF;
  v_version := ${after};
  IF TG_NARGS > 0 THEN
    UPDATE ${trail} SET (origin, inserted) = (
      SELECT c[1], c[2]::boolean FROM CAST(nullif(current_setting(v_carried, true), '') AS text[]) c)
    WHERE version = v_version;
  ELSE
    INSERT INTO ${trail} VALUES (v_version, coalesce(v_origin, v_version), v_inserted, TG_RELID, v_file, ${print}(NEW))
    ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END`;
}

/** The triggers go with their function, which takes no right to the application's table. */
export function dropTrail(names: Names): string {
  const { trail, follow, print } = trailNamesOf(names);
  return `
  IF to_regclass(${literal(trail)}) IS NOT NULL THEN
    DROP FUNCTION IF EXISTS ${follow}, ${print} CASCADE;
    DROP TABLE ${trail};
  END IF;`;
}

/** For the install's transaction, in which no writer is open. `pinned` is the functions' settings. */
export function startTrail({ names, capture }: Wanted, pinned: string): string {
  const { trail, follow, print } = trailNamesOf(names);
  const { tag } = captureNamesOf(names);
  const owner = `(SELECT relowner::regrole FROM pg_class WHERE oid = ${literal(names.table)}::regclass)`;
  const objects = `(
      SELECT 'TABLE ' || oid::regclass::text, relacl FROM pg_class WHERE oid = ${literal(trail)}::regclass
      UNION ALL
      SELECT 'FUNCTION ' || oid::regprocedure::text, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
      WHERE oid IN (${literal(follow)}::regproc, ${literal(print)}::regproc)) o (name, acl)`;
  // These fire before the application's own, and keep the two tables from being dropped from under the writers.
  const trigger = (name: string, events: string, when: string, argument = ''): string =>
    `CREATE OR REPLACE TRIGGER "!${tag}_${name}" AFTER ${events} ON ${sourceOf(capture)} FOR EACH ROW
      WHEN (${literal(trail)}::regclass <> ${literal(names.table)}::regclass AND ${when}) EXECUTE FUNCTION ${follow}(${argument});`;
  return `
  IF to_regclass(${literal(trail)}) IS NULL THEN
    CREATE TABLE ${trail} (version text COLLATE "C" PRIMARY KEY, origin text COLLATE "C", inserted boolean, part regclass, file oid, print bytea);
    CREATE INDEX ON ${trail} (print, file);
    EXECUTE ${literal(`CREATE OR REPLACE FUNCTION ${print}(r anyelement) RETURNS bytea LANGUAGE plpgsql ${pinned} AS `)} || quote_literal(${printBody.yields});
    CREATE OR REPLACE FUNCTION ${follow}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER ${pinned}
      SET enable_seqscan = off SET jit = off AS ${quoted(followBody(names))};
    FOREACH v_statement IN ARRAY
      ARRAY(SELECT format('REVOKE ALL ON %s FROM %s', name, ${grantee}) FROM ${objects}, aclexplode(acl) a WHERE a.grantee <> a.grantor)
      || ARRAY(SELECT format('ALTER %s OWNER TO %s', name, ${owner}) FROM ${objects})
    LOOP
      EXECUTE v_statement;
    END LOOP;
  END IF;
  ${trigger('following', 'INSERT OR UPDATE OR DELETE', 'true')}
  IF v_class.relkind = 'p' THEN
    ${trigger('moved', 'INSERT', isMove(names), "'moved'")}
    -- A new partition gets its triggers in the name of whoever adds it.
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', ${literal(follow)}, v_class.relowner::regrole);
  END IF;`;
}

/** To drop a trigger waits even for readers. A long one, such as a dump, must not fail a backfill that is done. */
export function endTrail(names: Names): string {
  const { trail, follow } = trailNamesOf(names);
  const tables = `SELECT DISTINCT tgrelid, tgparentid <> 0 FROM pg_trigger WHERE tgfoid = to_regproc(${literal(follow)})`;
  const done = `to_regclass(${literal(trail)}) IS NULL OR EXISTS (SELECT FROM ${captureNamesOf(names).record} WHERE backfilling)`;
  return block(`
DECLARE
  ${lockVariables}
BEGIN
  IF ${done} THEN
    RETURN;
  END IF;
${lockOutWriters(tables, 'ACCESS EXCLUSIVE')}
  SET LOCAL client_min_messages = warning;
${dropTrail(names)}
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  CREATE OR REPLACE FUNCTION ${follow}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
  RAISE INFO 'the table is in use, so the backfill''s trigger stays until the next migration. It does nothing now';
END`);
}
