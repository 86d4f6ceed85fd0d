import { DatabaseFault } from '../../outbox/driver.ts';
import { ConfigError, messageOf, Refusal } from '../../spec/errors.ts';

/** The SQLSTATE of an error that the server sent, through pg or PGlite. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof Error && 'severity' in error && 'code' in error ? String(error.code) : undefined;
}

/**
 * The classes whose messages name only objects, roles and limits. A data exception quotes its input, and a
 * trigger's RAISE may quote anything.
 */
const quotesNoData = /^(08|0A|23|25|28|2B|3D|3F|40|42|53|54|55|57|58|OR)/;

export const notUtf8 = 'a row holds text that cannot be sent as UTF-8';
export const replicationRefusal = "a publication cannot replicate changes with the table's replica identity";

/** The cause in plain words. It leaves out CONTEXT, and any DETAIL in which PostgreSQL may print the failing row. */
export function describeDatabaseError(error: unknown): string {
  const code = sqlState(error);
  if (code === undefined) return messageOf(error);
  const { message, routine, column, detail } = error as Error & { routine?: string; column?: string; detail?: string };
  if (routine === 'CheckCmdReplicaIdentity') {
    return `${replicationRefusal}: ${message}${detail ? ` (${detail.replace(/\.$/, '')})` : ''}`;
  }
  // These quote the one character, in hexadecimal. The encoding that they name last is the one that lacks it.
  if (/^report_(untranslatable_char|invalid_encoding)/.test(routine ?? '')) {
    const isOutgoing = /"UTF8"[^"]*$/.test(message) && !message.endsWith('0x00');
    return `${isOutgoing ? notUtf8 : 'the database cannot store the text'}: ${message}`;
  }
  if (routine === 'exec_stmt_raise' && !code.startsWith('OR')) {
    return `a trigger or function raised an error (SQLSTATE ${code}); the server's log has its text`;
  }
  if (quotesNoData.test(code)) return message;
  const what = code.startsWith('22') ? 'refused a value' : 'reported an error';
  return `the database ${what}${column ? ` for column "${column}"` : ''} (SQLSTATE ${code}); the server's log has its text`;
}

/** The error as the ports promise it: one of ours as it is, and any other as the cause of a DatabaseFault. */
export function typedError(error: unknown): Error {
  if (error instanceof DatabaseFault || error instanceof Refusal || error instanceof ConfigError) return error;
  return new DatabaseFault('StatementFailed', describeDatabaseError(error), { cause: error });
}
