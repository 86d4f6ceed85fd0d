-- Lets the state table say which installation owns the outbox, and which relays are running. `owner` stays the
-- resource's name, which is all that an earlier release compares.

-- step: add the owner's identity to the state table
DO $sql$
BEGIN
  IF (SELECT count(*) FROM pg_attribute
      WHERE attrelid = {{'state'}}::regclass AND attname IN ('installation', 'handovers', 'stream', 'relays')) < 4 THEN
    -- Claims queue behind this lock, so it is given up quickly, and `migrate` tries again.
    SET LOCAL lock_timeout = '400ms';
    ALTER TABLE {{state}}
      ADD IF NOT EXISTS installation text,
      ADD IF NOT EXISTS handovers integer NOT NULL DEFAULT 0,
      ADD IF NOT EXISTS stream text,
      ADD IF NOT EXISTS relays jsonb NOT NULL DEFAULT '[]';
  END IF;
END
$sql$;

-- step: record version 5
UPDATE {{state}} SET schema_version = 5 WHERE schema_version < 5;
