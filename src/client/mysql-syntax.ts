import { OutboxError } from './errors.ts';
import type { Syntax } from './insert.ts';

const maxNameLength = 64;

export function qualifiedName(schema: string, table: string): string {
  return schema === 'public' ? quote('table', table) : `${quote('schema', schema)}.${quote('table', table)}`;
}

function quote(option: string, name: string): string {
  // Drivers and adapters take each question mark for a parameter.
  if (typeof name !== 'string' || name === '' || /[\0?]/.test(name) || name.length > maxNameLength) {
    throw new OutboxError(
      'INVALID_OPTION',
      `${option} must be a name of 1 to ${maxNameLength} characters, without "?"`,
    );
  }
  return `\`${name.replaceAll('`', '``')}\``;
}

export const clock = 'UTC_TIMESTAMP(6)';

/**
 * A value travels as base64, which no character set alters and which needs no escapes. mysql2 escapes with backslashes
 * whatever the session's `sql_mode`, and writes bytes at twice their size.
 */
export function bytes(value: string | Uint8Array, values: unknown[]): string {
  // MariaDB can be set to read an empty string as NULL.
  if (value.length === 0) return "X''";
  values.push(Buffer.from(value).toString('base64'));
  return 'FROM_BASE64(?)';
}

/** RFC 3339 as a DATETIME in UTC. A driver would write a Date in its own zone, and without microseconds. */
export function utc(time: string): string {
  const [, seconds, fraction = '', offset] = /^(.{19})(\.\d{1,6})?\d*(.*)$/.exec(time) as RegExpExecArray;
  return new Date(`${seconds}${offset}`).toISOString().slice(0, -5).replace('T', ' ') + fraction;
}

export const syntax: Syntax = {
  value(value, values) {
    if (value === null) return 'NULL';
    return typeof value === 'string' ? `CONVERT(${bytes(value, values)} USING utf8mb4)` : bytes(value, values);
  },
  time({ at, notPast }, values) {
    if (at === undefined) return clock;
    values.push(utc(at));
    return notPast ? `GREATEST(CAST(? AS DATETIME(6)), ${clock})` : '?';
  },
};
