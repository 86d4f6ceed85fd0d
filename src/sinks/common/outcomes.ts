import type { Outcome } from '../../outbox/sink.ts';
import { messageOf } from '../../spec/errors.ts';

export const CONFIRMED: Outcome = { kind: 'CONFIRMED', count: 1 };
export const NOT_STARTED: Outcome = { kind: 'NOT_STARTED' };

/** The protocol cannot carry this message. */
export class Unfit extends Error {}

export function unavailable(cause: string): Outcome {
  return { kind: 'UNAVAILABLE', cause };
}

/** A timeout or a disconnect after the message left. */
export function unanswered(cause: string): Outcome {
  return { kind: 'AMBIGUOUS', cause, outage: true };
}

/** For an error thrown before anything was written. */
export function unsent(error: unknown): Outcome {
  return error instanceof Unfit
    ? { kind: 'REJECTED_BEFORE_SEND', cause: error.message }
    : unavailable(messageOf(error));
}

/** The outcome of two tries, of which the first may have been written. */
export function afterRetry(first: Outcome, second: Outcome): Outcome {
  return second.kind === 'CONFIRMED' || second.kind === 'AMBIGUOUS' ? second : first;
}

/** Users' text for a cause: short, and with nothing that a terminal would act on. */
export function quoted(text: string, limit = 120): string {
  const short = text.length > limit ? `${text.slice(0, limit)}…` : text;
  return JSON.stringify(short).replace(/[\p{Cc}\p{Cf}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** Names a socket's failure. OpenSSL's own message is a line of source file names, with the reason in a field. */
export function socketCause(error: unknown): string {
  const { library, reason } = error as { library?: string; reason?: string };
  return library && reason ? `TLS failed: ${reason}` : messageOf(error);
}
