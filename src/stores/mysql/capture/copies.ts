import { asBytes, asText, blob, type Column, isUtf8 } from './cells.ts';
import type { Mapping, Values } from './mapping.ts';
import type { Scope } from './reader.ts';

// A row that cannot be mapped is kept as a DEAD copy, with each of its cells in a side table, where no size is too
// large. The copy's `payload` only shows them.

/** `known` is 1 if the cell was read by its column's name, 2 if by its place, and 0 if it could not be read. */
export const keptTable = (kept: string): string => `CREATE TABLE IF NOT EXISTS ${kept} (
  event_id VARBINARY(100) NOT NULL,
  name     VARBINARY(256) NOT NULL,
  place    INT,
  known    TINYINT NOT NULL,
  cell     LONGBLOB,
  PRIMARY KEY (event_id, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC`;

/** The `unmapped` of a kept row that has not been tried again. */
const untried = "'new'";

const stamps = ({ eventId, written }: Scope, { origin }: Mapping): Values => ({
  event_id: eventId,
  inserted_at: written,
  ...origin,
  ...(origin.source_key && { cleanup_at: written }),
});

export const mappedCopy = (scope: Scope, mapping: Mapping): Values => ({
  ...stamps(scope, mapping),
  ...Object.fromEntries(Object.entries(mapping.mapped).filter(([, value]) => value !== 'NULL')),
});

export const keptCopy = (scope: Scope, mapping: Mapping, fault: string, columns: readonly Column[]): Values => ({
  ...stamps(scope, mapping),
  ...mapping.known,
  next_attempt_at: scope.written,
  status: "'DEAD'",
  last_error: fault,
  unmapped: untried,
  payload: shown(scope, columns),
});

/** JSON with the text of each column, cut so that the whole stays within `max_allowed_packet`. */
function shown(scope: Scope, columns: readonly Column[]): string {
  const limit = `@@max_allowed_packet DIV ${8 * columns.length}`;
  const members = columns.map((column, index) => {
    const cell = scope.cell(column);
    const hex = `LOWER(HEX(LEFT(${cell}, ${limit})))`;
    const text = `IF(${isUtf8(cell)}, ${asBytes(`LEFT(${asText(cell)}, ${limit})`)}, ${asBytes(hex)})`;
    const json = asBytes(`JSON_QUOTE(${asText(column.kind === 'uuid' ? hex : text)})`);
    return `${blob(`${index > 0 ? ',' : '{'}${JSON.stringify(column.name)}:`)}, IFNULL(${json}, 'null')`;
  });
  return `CONCAT(${members.join(',\n        ')}, '}')`;
}

export const into = (table: string, values: Values): string =>
  `INSERT INTO ${table} (${Object.keys(values).join(', ')})`;

export const listOf = (values: Values): string => Object.values(values).join(',\n      ');

export const keptColumns = 'event_id, name, place, known, cell';
