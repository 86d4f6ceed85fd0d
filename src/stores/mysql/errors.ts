import { messageOf } from '../../spec/errors.ts';

/** An error that the server sent, as mysql2 gives it. It also holds the statement, so it must go no further. */
interface ServerError extends Error {
  readonly errno: number;
  readonly code?: string;
  readonly sqlState: string;
}

export const isServerError = (error: unknown): error is ServerError => error instanceof Error && 'sqlState' in error;

/** The server's number for an error, or for the one that caused it. */
export function errorNumber(error: unknown): number | undefined {
  if (!(error instanceof Error)) return undefined;
  const { errno } = error as { errno?: unknown };
  // The system's numbers are negative.
  return typeof errno === 'number' && errno > 0 ? errno : errorNumber(error.cause);
}

/** Gives one of our errors the number of another, and a cause that holds only that one's code. */
export function numbered<Ours extends Error>(ours: Ours, from: unknown): Ours {
  const errno = errorNumber(from);
  const { code = 'no code' } = from as { code?: string };
  return Object.assign(ours, { cause: new Error(code) }, errno === undefined ? {} : { errno });
}

/** The errors whose messages name only objects, users and limits. Many others quote a value or the statement. */
const quotesNoData = new Set([
  // Logins and rights.
  ...[1040, 1044, 1045, 1095, 1142, 1143, 1203, 1226, 1227, 1370, 1419, 1449, 1820],
  // Objects and their definitions.
  ...[1005, 1007, 1046, 1049, 1050, 1051, 1052, 1054, 1059, 1060, 1061, 1071, 1091, 1102, 1103, 1109, 1118, 1146],
  ...[1166, 1176, 1193, 1235, 1267, 1271, 1273, 1286, 1304, 1305, 1347, 1356, 1359, 1360, 1361, 1412, 1435, 1442],
  ...[1709, 1845, 1846, 3750],
  // Rows, by their column or constraint.
  ...[1048, 1264, 1265, 1364, 1406, 1451, 1452, 1467, 3105, 3819, 4025],
  // Locks, limits and the server's state.
  ...[1021, 1028, 1030, 1038, 1041, 1053, 1114, 1153, 1197, 1205, 1206, 1213, 1223, 1290, 1301, 1317, 1665, 1785],
  ...[1786, 1787, 1792, 1836, 1874, 1927, 1969, 3024, 3058, 3100, 3101, 3572, 4031],
]);

const useRowFormat = 'set binlog_format to ROW on the server';
const raisePacket = 'raise max_allowed_packet on the server';
const usePrimary = 'point the URL at the primary, or turn read_only off';
const grant = 'GRANT that right to the user';
const mends: Readonly<Record<number, string>> = {
  1040: 'raise max_connections on the server, or end idle connections',
  1044: 'check the name of the database, and GRANT the user its rights there',
  1045: 'check the user and the password, the hosts that the account allows, and whether it requires TLS or a certificate',
  1049: 'create the database, or correct its name',
  1129: 'run TRUNCATE TABLE performance_schema.host_cache on the server',
  1130: "make an account for the relay's host",
  1142: grant,
  1143: grant,
  1153: raisePacket,
  1290: usePrimary,
  1301: raisePacket,
  1370: grant,
  1419: 'set log_bin_trust_function_creators on the server, or migrate as a user with SUPER',
  1665: useRowFormat,
  1792: usePrimary,
  1836: usePrimary,
  1874: usePrimary,
  3159: 'take what turns TLS off out of the URL',
};

/** Adds what mends an error, where that is known. */
export function withMend(text: string, errno: number): string {
  return mends[errno] ? `${text.replace(/\.$/, '')}. To mend it: ${mends[errno]}` : text;
}

/** A trigger's SIGNAL may give itself any number, and any text. */
const isSignal = ({ errno, sqlState }: ServerError): boolean => errno === 1644 || sqlState.startsWith('45');

/** Bad data, a constraint or a trigger's signal. Some of these have no SQLSTATE of their own. */
export function isAboutRow(error: unknown): boolean {
  if (!isServerError(error)) return false;
  return isSignal(error) || /^2[23]/.test(error.sqlState) || [1265, 1300, 1364, 1366, 3819].includes(error.errno);
}

/** The cause in plain words, with no value of any row. */
export function describeDatabaseError(error: unknown): string {
  if (!isServerError(error)) return messageOf(error);
  const { errno, code, message } = error;
  if (isSignal(error)) return `a trigger or routine raised an error (number ${errno}), whose text may quote a row`;
  // A server that cannot find its file of messages has only this to say.
  if (quotesNoData.has(errno) && !message.startsWith('Unknown error')) return withMend(message, errno);
  // From 1900 on, MariaDB has its own numbers, which mysql2 would give the names of MySQL's.
  const name = code && (errno < 1900 || (errno >= 3000 && errno < 4000)) ? `${code}, ` : '';
  const what = isAboutRow(error) ? 'refused a value' : 'reported an error';
  return withMend(`the database ${what} (${name}number ${errno})`, errno);
}
