import { describeDatabaseError, notUtf8 } from './errors.ts';

// The server converts text to UTF-8 as it sends it. In some encodings a row can hold bytes that have no such form,
// and one of those fails the whole statement.

export const isUnsendable = (error: unknown): boolean => describeDatabaseError(error).startsWith(notUtf8);

/** Turns the conversion off, for reads that are only shown. What is not UTF-8 already then reads as U+FFFD. */
export const unconverted = "SET LOCAL client_encoding = 'SQL_ASCII'";

/** Text that every encoding can store. */
export function asciiOnly(text: string): string {
  return text.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
