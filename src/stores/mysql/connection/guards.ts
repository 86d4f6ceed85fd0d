import { RowRefused } from '../../../outbox/store.ts';
import { describeDatabaseError, errorNumber, isAboutRow, isServerError, numbered } from '../errors.ts';
import { Deadlocked, type Flavour, LockTimedOut, TimedOut } from '../server.ts';
import { readOnlyRefusal } from './one-server.ts';
import { isReadOnly } from './settings.ts';

// The guards are assignments for a SET. Outside a routine SQL cannot raise an error, so each gives a variable a value
// that it cannot take. That stops the statements behind it, with a number that nothing else of ours causes.
const [unknownLocale, unknownZone] = [1649, 1298];

/** A demoted primary keeps its connections, and lets a user with SUPER write on. */
export const whileWritable = `lc_time_names = IF(${isReadOnly}, 'read-only', 'en_US')`;

export const takeLock = (name: string, seconds: number): string =>
  `time_zone = IF(GET_LOCK(${name}, ${seconds}) = 1, '+00:00', 'locked')`;

/** A wait for a lock ends before its round trip does, so that the error names the cause. */
export const lockWaitSeconds = (timeoutMs: number): number => Math.max(1, Math.ceil(timeoutMs / 1000) - 1);

/** MySQL's limit holds only for a SELECT. The two for the network end a relay that froze while it read or wrote. */
export function serverLimits({ mariadb }: Flavour, timeoutMs: number, frozenSeconds: number): string {
  const ms = Math.ceil(timeoutMs);
  return `${mariadb ? `max_statement_time = ${ms / 1000}` : `max_execution_time = ${ms}`},
    innodb_lock_wait_timeout = 1, lock_wait_timeout = ${lockWaitSeconds(ms)},
    net_read_timeout = ${frozenSeconds}, net_write_timeout = ${frozenSeconds}`;
}

export const foundReadOnly = (error: unknown): boolean =>
  [unknownLocale, 1290, 1792, 1836, 1874].includes(errorNumber(error) ?? 0);

/** The error as `Database` promises it. */
export function classify(error: unknown): Error {
  if (!isServerError(error)) return error as Error;
  if (isAboutRow(error)) return numbered(new RowRefused(describeDatabaseError(error)), error);
  if (error.errno === unknownLocale) return Object.assign(new Error(readOnlyRefusal), { errno: 1290 });
  if (error.errno === unknownZone) return new LockTimedOut('another session holds the advisory lock');
  return numbered(new (classes[error.errno] ?? Error)(describeDatabaseError(error)), error);
}

const classes: Readonly<Record<number, new (message: string) => Error>> = {
  ...{ 1028: TimedOut, 1317: TimedOut, 1969: TimedOut, 3024: TimedOut },
  ...{ 1205: LockTimedOut, 3572: LockTimedOut },
  ...{ 1213: Deadlocked, 3058: Deadlocked, 3101: Deadlocked },
};
