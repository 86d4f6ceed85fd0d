-- no transaction
-- Adds the columns for a binary payload, for a row's own topic and key, and for when it came due. No row is rewritten.

-- step: add the record of the application's columns to the state table
DO $sql$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = {{'state'}}::regclass AND attname = 'foreign_columns') THEN
    -- Claims queue behind this lock, so it is given up quickly, and `migrate` tries again.
    SET LOCAL lock_timeout = '400ms';
    ALTER TABLE {{state}} ADD foreign_columns text[] NOT NULL DEFAULT '{}';
  END IF;
END
$sql$;

-- step: add the optional columns
DO $sql$
DECLARE
  v_table CONSTANT regclass := {{'table'}};
  v_names CONSTANT text[] := '{payload_bytes,payload_content_type,route_topic,route_key}';
  -- A capture adds this one, and only to a table that the relay created.
  v_captured CONSTANT text[] := ARRAY(SELECT 'captured_id'::text FROM pg_attribute WHERE attrelid = v_table AND attname = 'relay_status');
  v_present text[];
  v_guarded text[];
  v_foreign text[];
  v_ours text[];
  v_dated boolean;
  v_name text;
BEGIN
  -- The first round only looks. If there is work, the second looks again under the lock.
  FOR v_round IN 1..2 LOOP
    v_present := ARRAY(
      SELECT attname::text FROM pg_attribute WHERE attrelid = v_table AND attname::text = ANY (v_names || v_captured));
    v_guarded := ARRAY(
      SELECT a.attname::text FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
      WHERE c.conrelid = v_table AND c.conname = {{'claimant_name'}});
    -- A column that was there first is the application's. If the state table was lost, the constraint tells which are ours.
    v_foreign := ARRAY(
      SELECT n FROM unnest(v_present) n, {{state}} s
      WHERE CASE WHEN s.schema_version < 7 THEN n <> ALL (v_guarded) ELSE n = ANY (s.foreign_columns) END ORDER BY n);
    v_ours := ARRAY(
      SELECT n FROM unnest(v_names || v_captured) n
      WHERE n <> ALL (v_foreign) AND (n = ANY (v_names) OR n = ANY (v_present)));
    v_dated := EXISTS (SELECT FROM pg_attribute WHERE attrelid = v_table AND attname = 'relay_came_due');
    EXIT WHEN v_dated AND v_ours <@ v_guarded;

    IF v_round = 1 THEN
      -- The first lock holds up no writer, and waits long enough for autovacuum to give way. Writers queue behind
      -- the second, so it is given up quickly, and `migrate` tries again.
      SET LOCAL lock_timeout = '5s';
      LOCK TABLE {{table}} IN SHARE UPDATE EXCLUSIVE MODE;
      SET LOCAL lock_timeout = '400ms';
      LOCK TABLE {{table}} IN ACCESS EXCLUSIVE MODE;
      CONTINUE;
    END IF;

    IF NOT v_dated THEN
      ALTER TABLE {{table}} ADD relay_came_due timestamptz;
    END IF;
    EXIT WHEN v_ours <@ v_guarded;

    FOREACH v_name IN ARRAY v_ours LOOP
      CONTINUE WHEN v_name = ANY (v_present);
      -- No plan depends on these, so ANALYZE need not sample them.
      EXECUTE format('ALTER TABLE %s ADD %2$I %3$s, ALTER %2$I SET STATISTICS 0',
        v_table, v_name, CASE v_name WHEN 'payload_bytes' THEN 'bytea' ELSE 'text' END);
    END LOOP;

    -- A relay that reads these columns claims under a UUID of version 8. An earlier image uses version 4, and an
    -- application's own poller none. Either would send the row without them.
    IF cardinality(v_guarded) > 0 THEN
      ALTER TABLE {{table}} DROP CONSTRAINT {{claimant_check}};
    END IF;
    EXECUTE format(
      $check$ALTER TABLE %s ADD CONSTRAINT %I CHECK (
        status <> 'IN_FLIGHT' OR num_nonnulls(%s) = 0 OR (get_byte(uuid_send(claim_token), 6) >> 4 = 8) IS TRUE) NOT VALID$check$,
      v_table, {{'claimant_name'}}, array_to_string(v_ours, ', '));
  END LOOP;

  FOR v_name IN SELECT n FROM unnest(v_foreign) n, {{state}} s WHERE s.schema_version < 7 AND n = ANY (v_names) LOOP
    RAISE INFO 'column % was there already, so it stays the application''s own, and no relay reads it. To get the relay''s, rename it and migrate again', v_name;
  END LOOP;
  UPDATE {{state}} SET foreign_columns = v_foreign, schema_version = greatest(schema_version, 7)
  WHERE schema_version < 7 OR foreign_columns <> v_foreign;
END
$sql$;

-- step: validate the constraint on claims
DO $sql$
BEGIN
  IF EXISTS (
    SELECT FROM pg_constraint WHERE conrelid = {{'table'}}::regclass AND conname = {{'claimant_name'}} AND NOT convalidated
  ) THEN
    ALTER TABLE {{table}} VALIDATE CONSTRAINT {{claimant_check}};
  END IF;
-- A row may have been claimed while the constraint was gone. It holds for every later claim all the same.
EXCEPTION WHEN check_violation THEN NULL;
END
$sql$;
