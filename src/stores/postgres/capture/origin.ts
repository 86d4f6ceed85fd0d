// Each copy says which row of the application's table it was made of, for the backfill and the cleanup:
//
// - `source_version` names the row as it was stored. It is exact, but an UPDATE or a rewrite of the table changes it.
// - `source_key` is the text of the row's primary key, if there is one. The application may use a key again.
//
// The backfill follows a row from version to version. Where neither settles it for the cleanup, that compares the events.

/** The `source_version` of a row of a table, or of a trigger's row. */
export const versionOf = (row: string, table = `${row}.tableoid`): string =>
  `concat_ws(' ', ${table}, pg_relation_filenode(${table}), ${row}.ctid, ${row}.xmin)`;

/** The columns of a table's primary key, as rows `a` of `pg_attribute`, with their places `k.n`. */
export const keyColumnsOf = (table: string): string => `pg_index i,
    unnest(i.indkey::int2[], i.indclass::oid[]) WITH ORDINALITY k (number, class, n), pg_attribute a
    WHERE i.indrelid = ${table} AND i.indisprimary AND k.n <= i.indnkeyatts AND a.attrelid = i.indrelid AND a.attnum = k.number`;

/** Yields the SQL for the `source_key` of the row `r` of a table. */
export const keyOf = (table: string): string => `(
    SELECT coalesce('ARRAY[' || string_agg(format('r.%I::text COLLATE "C"', a.attname), ', ' ORDER BY k.n) || ']', 'NULL::text[]')
    FROM ${keyColumnsOf(table)})`;

/** A hash of what a copy says. It leaves out what the capture makes up, such as a missing time. */
export const contentOf = (copy: string): string =>
  `sha256(convert_to(ROW(nullif(${copy}.aggregate_id, ${copy}.event_id), ${[
    ...['captured_id', 'event_type', 'payload', 'payload_bytes', 'route_topic', 'route_key', 'headers'],
    ...['correlation_id', 'idempotency_key'],
  ].map((column) => `${copy}.${column}`)})::text, getdatabaseencoding()))`;

/** Whether a table is an outbox of ours, by the one column that every such table has. */
export const isOutbox = (table: string): string =>
  `EXISTS (SELECT FROM pg_attribute WHERE attrelid = ${table} AND attname = 'relay_seq')`;
