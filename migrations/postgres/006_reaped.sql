-- Lets the state table say how far the reaper has come, so that a replay knows whether it has an aggregate's last event.

-- step: add the reaper's record to the state table
DO $sql$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = {{'state'}}::regclass AND attname = 'reaped_through') THEN
    -- Claims queue behind this lock, so it is given up quickly, and `migrate` tries again.
    SET LOCAL lock_timeout = '400ms';
    ALTER TABLE {{state}}
      ADD reaped_through timestamptz,
      ADD IF NOT EXISTS reaped_undated jsonb NOT NULL DEFAULT '{}',
      ADD IF NOT EXISTS unrecorded_until timestamptz,
      ADD IF NOT EXISTS unrecorded_seq bigint,
      ADD IF NOT EXISTS recorded_lease timestamptz;
    -- Where a relay has run, the record begins only when one that keeps it takes the lease.
    UPDATE {{state}} SET lease_expires_at = now(), recorded_lease = now(), unrecorded_until = now(),
      unrecorded_seq = coalesce(pg_sequence_last_value({{'sequence'}}::regclass), 0)
    WHERE owner IS NULL;
  END IF;
END
$sql$;

-- step: record version 6
UPDATE {{state}} SET schema_version = 6 WHERE schema_version < 6;
