import type { Names } from '../names.ts';
import type { Ordering } from '../order.ts';
import { among, type Seq } from '../sql.ts';

/** RFC 3339, with as much of its microseconds as it needs. */
export const timeText = (time: string): string =>
  `CONCAT(TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM DATE_FORMAT(${time}, '%Y-%m-%dT%H:%i:%s.%f'))), 'Z')`;

/** Text that sorts as the time does, and that the server reads back. */
export const sortableTime = (time: string): string => `DATE_FORMAT(${time}, '%Y-%m-%d %H:%i:%s.%f')`;

/** Of the row `e`, published or not. */
export const aggregateBytes = 'CAST(e.aggregate_id AS BINARY)';

/** Where a row stands among all: by its aggregate, and then in that aggregate's order. */
export interface Place {
  /** The aggregate's id in hexadecimal, since JavaScript cannot hold every text that a server takes. */
  readonly key: string;
  /** Empty where the ordering does not go by it. */
  readonly at: string;
  readonly seq: Seq;
}

/** The select list that makes a Place of the row `e`. */
export const placeColumns = (ordering: Ordering): string =>
  `HEX(e.aggregate_id) AS \`key\`, ${ordering === 'OccurredAt' ? sortableTime('e.occurred_at') : "''"} AS at, e.relay_seq AS seq`;

const byText = (one: string, other: string): number => (one < other ? -1 : Number(one > other));

export const bySeq = (one: Pick<Place, 'seq'>, other: Pick<Place, 'seq'>): number =>
  Number(one.seq) - Number(other.seq) || Number(BigInt(one.seq) - BigInt(other.seq));

export const byPlace = (one: Place, other: Place): number =>
  byText(one.key, other.key) || byText(one.at, other.at) || bySeq(one, other);

/** Whether the row `w` comes later in its aggregate. A comparison of rows would use no index. */
export const isAfter = (ordering: Ordering, at: string, seq: string): string =>
  ordering === 'OccurredAt'
    ? `(w.occurred_at > ${at} OR w.occurred_at = ${at} AND w.relay_seq > ${seq})`
    : `w.relay_seq > ${seq}`;

/** How many unpublished events of its aggregate follow the row `e`. */
export const waitingBehind = ({ table }: Names, ordering: Ordering): string => `(
  SELECT COUNT(*) FROM ${table} w
  WHERE w.relay_aggregate = e.relay_aggregate AND ${isAfter(ordering, 'e.occurred_at', 'e.relay_seq')})`;

/** How many rows one statement names by number. */
export const maxListed = 500;

/** A statement with so many of the longest ids is within the smallest default `max_allowed_packet`. */
export const maxListedIds = 200;

/** The rows `e` with these numbers. However stale the statistics, no other row is read, or waited for. */
export const numbered = ({ table }: Names, seqs: readonly Seq[], change = ''): string =>
  `${table} e FORCE INDEX (PRIMARY) ${change} WHERE ${among('e.relay_seq', seqs)}`;
