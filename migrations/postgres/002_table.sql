-- Creates the outbox table, or adds the relay's columns to the one that is there. No row is read or rewritten.

-- step: create or adopt the table
DO $sql$
DECLARE
  v_existed CONSTANT boolean := to_regclass({{'table'}}) IS NOT NULL;
  v_new boolean;
  v_column record;
  v_owner regrole;
BEGIN
  v_new := NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass({{'table'}}) AND attname = 'relay_seq');
  IF NOT v_new AND to_regclass({{'state'}}) IS NOT NULL THEN
    IF NOT EXISTS (SELECT FROM {{state}}) THEN
      INSERT INTO {{state}} (schema_version, adopted, ordering) VALUES (2, true, {{'ordering'}});
    END IF;
    RETURN;
  END IF;

  -- Another outbox may be creating the same schema, or a table whose array type's name is cut short to the same.
  PERFORM pg_advisory_xact_lock(hashtextextended('outbox-relay schema ' || {{'schema'}}, 0));
  IF to_regnamespace({{'schema'}}) IS NULL THEN
    CREATE SCHEMA IF NOT EXISTS {{schema}};
  END IF;

  -- A cache above 1 would hand out numbers out of order across sessions.
  CREATE SEQUENCE IF NOT EXISTS {{sequence}} AS bigint CACHE 1;
  -- Whoever may insert draws from it. USAGE allows nextval, not setval.
  GRANT USAGE ON SEQUENCE {{sequence}} TO PUBLIC;

  -- The key keeps it to one row, and is the replica identity that a FOR ALL TABLES publication demands.
  CREATE TABLE IF NOT EXISTS {{state}} (
    only_row         boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    schema_version   integer NOT NULL,
    adopted          boolean NOT NULL,
    ordering         text NOT NULL,
    owner            text,
    lease_holder     text,
    lease_expires_at timestamptz,
    renumbering      boolean NOT NULL DEFAULT false
  );
  INSERT INTO {{state}} (schema_version, adopted, ordering) VALUES (2, v_existed, {{'ordering'}})
  ON CONFLICT (only_row) DO UPDATE SET schema_version = 2, adopted = excluded.adopted, ordering = excluded.ordering;

  IF NOT v_existed THEN
    CREATE TABLE {{table}} (
      -- A version 7 UUID, which PostgreSQL has no function for before 18: new keys go to the end of the index.
      event_id        varchar(96) COLLATE "C" PRIMARY KEY DEFAULT (
                        lpad(to_hex(floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint), 12, '0')
                        || '7' || substr(gen_random_uuid()::text, 16))::uuid::text,
      aggregate_id    text COLLATE "C" NOT NULL,
      event_type      text NOT NULL,
      payload         text,
      occurred_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
      correlation_id  varchar(128),
      idempotency_key text,
      status          text NOT NULL DEFAULT 'PENDING',
      attempt_count   integer NOT NULL DEFAULT 0,
      next_attempt_at timestamptz NOT NULL DEFAULT now(),
      relay_seq       bigint NOT NULL,
      inserted_at     timestamptz NOT NULL,
      -- The indexes are on these two, which a claim leaves as they are, so that it writes to no index.
      relay_status    text GENERATED ALWAYS AS (CASE status WHEN 'IN_FLIGHT' THEN 'PENDING' ELSE status END) STORED,
      relay_due_at    timestamptz GENERATED ALWAYS AS (
                        CASE status WHEN 'IN_FLIGHT' THEN inserted_at ELSE greatest(next_attempt_at, inserted_at) END) STORED
    ) WITH (
      -- A claim's version of each row must fit on the same page, or its update is not heap-only.
      fillfactor = 50,
      -- Each event leaves two dead versions, however much history is kept, so vacuum by count and not by share.
      autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000,
      autovacuum_analyze_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 1,
      -- Skipping index cleanup leaves dead entries in the claim's way; truncating takes a lock that stops writers.
      vacuum_index_cleanup = on, vacuum_truncate = false, toast.vacuum_truncate = false
    );
  END IF;

  IF v_new THEN
    -- The first lock holds up no writer, and waits long enough for autovacuum to give way. Writers queue behind
    -- the second, so it is given up quickly, and `migrate` tries again.
    SET LOCAL lock_timeout = '5s';
    LOCK TABLE {{table}} IN SHARE UPDATE EXCLUSIVE MODE;
    SET LOCAL lock_timeout = '400ms';
    LOCK TABLE {{table}} IN ACCESS EXCLUSIVE MODE;

    FOR v_column IN
      SELECT a.attname, w.type, a.attcollation::regcollation AS collation
      FROM (VALUES ('event_id', 96, 'varchar(96)'), ('correlation_id', 128, 'varchar(128)'), ('last_error', 2147483647, 'varchar'))
        w (name, width, type)
      JOIN pg_attribute a ON a.attrelid = {{'table'}}::regclass AND a.attname = w.name
      WHERE a.atttypid = 'varchar'::regtype AND a.atttypmod > 0 AND a.atttypmod - 4 < w.width
    LOOP
      -- Without COLLATE the column would fall back to the default collation, and its indexes be rebuilt.
      EXECUTE format('ALTER TABLE %s ALTER %I TYPE %s COLLATE %s', {{'table'}}, v_column.attname, v_column.type, v_column.collation);
    END LOOP;

    ALTER TABLE {{table}}
      ADD IF NOT EXISTS relay_seq bigint,
      ADD IF NOT EXISTS inserted_at timestamptz,
      ADD IF NOT EXISTS published_at timestamptz,
      ADD claim_token uuid,
      ADD IF NOT EXISTS headers jsonb,
      ADD IF NOT EXISTS last_error text,
      ADD outage_at timestamptz,
      ADD replay_count integer,
      ADD skipped_at timestamptz,
      ADD skipped_by text,
      ADD skip_reason text,
      {{add_canonical_columns}},
      ADD IF NOT EXISTS causation_id text;

    -- Given with ADD, a volatile default would rewrite the table, and a valid constraint would read it.
    ALTER TABLE {{table}}
      ALTER relay_seq SET DEFAULT nextval({{'sequence'}}),
      ALTER inserted_at SET DEFAULT clock_timestamp(),
      ADD CONSTRAINT {{status_check}} CHECK (status IN ('PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD')) NOT VALID,
      ADD CONSTRAINT {{canonical_check}} CHECK (
        num_nonnulls({{canonical_columns}}) IN (0, {{canonical_count}}) AND (causation_id IS NULL OR contract_id IS NOT NULL)) NOT VALID;

    IF EXISTS (
      SELECT FROM pg_attribute WHERE attrelid = {{'table'}}::regclass AND NOT attnotnull
        AND attname IN ('event_id', 'aggregate_id', 'event_type', 'occurred_at', 'status')
    ) THEN
      ALTER TABLE {{table}} ADD CONSTRAINT {{filled_check}}
        CHECK (num_nulls(event_id, aggregate_id, event_type, occurred_at, status) = 0) NOT VALID;
    END IF;
  END IF;

  IF NOT v_existed THEN
    -- No plan depends on these, and to sample them is most of an ANALYZE.
    ALTER TABLE {{table}} ALTER payload SET STATISTICS 0, ALTER envelope_bytes SET STATISTICS 0, ALTER headers SET STATISTICS 0,
      ALTER correlation_id SET STATISTICS 0, ALTER idempotency_key SET STATISTICS 0;
    -- A concurrent build would wait for every open transaction in the database, for nothing.
    CREATE INDEX {{head_index}} ON {{table}} {{created_head_definition}};
    CREATE INDEX {{due_index}} ON {{table}} {{created_due_definition}};
    CREATE INDEX {{reap_index}} ON {{table}} {{created_reap_definition}};
    CREATE INDEX {{dead_index}} ON {{table}} {{created_dead_definition}};
  END IF;

  -- What we add belongs to the table's owner, whoever migrates.
  v_owner := (SELECT relowner FROM pg_class WHERE oid = {{'table'}}::regclass);
  EXECUTE format('ALTER TABLE %s OWNER TO %s', {{'state'}}, v_owner);
  EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', {{'sequence'}}, v_owner);
  ALTER SEQUENCE {{sequence}} OWNED BY {{table}}.relay_seq;

  -- Default privileges may have opened both to a role that only inserts. The next step lets the right ones back in.
  FOR v_column IN
    SELECT DISTINCT c.oid::regclass AS object, c.relkind, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
    FROM pg_class c, aclexplode(c.relacl) a
    WHERE c.oid IN ({{'state'}}::regclass, {{'sequence'}}::regclass) AND a.grantee <> c.relowner
  LOOP
    EXECUTE format('REVOKE %s ON %s FROM %s',
      CASE v_column.relkind WHEN 'S' THEN 'UPDATE' ELSE 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER' END, v_column.object, v_column.grantee);
  END LOOP;
END
$sql$;

-- step: grant rights
DO $sql$
DECLARE
  v_relay CONSTANT text := {{'relay_role'}};
  v_grant record;
BEGIN
  -- Who may use an adopted table is its owner's decision.
  IF v_relay <> '' AND NOT (SELECT adopted FROM {{state}}) THEN
    IF NOT has_schema_privilege(v_relay, {{'schema'}}::regnamespace, 'USAGE') THEN
      EXECUTE format('GRANT USAGE ON SCHEMA %s TO %I', {{'schema'}}, v_relay);
    END IF;
    IF NOT has_table_privilege(v_relay, {{'table'}}, 'UPDATE') THEN
      EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %I', {{'table'}}, v_relay);
    END IF;
  END IF;

  -- A role that may read or update every event may do the same to the relay's state and sequence. No other may.
  FOR v_grant IN
    SELECT o.object, a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
    FROM pg_class t, aclexplode(t.relacl) a, unnest(ARRAY[{{'state'}}, {{'sequence'}}]::regclass[]) o (object)
    WHERE t.oid = {{'table'}}::regclass AND a.privilege_type IN ('SELECT', 'UPDATE') AND a.grantee <> t.relowner
      AND NOT EXISTS (SELECT FROM pg_class c, aclexplode(c.relacl) b
                      WHERE c.oid = o.object AND b.grantee = a.grantee AND b.privilege_type = a.privilege_type)
  LOOP
    EXECUTE format('GRANT %s ON %s TO %s', v_grant.privilege_type, v_grant.object, v_grant.grantee);
  END LOOP;
END
$sql$;
