// Reads a CREATE TABLE statement, be it the migration's or the server's. SHOW CREATE TABLE is the one source that has
// the same form on every server, finds a table as a query does, and hides nothing from a login with few rights.
import type { Flavour } from '../server.ts';

/** A column, an index or a constraint. */
export interface Part {
  readonly kind: 'column' | 'index' | 'check' | 'foreign key';
  readonly name: string;
  /** What follows the name, without what servers write in different ways. Equal forms mean the same. */
  readonly form: string;
  /** The whole part, as SQL. */
  readonly sql: string;
  /** Of a column that names one, or else that names only a character set. */
  readonly collation: string | undefined;
}

export interface Definition {
  readonly parts: readonly Part[];
  /** What follows the parts, in the same form. */
  readonly options: string;
}

const tokens = /`(?:[^`]|``)*`|'(?:[^'\\]|\\.|'')*'|-- [^\n]*|\/\*M?!\d*|\*\/|[\w$\u0080-\uffff]+|\s+|./gs;

/** With a flavour, it leaves out the versioned comments that such a server skips. */
export function parseDefinition(sql: string, flavour?: Flavour): Definition {
  const parts: string[][] = [[]];
  const options: string[] = [];
  let [depth, skipping, ended] = [0, false, false];
  for (const token of sql.match(tokens) ?? []) {
    if (token.startsWith('/*')) skipping = flavour !== undefined && !isRun(token, flavour);
    else if (token === '*/') skipping = false;
    else if (skipping || token.startsWith('--')) continue;
    else if (ended) options.push(token);
    else if (token === ')' && --depth === 0) ended = true;
    else if (token === ',' && depth === 1) parts.push([]);
    else if (token === '(' ? depth++ > 0 : depth > 0) parts.at(-1)?.push(token.trim() || ' ');
  }
  return { parts: parts.map(partOf), options: wordsOf(options).join(' ') };
}

const isRun = (comment: string, { mariadb, version }: Flavour): boolean =>
  comment.startsWith('/*M') ? mariadb : !mariadb && version >= Number(comment.slice('/*!'.length));

/** Servers differ in their parentheses, in their name for LENGTH, and in whether they give a string's character set. */
const wordsOf = (part: readonly string[]): string[] =>
  part
    .filter((token, index) => !/^[\s(),]+$/.test(token) && !(token[0] === '_' && part[index + 1]?.[0] === "'"))
    .map((token) =>
      token[0] === "'" || token[0] === '`' ? token : token.toLowerCase().replace('octet_length', 'length'),
    );

const unquote = (word: string): string => (word[0] === '`' ? word.slice(1, -1).replaceAll('``', '`') : word);

const withoutBearing =
  / (?:comment '(?:[^'\\]|\\.|'')*'|character set \w+|collate \w+|generated always|default null|primary key|using btree|char charset)(?= |$)|(?<=^ \w*int) \d+/gs;

function partOf(part: readonly string[]): Part {
  const words = wordsOf(part);
  const [first = '', , third] = words;
  const named = (kind: Part['kind'], name: string | undefined, rest: readonly string[]): Part => {
    const all = rest.map((word) => ` ${unquote(word).replace(/^'(\d+)'$/, '$1')}`).join('');
    const after = (word: string): string | undefined => rest.find((_, index) => rest[index - 1] === word);
    return {
      kind,
      name: unquote(name ?? ''),
      form: all.replace(withoutBearing, '').trim(),
      sql: part
        .filter((token, index) => token !== ' ' || part[index - 1] !== ' ')
        .join('')
        .trim(),
      collation: after('collate') ?? after('set'),
    };
  };
  if (first === 'constraint') return named(third === 'check' ? 'check' : 'foreign key', words[1], words.slice(3));
  if (first === 'primary') return named('index', 'PRIMARY', words.slice(2));
  if (first === 'key') return named('index', words[1], words.slice(2));
  if (words[1] === 'key') return named('index', third, [first, ...words.slice(3)]);
  return named('column', first.toLowerCase(), words.slice(1));
}
