-- Creates the outbox table and the relay's state. Each step can be run again.
--
-- A comment that begins with a version is SQL for that MySQL and later, which MariaDB skips. One that begins with M is
-- for MariaDB alone.

-- step: create the table
CREATE TABLE IF NOT EXISTS {{table}} (
  -- A writer in lax mode has too long a value cut short. So the id is wider than its check, and other text is unbounded.
  event_id        VARCHAR(100) /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */
                    NOT NULL /*!80013 DEFAULT (UUID()) */ /*M! DEFAULT (UUID()) */,
  aggregate_id    VARCHAR(704) /*!80017 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */ NOT NULL,
  event_type      LONGTEXT NOT NULL,
  -- The JSON type would reorder keys and round numbers.
  payload         LONGTEXT,
  -- Every time is in UTC. CURRENT_TIMESTAMP would be in the writer's zone.
  occurred_at     DATETIME(6) /*!80013 DEFAULT (UTC_TIMESTAMP(6)) */ /*M! DEFAULT (UTC_TIMESTAMP(6)) */,
  correlation_id  LONGTEXT,
  idempotency_key LONGTEXT,
  status          ENUM('PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD') NOT NULL DEFAULT 'PENDING',
  attempt_count   INT NOT NULL DEFAULT 0,
  next_attempt_at DATETIME(6) /*!80013 DEFAULT (UTC_TIMESTAMP(6)) */ /*M! DEFAULT (UTC_TIMESTAMP(6)) */,
  relay_seq       BIGINT NOT NULL AUTO_INCREMENT,
  inserted_at     DATETIME(6) /*!80013 DEFAULT (UTC_TIMESTAMP(6)) */ /*M! DEFAULT (UTC_TIMESTAMP(6)) */,
  published_at    DATETIME(6),
  -- Never NULL, so that a claim leaves the row its size and can change it in place. 0 is no claim.
  claim_token     BIGINT NOT NULL DEFAULT 0,
  headers         LONGTEXT,
  last_error      LONGTEXT,
  outage_at       DATETIME(6),
  replay_count    INT,
  skipped_at      DATETIME(6),
  skipped_by      LONGTEXT,
  skip_reason     LONGTEXT,
  relay_came_due  DATETIME(6),

  payload_bytes        LONGBLOB,
  payload_content_type LONGTEXT,
  route_topic          LONGTEXT,
  route_key            LONGTEXT,

  contract_id                  LONGTEXT,
  envelope_version             INT,
  payload_version              INT,
  logical_destination          LONGTEXT,
  tenant_scope                 LONGTEXT,
  aggregate_type               LONGTEXT,
  aggregate_sequence           BIGINT,
  event_index                  INT,
  partition_key                LONGTEXT,
  envelope_bytes               LONGBLOB,
  content_type                 LONGTEXT,
  schema_set_hash              LONGTEXT,
  envelope_sha256              LONGTEXT,
  envelope_schema_hash         LONGTEXT,
  payload_schema_hash          LONGTEXT,
  contract_catalog_revision    LONGTEXT,
  destination_binding_revision LONGTEXT,
  causation_id                 LONGTEXT,

  -- A capture fills these: the id that consumers see, and the content of a row that could not be mapped.
  captured_id     LONGTEXT,
  unmapped        LONGTEXT,

  -- The indexes are on these three, which a claim leaves as they are.
  -- The aggregate's id as bytes, until the row is published.
  relay_aggregate VARBINARY(2816) AS (IF(status = 'PUBLISHED', NULL, CAST(aggregate_id AS BINARY))) STORED,
  -- 0 while the row waits or is in flight, 1 if it is DEAD, and 2 once it is published.
  relay_stage     TINYINT AS (CASE status WHEN 'PUBLISHED' THEN 2 WHEN 'DEAD' THEN 1 ELSE 0 END) STORED,
  -- When it comes due, or once it is published, the time from which its age counts.
  relay_at        DATETIME(6) AS (CASE
                    WHEN status = 'PUBLISHED'
                      THEN COALESCE(GREATEST(published_at, skipped_at), published_at, skipped_at, occurred_at)
                    WHEN status IN ('IN_FLIGHT', 'DEAD') THEN inserted_at
                    ELSE COALESCE(GREATEST(next_attempt_at, inserted_at), inserted_at) END) STORED,
  -- What a claim reads of the row. To ask for a value's length would make the server fetch the value.
  relay_bytes     BIGINT AS (COALESCE(LENGTH(envelope_bytes), LENGTH(payload), 0)
                    + IFNULL(LENGTH(event_id), 0) + IFNULL(LENGTH(aggregate_id), 0) + IFNULL(LENGTH(event_type), 0)
                    + IFNULL(LENGTH(correlation_id), 0) + IFNULL(LENGTH(idempotency_key), 0)
                    + IFNULL(LENGTH(headers), 0) + IFNULL(LENGTH(payload_bytes), 0)
                    + IFNULL(LENGTH(payload_content_type), 0) + IFNULL(LENGTH(route_topic), 0)
                    + IFNULL(LENGTH(route_key), 0) + IFNULL(LENGTH(captured_id), 0) + IFNULL(LENGTH(contract_id), 0)
                    + IFNULL(LENGTH(logical_destination), 0) + IFNULL(LENGTH(tenant_scope), 0)
                    + IFNULL(LENGTH(aggregate_type), 0) + IFNULL(LENGTH(partition_key), 0)
                    + IFNULL(LENGTH(content_type), 0) + IFNULL(LENGTH(schema_set_hash), 0)
                    + IFNULL(LENGTH(envelope_sha256), 0) + IFNULL(LENGTH(envelope_schema_hash), 0)
                    + IFNULL(LENGTH(payload_schema_hash), 0) + IFNULL(LENGTH(contract_catalog_revision), 0)
                    + IFNULL(LENGTH(destination_binding_revision), 0) + IFNULL(LENGTH(causation_id), 0)) STORED,

  PRIMARY KEY (relay_seq),
  UNIQUE KEY relay_event (event_id),
  KEY relay_head ({{head_columns}}),
  KEY relay_due (relay_stage, relay_at, relay_seq),
  CONSTRAINT {{row_check}} CHECK (
    CHAR_LENGTH(event_id) <= 96 AND CHAR_LENGTH(aggregate_id) <= 700 AND status <> ''
    AND occurred_at IS NOT NULL AND inserted_at IS NOT NULL),
  CONSTRAINT {{canonical_check}} CHECK (
    {{canonical_filled}} IN (0, {{canonical_count}}) AND (causation_id IS NULL OR contract_id IS NOT NULL))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- step: create the state table
CREATE TABLE IF NOT EXISTS {{state}} (
  only_row         TINYINT NOT NULL PRIMARY KEY DEFAULT 1,
  schema_version   INT NOT NULL,
  ordering         VARCHAR(20) NOT NULL,
  owner            TEXT,
  installation     TEXT,
  stream           TEXT,
  handovers        INT NOT NULL DEFAULT 0,
  -- A JSON list of the processes that have announced themselves.
  relays           MEDIUMTEXT,
  lease_holder     TEXT,
  lease_expires_at DATETIME(6),
  -- The reaper's record, by which a replay knows whether it has an aggregate's last event.
  reaped_through   DATETIME(6),
  reaped_undated   MEDIUMTEXT
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- step: record version 1
INSERT INTO {{state}} (schema_version, ordering) VALUES (1, {{'ordering'}}) ON DUPLICATE KEY UPDATE only_row = only_row;
