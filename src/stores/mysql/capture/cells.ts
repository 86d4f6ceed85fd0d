import { bytes, literal, quote } from '../sql.ts';

// A cell is a column's value as bytes: those that are stored, or else the UTF-8 of its text. A mapping reads only cells,
// so that it has no collations to mix, and is the same for a new row, a backfilled one and a kept one.

/** An `instant` is a TIMESTAMP, and a `time` has no zone. A `uuid` is a BINARY(16). */
export type Kind = 'text' | 'enum' | 'integer' | 'number' | 'bit' | 'time' | 'instant' | 'uuid' | 'bytes';

export interface Column {
  readonly name: string;
  readonly kind: Kind;
  /** As information_schema has it. */
  readonly type: string;
  /** `SELECT *` leaves it out. */
  readonly invisible: boolean;
}

const kinds: readonly (readonly [RegExp, Kind])[] = [
  [/^binary\(16\)/, 'uuid'],
  [/^(\w*binary|\w*blob|vector|geom|\w*point|\w*linestring|\w*polygon)/, 'bytes'],
  [/^((tiny|small|medium|big)?int|year)\b/, 'integer'],
  [/^(decimal|float|double)/, 'number'],
  [/^bit/, 'bit'],
  [/^enum/, 'enum'],
  [/^timestamp/, 'instant'],
  [/^date/, 'time'],
];

export const kindOf = (type: string): Kind => kinds.find(([pattern]) => pattern.test(type))?.[1] ?? 'text';

export const holdsBytes = (kind: Kind): boolean => kind === 'bytes' || kind === 'uuid';

/** Whether what was written for a column of one kind still reads one of the other. */
export const readsAlike = (one: Kind, other: Kind): boolean =>
  one === other || [one, other].every((kind) => ['text', 'enum', 'integer', 'number'].includes(kind));

export const labelsOf = ({ type }: Column): string[] =>
  [...type.matchAll(/'((?:[^']|'')*)'/g)].map(([, label = '']) => label.replace(/''|\\\\/g, (pair) => pair[0] ?? ''));

/** Text as a binary string. */
export const blob = (text: string): string => `_binary ${/^[ -&(-[\]-~]*$/.test(text) ? `'${text}'` : bytes(text)}`;

export const asText = (value: string): string => `CONVERT(${value} USING utf8mb4)`;

export const asBytes = (value: string): string => `CONVERT(${value} USING binary)`;

/** Each server makes something else of bytes that are no UTF-8, but none leaves them as they are. */
export const isUtf8 = (cell: string): string => `${asBytes(asText(cell))} <=> ${cell}`;

export const isBinary = (value: string): string => `(CHARSET(CONCAT(${value})) = 'binary')`;

export const epoch = "TIMESTAMP '1970-01-01 00:00:00'";

export function cellOf(value: string, kind: Kind): string {
  if (holdsBytes(kind)) return value;
  if (kind === 'bit') return asBytes(`${value} + 0`);
  // Its text would be in the writer's zone, where an hour of each year comes twice.
  if (kind === 'instant') {
    const micros = `CAST(NULLIF(UNIX_TIMESTAMP(${value}), 0) * 1000000 AS SIGNED)`;
    return asBytes(`DATE_FORMAT(${epoch} + INTERVAL ${micros} MICROSECOND, '%Y-%m-%d %H:%i:%s.%f')`);
  }
  // The column may have become one of bytes since, and those must not be lost.
  return `IF(${isBinary(value)}, ${asBytes(value)}, ${asBytes(asText(value))})`;
}

/** The cell of a column of `row`, which is a table's alias, NEW or OLD. */
export const cellIn = (row: string, { name, kind }: Column): string => cellOf(`${row}.${quote(name)}`, kind);

/** A hash of some cells, of any size. */
export const printOf = (cells: readonly string[]): string =>
  `UNHEX(SHA2(CONCAT(${cells.map((cell) => `IFNULL(SHA2(${cell}, 256), '-')`).join(', ')}), 256))`;

/** A condition on the row `r` that an index can serve. */
export function hasCell({ name, kind }: Column, cell: Buffer): string {
  const text = cell.toString();
  const isNumber = ['integer', 'number', 'bit'].includes(kind) && /^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text);
  return `r.${quote(name)} = ${holdsBytes(kind) ? bytes(cell) : isNumber ? text : literal(text)}`;
}
