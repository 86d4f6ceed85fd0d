import { planOf, reservedNumbers, waits } from './backfill-plan.ts';
import { dropTrail, startTrail } from './backfill-trail.ts';
import { copyColumns, pinned } from './functions.ts';
import { backfillLock, backfillMark, captureNamesOf } from './names.ts';
import { pinSettings, sourceOf, type Wanted } from './preflight.ts';
import { block, literal, refuse } from './text.ts';

/** For the install's transaction, in which no writer is open: every later row gets a number above the reserved ones. */
export function beginBackfill(wanted: Wanted): string {
  const { names } = wanted;
  const { record, functions } = captureNamesOf(names);
  const sequence = literal(names.sequence);
  return `
  IF v_first THEN${dropTrail(names)}
  END IF;
  IF (SELECT backfilling FROM ${record}) THEN${startTrail(wanted, pinned)}
  END IF;
  IF v_first AND (SELECT backfilling FROM ${record}) THEN
    UPDATE ${record} SET backfill_revision = NULL, backfilled = 0,
      backfill_after = setval(${sequence}, nextval(${sequence}) + 2 * ${reservedNumbers}) - ${reservedNumbers};
    COMMENT ON FUNCTION ${functions.copy} IS '${backfillMark}';
  END IF;`;
}

const layout = `(SELECT string_agg(concat_ws(' ', attnum, atttypid), ',' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = v_source AND attnum > 0 AND NOT attisdropped)`;

/**
 * Copies the rows that waited when the trigger went in, and then lets the claims begin.
 *
 * The first COMMIT makes the server store the loop's rows, on disk if they are many, and ends its hold on the
 * application's table. Each later one keeps a moment's work. A run after an interruption plans anew, and keeps the
 * earlier copies for as long as they agree with its plan.
 */
export function backfill(wanted: Wanted): string {
  const { names, capture } = wanted;
  const { record, functions } = captureNamesOf(names);
  const source = sourceOf(capture);
  const lock = backfillLock(names);
  const stop = (why: string): string => `PERFORM pg_advisory_unlock(${lock});
      ${refuse(`the backfill of %s has stopped, since ${why}`, literal(source))}`;
  const begin = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  ${pinSettings}`;
  const save = (more = ''): string => `
    UPDATE ${record} SET backfilled = v_done, backfilled_at = clock_timestamp(), backfill_revision = revision${more}
    WHERE backfilling AND revision = v_record.revision AND backfill_after = v_record.backfill_after;
    IF NOT FOUND THEN
      ${stop('the capture was changed meanwhile. Migrate again')}
    END IF;`;
  const earlier = `relay_status <> 'PUBLISHED'
      AND relay_seq > v_record.backfill_after + v_done AND relay_seq <= v_record.backfill_after + ${reservedNumbers}`;
  // The watch for rows that vanish unsent excuses one for each update.
  const discard = `UPDATE ${names.table} SET attempt_count = 0 WHERE ${earlier};
      DELETE FROM ${names.table} WHERE ${earlier};`;

  const copyRows = `
  v_source := ${literal(source)}::regclass;
  IF row_security_active(v_source) THEN
    ${stop('row-level security may hide rows from this role. Migrate as one that bypasses it')}
  END IF;
  EXECUTE ${literal(`SELECT count(*) FROM ${source} r WHERE ${waits(wanted)}`)} INTO v_total;
  RAISE INFO 'backfilling up to % rows of %', v_total, ${literal(source)};
  v_layout := ${layout};
  -- The statistics of both tables may be far out, and every join here is of whole tables.
  SET LOCAL enable_nestloop = off;
  SET LOCAL jit = off;
  SET LOCAL cursor_tuple_fraction = 1;
  FOR v_row IN EXECUTE ${planOf(wanted).yields}
    USING v_record.backfill_after
  LOOP
    IF v_commit_at IS NULL OR NOT v_comparing AND clock_timestamp() > v_commit_at THEN
      IF NOT v_comparing THEN${save()}
      END IF;
      COMMIT;
      ${begin}
      -- The stored rows have the table's type, so that must not change under them.
      LOCK TABLE ONLY ${source} IN ACCESS SHARE MODE;
      IF v_layout IS DISTINCT FROM ${layout} THEN
        ${stop('its columns were changed meanwhile. Migrate again')}
      END IF;
      IF v_commit_at IS NULL THEN
        OPEN v_earlier FOR SELECT source_version FROM ${names.table} WHERE ${earlier}
          AND v_record.backfill_revision = v_record.revision ORDER BY relay_seq;
      ELSIF clock_timestamp() > v_report_at THEN
        RAISE INFO 'backfilled % of up to % rows', v_done, v_total;
        v_report_at := clock_timestamp() + interval '5s';
      END IF;
      v_commit_at := clock_timestamp() + interval '250ms';
    END IF;

    IF v_comparing THEN
      FETCH v_earlier INTO v_version;
      IF v_version = v_row.version THEN
        v_done := v_done + 1;
        CONTINUE;
      END IF;
      CLOSE v_earlier;
      ${discard}
      v_comparing := false;
    END IF;

    v := ${functions.map}(v_row.content, v_row.part, v_record.installed_at);
    CONTINUE WHEN v.event_id IS NULL;
    v.source_version := v_row.version;
    IF v_row.tried THEN
      v.next_attempt_at := v_record.installed_at;
    END IF;
    v_done := v_done + 1;
    -- This time is before that of every new row, so the finder and a renumbering also take these first.
    INSERT INTO ${names.table} (relay_seq, inserted_at, ${copyColumns.join(', ')})
    VALUES (v_record.backfill_after + v_done, v_record.installed_at, ${copyColumns.map((column) => `v.${column}`).join(', ')});
  END LOOP;`;

  return block(`
DECLARE
  v_record record; v_row record; v ${names.table};
  v_source regclass; v_layout text; v_total bigint; v_done bigint := 0;
  v_comparing boolean := true; v_earlier refcursor; v_version text;
  v_commit_at timestamptz; v_report_at timestamptz := '-infinity';
BEGIN
  IF NOT EXISTS (SELECT FROM ${record} WHERE backfilling) THEN
    RETURN;
  END IF;
  PERFORM pg_advisory_lock(${lock});
  COMMIT;
  ${begin}
  UPDATE ${record} SET backfilled_at = clock_timestamp();
  COMMIT;
  ${begin}
  SELECT * INTO v_record FROM ${record} WHERE backfilling;
  IF NOT FOUND THEN
    PERFORM pg_advisory_unlock(${lock});
    RETURN;
  END IF;
${capture.backfill?.none ? '' : capture.backfill ? copyRows : stop('capture.backfill is gone. Put it back or, to give up the rows that were there, set it to {none: true}')}
  IF v_comparing THEN
    ${discard}
  END IF;${save(', backfilling = false')}
  COMMENT ON FUNCTION ${functions.copy} IS NULL;
  COMMIT;
  PERFORM pg_advisory_unlock(${lock});
  RAISE INFO 'backfilled % rows of %', v_done, ${literal(source)};
END`);
}

/** A script runs under its role's limits, and the backfill is one statement. */
export const liftTimeouts =
  "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout', 'transaction_timeout');";
