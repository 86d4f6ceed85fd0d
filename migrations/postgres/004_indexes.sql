-- no transaction
-- Builds the relay's indexes on an adopted table while writers carry on, and any that has gone missing.

-- step: drop the indexes that an interruption left invalid, or that are on other columns
DO $sql$
DECLARE
  v_index regclass;
BEGIN
  FOR v_index IN
    SELECT i.indexrelid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = {{'table'}}::regclass AND c.relname = ANY ({{index_names}})
      AND (NOT i.indisvalid OR strpos(coalesce(pg_get_expr(i.indpred, i.indrelid), ''), {{'indexed_status'}}) = 0)
  LOOP
    SET LOCAL lock_timeout = '5s';
    LOCK TABLE {{table}} IN SHARE UPDATE EXCLUSIVE MODE;
    SET LOCAL lock_timeout = '400ms';
    EXECUTE format('DROP INDEX %s', v_index);
  END LOOP;
END
$sql$;

-- step: check that the indexes below would suit the table
DO $sql$
DECLARE
  v_missing CONSTANT text := (
    SELECT string_agg(name, ', ') FROM unnest({{index_names}}) name
    WHERE NOT EXISTS (SELECT FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
                      WHERE i.indrelid = {{'table'}}::regclass AND c.relname = name));
BEGIN
  -- A printed script has not seen the table, and builds an adopted one's. A created table gets its own with it.
  IF v_missing IS NOT NULL AND {{'indexed_status'}} <> 'relay_status'
     AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = {{'table'}}::regclass AND attname = 'relay_status' AND attgenerated = 's') THEN
    RAISE USING ERRCODE = 'OR001', MESSAGE = format('%s lacks index %s: outbox-relay doctor prints the SQL that builds it', {{'table'}}, v_missing);
  END IF;
END
$sql$;

-- step: build the head index
-- index: head
CREATE INDEX CONCURRENTLY IF NOT EXISTS {{head_index}} ON {{table}} {{head_definition}};

-- step: build the due index
-- index: due
CREATE INDEX CONCURRENTLY IF NOT EXISTS {{due_index}} ON {{table}} {{due_definition}};

-- step: build the reap index
-- index: reap
-- Leave this one out if the table has an equal index.
CREATE INDEX CONCURRENTLY IF NOT EXISTS {{reap_index}} ON {{table}} {{reap_definition}};

-- step: build the dead index
-- index: dead
CREATE INDEX CONCURRENTLY IF NOT EXISTS {{dead_index}} ON {{table}} {{dead_definition}};

-- step: record the version
DO $sql$
BEGIN
  IF (SELECT adopted AND schema_version < 4 FROM {{state}}) THEN
    ANALYZE {{table}} (status, relay_seq, inserted_at);
  END IF;
  UPDATE {{state}} SET schema_version = 4 WHERE schema_version < 4;
END
$sql$;
