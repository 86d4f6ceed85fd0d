-- no transaction
-- Gives the rows that were waiting at adoption their place in the order, demands one of every later row, and validates
-- the constraints.

-- step: number the waiting rows
DO $sql$
DECLARE
  v_floor bigint;
  v_adopted_at timestamptz;
  v_batch record;
  v_size integer;
  v_done integer;
  v_total bigint := 0;
BEGIN
  -- Later rows lack a number only if the constraint below was dropped. They are no older than those that have one.
  IF (SELECT schema_version >= 3 FROM {{state}}) THEN
    FOR v_batch IN
      SELECT e.event_id FROM {{table}} e WHERE coalesce(e.relay_seq, 0) = 0 AND e.{{indexed_status}} <> 'PUBLISHED'
      ORDER BY coalesce(e.inserted_at, e.occurred_at), e.ctid
    LOOP
      UPDATE {{table}} SET relay_seq = nextval({{'sequence'}}) WHERE event_id = v_batch.event_id;
    END LOOP;
    RETURN;
  END IF;
  IF NOT (SELECT adopted FROM {{state}})
     OR NOT EXISTS (SELECT FROM {{table}} e WHERE coalesce(e.relay_seq, 0) = 0 AND e.status <> 'PUBLISHED') THEN
    RETURN;
  END IF;
  SELECT least(min(e.relay_seq), 0), least(min(e.inserted_at) FILTER (WHERE e.relay_seq > 0), now())
  INTO v_floor, v_adopted_at FROM {{table}} e;

  -- New rows count up from 1, and these count down from -1, newest first. So whatever an interruption leaves is
  -- older than all that has a number, and the next run carries on below. Ties go by position in the table.
  FOR v_batch IN
    SELECT array_agg(w.event_id ORDER BY w.rank) AS ids, v_floor - min(w.rank) AS top
    FROM (SELECT e.event_id, row_number() OVER (ORDER BY e.occurred_at DESC, e.ctid DESC) AS rank
          FROM {{table}} e WHERE coalesce(e.relay_seq, 0) = 0 AND e.status <> 'PUBLISHED') w
    GROUP BY (w.rank - 1) / 1000 ORDER BY 2 DESC
  LOOP
    v_done := 0;
    v_size := 1000;
    WHILE v_done < cardinality(v_batch.ids) LOOP
      -- The old poller locks these rows too. Waiting for one row while holding others could deadlock it, so a
      -- batch that meets a lock is given up, and done again a row at a time.
      PERFORM set_config('lock_timeout', CASE v_size WHEN 1 THEN '0' ELSE '50ms' END, true);
      SET LOCAL synchronous_commit = off;
      SET LOCAL enable_seqscan = off;
      BEGIN
        UPDATE {{table}} e
        SET relay_seq = v_batch.top - v_done - (b.place - 1),
            inserted_at = CASE WHEN isfinite(e.occurred_at) THEN least(e.occurred_at, v_adopted_at) ELSE v_adopted_at END
        FROM unnest(v_batch.ids[v_done + 1 : v_done + v_size]) WITH ORDINALITY b (id, place)
        WHERE e.event_id = b.id AND coalesce(e.relay_seq, 0) = 0;
        v_done := v_done + v_size;
      EXCEPTION WHEN lock_not_available THEN
        v_size := 1;
      END;
      COMMIT;
    END LOOP;
    v_total := v_total + cardinality(v_batch.ids);
    IF v_total % 100000 = 0 THEN
      RAISE INFO 'numbered % waiting rows', v_total;
    END IF;
  END LOOP;
  IF v_total % 100000 <> 0 THEN
    RAISE INFO 'numbered % waiting rows', v_total;
  END IF;
END
$sql$;

-- step: date the waiting rows that were written with a NULL inserted_at
DO $sql$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = {{'table'}}::regclass AND conname = {{'numbered_name'}} AND convalidated) THEN
    UPDATE {{table}} SET inserted_at = now() WHERE status <> 'PUBLISHED' AND relay_seq <> 0 AND inserted_at IS NULL;
  END IF;
END
$sql$;

-- step: refuse waiting rows that have no place in the order
DO $sql$
BEGIN
  IF EXISTS (SELECT FROM pg_constraint WHERE conrelid = {{'table'}}::regclass AND conname = {{'numbered_name'}}) THEN
    RETURN;
  END IF;
  SET LOCAL lock_timeout = '5s';
  LOCK TABLE {{table}} IN SHARE UPDATE EXCLUSIVE MODE;
  SET LOCAL lock_timeout = '400ms';
  -- An ORM that maps these columns writes NULL or 0 in place of the default. Added before the numbering, this would
  -- fail the old poller's updates of the rows that still lacked a number.
  ALTER TABLE {{table}} ADD CONSTRAINT {{numbered_check}}
    CHECK (status = 'PUBLISHED' OR coalesce(relay_seq, 0) <> 0 AND inserted_at IS NOT NULL) NOT VALID;
END
$sql$;

-- step: validate the constraints
DO $sql$
DECLARE
  v_name name;
BEGIN
  FOR v_name IN
    SELECT conname FROM pg_constraint
    WHERE conrelid = {{'table'}}::regclass AND conname = ANY ({{constraint_names}}) AND NOT convalidated
  LOOP
    EXECUTE format('ALTER TABLE %s VALIDATE CONSTRAINT %I', {{'table'}}, v_name);
  END LOOP;
  UPDATE {{state}} SET schema_version = 3 WHERE schema_version < 3;
END
$sql$;
