// Values go into statements as literals. The driver's placeholders would also replace a `?` in a table's name.

export const quote = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

/** Means the same under every `sql_mode` and character set, since all but plain ASCII is written in hexadecimal. */
export const literal = (text: string): string =>
  /^[ -&(-[\]-~]*$/.test(text) ? `'${text}'` : `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;

/** For a binary column, such as `relay_aggregate`. Text stands for its UTF-8. */
export const bytes = (value: string | Buffer): string => `X'${Buffer.from(value).toString('hex')}'`;

/** The start of the statement, by the database's clock. Every stored time is in UTC. */
export const now = 'UTC_TIMESTAMP(6)';

const epoch = "TIMESTAMP '1970-01-01 00:00:00'";

/** A time as microseconds since 1970, which a JavaScript number holds exactly until the year 2255. */
export const microsOf = (time: string): string => `TIMESTAMPDIFF(MICROSECOND, ${epoch}, ${time})`;

export const timeOf = (micros: number): string => `(${epoch} + INTERVAL ${Math.round(micros)} MICROSECOND)`;

export const inMs = (ms: number): string => `(${now} + INTERVAL ${Math.round(ms * 1000)} MICROSECOND)`;

/** RFC 3339 with microseconds. */
export const rfc3339 = (time: string): string => `DATE_FORMAT(${time}, '%Y-%m-%dT%H:%i:%s.%fZ')`;

/** A `relay_seq`. It is text where a number would lose digits. */
export type Seq = number | string;

export function* chunksOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/**
 * Names rows by primary key. A range would also lock the row behind its end, and MariaDB turns a list of a
 * thousand into a join, for which it may read the whole table.
 */
export const among = (column: string, seqs: readonly Seq[]): string =>
  `(${Array.from(chunksOf(seqs, 900), (chunk) => `${column} IN (${chunk})`).join(' OR ') || 'FALSE'})`;
