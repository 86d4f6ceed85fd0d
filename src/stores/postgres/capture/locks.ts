/**
 * Waits out the open writes of every table in `tables`, and keeps new ones out. Writers queue meanwhile, so all the
 * locks share 400 ms, and `migrate` tries again. It needs `lockVariables`.
 */
export const lockOutWriters = (tables: string, mode: string): string => `
  SET LOCAL lock_timeout = '400ms';
  FOR v_round IN 1..2 LOOP
    v_deadline := clock_timestamp() + CASE v_round WHEN 1 THEN interval '5s' ELSE interval '400ms' END;
    FOR v_locked IN
      SELECT c.oid FROM (${tables}) t (oid, level) JOIN pg_class c USING (oid)
      WHERE c.relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'UPDATE, DELETE, TRUNCATE')
        AND has_schema_privilege(c.relnamespace, 'USAGE') ORDER BY level, c.oid
    LOOP
      PERFORM set_config('lock_timeout', greatest(10, ceil(date_part('epoch', v_deadline - clock_timestamp()) * 1000))::text, true);
      -- The first round holds up no writer, and waits long enough for autovacuum to give way.
      EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', v_locked, CASE v_round WHEN 1 THEN 'SHARE UPDATE EXCLUSIVE' ELSE '${mode}' END);
    END LOOP;
  END LOOP;
  SET LOCAL lock_timeout = '200ms';`;

export const lockVariables = 'v_locked regclass; v_deadline timestamptz;';
