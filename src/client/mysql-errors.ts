import { layersOf } from './driver-errors.ts';

/** By the server's number. Its own text may quote a value, so none of that is used. */
const meanings: Readonly<Record<number, string>> = {
  1046: 'the connection has no database: name one there, or in the schema option',
  1048: 'a column that must be filled is null',
  1049: 'the database does not exist: check the schema option',
  1054: 'the table lacks a column: run its migrations',
  1062: 'a row with this id or key already exists',
  1114: 'the server is short of disk',
  1142: 'the user lacks a right on the table',
  1146: 'the table does not exist: run its migrations, or check the schema and table options',
  1153: "the row is over the server's max_allowed_packet",
  1205: 'a lock was not granted in time',
  1213: 'the transaction was in a deadlock, and has been rolled back: run it again',
  1290: 'the server is read-only',
  1292: 'a value does not suit its column',
  1317: 'the statement was cancelled',
  1364: 'a column that must be filled has no default',
  1366: 'a value does not suit its column',
  1406: 'a value is too long for its column',
  1644: 'a trigger raised an error',
  1665: "the server's binlog_format is STATEMENT, and must be ROW",
  1792: 'the transaction is read-only',
  3819: 'the row breaks a constraint',
  4025: 'the row breaks a constraint',
};

/** The server's own number, which Prisma keeps as text. A system's `errno` is negative. */
export function errorNumberOf(error: unknown): number | undefined {
  return layersOf(error)
    .map(({ errno, originalCode }) => Number(errno ?? originalCode))
    .findLast((number) => number >= 1000);
}

export function explain(error: unknown): string | undefined {
  const number = errorNumberOf(error);
  if (number === undefined) return undefined;
  return `${meanings[number] ?? "the server's message is left out because it may quote the event"} (error ${number})`;
}
