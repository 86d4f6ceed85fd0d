import { isUtf8 } from 'node:buffer';
import { deadLetter } from '../../../outbox/log.ts';
import type { Queryable } from '../server.ts';
import { among, literal, type Seq } from '../sql.ts';
import { byKey, isDue, type Outbox, updateOf } from './outbox.ts';

// MariaDB and MySQL 5.7 store surrogates in utf8mb4, which are not UTF-8. The driver reads each as these characters, so
// the event would be sent changed, or its aggregate never be found.
const readAs = '\uFFFD\uFFFD\uFFFD';

const isSuspect = (value: unknown): boolean => typeof value === 'string' && value.includes(readAs);

/** Makes DEAD the rows in which one of the columns is not UTF-8, and gives them. Each row begins with its `relay_seq`. */
export async function buryUnsendable(
  client: Queryable,
  { names, log }: Outbox,
  rows: readonly (readonly unknown[])[],
  columns: readonly string[],
): Promise<Seq[]> {
  const suspects = rows.filter((values) => values.some(isSuspect)).map(([seq]) => seq as Seq);
  if (suspects.length === 0) return [];
  const stored = await client.query<Record<string, Buffer | null> & { seq: Seq; id: string }>(`
    SELECT relay_seq AS seq, event_id AS id, ${columns.map((column) => `CAST(${column} AS BINARY) AS ${column}`)}
    FROM ${byKey(names)} WHERE ${among('relay_seq', suspects)}`);
  const buried: Seq[] = [];
  for (const row of stored) {
    const column = columns.find((name) => !isUtf8(row[name] ?? Buffer.of()));
    if (!column) continue;
    const cause = `REJECTED_BEFORE_SEND: ${column} cannot be sent as UTF-8: it holds a surrogate`;
    const dead = `status = 'DEAD', claim_token = 0, attempt_count = attempt_count + 1, last_error = ${literal(cause)}`;
    buried.push(row.seq);
    if (await client.change(updateOf(names, [row.seq], dead, isDue()))) {
      log.error({ ...deadLetter, event_id: row.id, cause }, 'an event is DEAD, and blocks its aggregate');
    }
  }
  return buried;
}
