import { literal } from '../sql.ts';
import { asBytes, asText, blob } from './cells.ts';
import type { Reader } from './reader.ts';

/** SQL for the copy's `headers`. The column's JSON is spliced as text, since the server would rewrite its numbers. */
export function headersSql(reader: Reader, from: string | undefined, own: Readonly<Record<string, string>>): string {
  const members = Object.entries(own).map(([name, text], index) => {
    const value = reader.template('headers', text, false);
    const json = `IF(${value} IS NULL, ${blob('null')}, ${asBytes(`JSON_QUOTE(${asText(value)})`)})`;
    return `${blob(`${index > 0 ? ',' : ''}${JSON.stringify(name)}:`)}, ${json}`;
  });
  const closed = (opening: string): string =>
    reader.whole('headers', `CONCAT(${opening}, ${members.join(', ')}, ${blob('}')})`, []);
  if (from === undefined) return members.length > 0 ? closed(blob('{')) : 'NULL';

  const cell = reader.cell(from);
  const isObject = `IF(${reader.isJson('headersFrom', from)}, JSON_TYPE(${asText(cell)}) = 'OBJECT', FALSE)`;
  const theirs = reader.bind('LONGBLOB', `IF(${isObject}, ${cell}, NULL)`);
  // Some serialisers write an empty map as an empty list.
  reader.fail(
    'headersFrom',
    `${theirs} IS NULL AND ${cell} NOT IN (${['', 'null', '[]'].map(blob).join(', ')})`,
    'it is not a JSON object. To send none from a column, set headersFrom: ""',
  );
  if (members.length === 0) return theirs;

  // Of two equal names the later counts, but two that differ in case would make the event unfit.
  const keys = asText(reader.bind('LONGBLOB', asBytes(asText(`JSON_KEYS(${asText(theirs)})`))));
  const clashes = Object.keys(own).map((name) => {
    const quoted = JSON.stringify(name);
    const at = `LOCATE(${asText(blob(quoted.toLowerCase()))}, LOWER(${keys}) COLLATE utf8mb4_bin)`;
    const found = `NULLIF(${asBytes(`SUBSTRING(${keys}, NULLIF(${at}, 0), ${[...quoted].length})`)}, ${blob(quoted)})`;
    return { quoted, found: reader.bind('LONGBLOB', found) };
  });
  const paths = clashes.map(({ quoted, found }) => asText(`CONCAT(${blob('$.')}, IFNULL(${found}, ${blob(quoted)}))`));
  const without = asBytes(asText(`JSON_REMOVE(${asText(theirs)}, ${paths.join(', ')})`));
  const rest = reader.bind(
    'LONGBLOB',
    `IF(COALESCE(${clashes.map(({ found }) => found)}) IS NULL, ${theirs}, ${without})`,
  );
  const open = `CONCAT(LEFT(${rest}, LENGTH(${rest}) - LOCATE(${literal('}')}, REVERSE(${rest}))), ${blob(',')})`;
  return closed(`IF(JSON_LENGTH(${asText(rest)}) > 0, ${open}, ${blob('{')})`);
}
