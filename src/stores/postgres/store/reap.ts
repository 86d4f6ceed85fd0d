import { type Checked, milliseconds, opaqueStatus, rowOf } from './outbox.ts';

const batchSize = 2000;

export async function* reap(
  { database, names, indexed, unchanged }: Checked,
  retentionMs: number,
): AsyncIterable<number> {
  // Each batch starts where the last one ended, or it would wade through the index entries of all those before.
  const text = `
    WITH reaped AS (
      DELETE FROM ${names.table}
      WHERE ${unchanged} AND ${opaqueStatus} = 'PUBLISHED' AND ctid = ANY (ARRAY(
        SELECT ctid FROM ${names.table}
        WHERE ${indexed.status} = 'PUBLISHED' AND occurred_at >= $1 AND occurred_at < now() - ${milliseconds('$2')}
        ORDER BY occurred_at LIMIT ${batchSize} FOR UPDATE SKIP LOCKED
      ))
      RETURNING occurred_at
    )
    SELECT count(*)::int AS rows, to_json(max(occurred_at)) AS reached FROM reaped`;
  for (let batch = { rows: batchSize, reached: '-infinity' }; batch.rows === batchSize; ) {
    batch = await rowOf(database, { text, values: [batch.reached, retentionMs] });
    yield batch.rows;
  }
}
