import { OutboxError } from './errors.ts';
import type { Time } from './insert.ts';

// Checks of single fields. Each refuses what the driver would silently alter, or what would become a dead letter.

export const maxEventIdLength = 96;
export const maxCorrelationIdLength = 128;
const maxHeadersBytes = 64 * 1024;

export function invalid(field: string, problem: string): OutboxError {
  return new OutboxError('INVALID_EVENT', `${field} ${problem}`);
}

/** A misspelt optional field, such as the idempotency key, would otherwise be dropped without a word. */
export function onlyFields(event: unknown, known: ReadonlySet<string>): void {
  if (typeof event !== 'object' || event === null || Array.isArray(event))
    throw invalid('an event', 'must be an object');
  const unknown = Object.keys(event).find((name) => !known.has(name));
  if (unknown !== undefined) throw invalid(JSON.stringify(unknown), `is not a field; use ${[...known].join(', ')}`);
}

export function storable(field: string, value: unknown): string {
  if (typeof value !== 'string') throw invalid(field, 'must be a string');
  if (value.includes('\0')) throw invalid(field, 'contains U+0000, which an outbox does not store as text');
  if (/\p{Surrogate}/u.test(value)) throw invalid(field, 'contains a lone surrogate, which UTF-8 cannot carry');
  return value;
}

export function text(field: string, value: unknown, maxLength = Number.POSITIVE_INFINITY): string {
  const checked = storable(field, value);
  if (checked === '') throw invalid(field, 'must not be empty');
  // PostgreSQL counts code points, and cuts off excess spaces instead of refusing them.
  if (checked.length > maxLength && [...checked].length > maxLength) {
    throw invalid(field, `must be at most ${maxLength} characters`);
  }
  return checked;
}

/** A form or an ORM leaves a blank field empty. Stored so, all such events would be duplicates of one another. */
export function idOr(eventId: string, field: string, value: unknown, maxLength?: number): string {
  return (value ?? '') === '' ? eventId : text(field, value, maxLength);
}

export function integer(field: string, value: unknown): string {
  if (typeof value !== 'bigint' && !Number.isSafeInteger(value)) throw invalid(field, 'must be an integer');
  return String(value);
}

const rfc3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** Date.parse takes the 30th of February for a day in March. */
const isDay = (date: string): boolean => new Date(date).toJSON()?.startsWith(date) === true;

export function time(field: string, value: unknown): Time {
  // toJSON gives null for an invalid Date. A time without an offset would be read in the session's time zone.
  const written = (value as Date | undefined)?.toJSON?.() ?? value;
  if (
    typeof written !== 'string' ||
    !rfc3339.test(written) ||
    Number.isNaN(Date.parse(written)) ||
    !isDay(written.slice(0, 10))
  ) {
    throw invalid(field, 'must be a valid Date, or RFC 3339 text with an offset, such as 2026-06-11T09:30:00.123456Z');
  }
  return { at: written };
}

export function headersJson(headers: unknown): string | undefined {
  if (headers === undefined) return undefined;
  if (Object.prototype.toString.call(headers) !== '[object Object]') {
    throw invalid('headers', 'must be a plain object of strings');
  }
  const present = Object.entries(headers as object).filter(([, value]) => value !== undefined);
  for (const [name, value] of present) storable(`headers[${JSON.stringify(text('a header name', name))}]`, value);
  if (present.length === 0) return undefined;
  if (new Set(present.map(([name]) => name.toLowerCase())).size < present.length) {
    throw invalid('headers', 'has two names that differ only in case');
  }
  const json = JSON.stringify(Object.fromEntries(present));
  // The relay measures the text of a jsonb, which has a space after each colon and comma.
  if (Buffer.byteLength(json) + 2 * present.length - 1 > maxHeadersBytes) {
    throw invalid('headers', `must be at most ${maxHeadersBytes} bytes as JSON`);
  }
  return json;
}
