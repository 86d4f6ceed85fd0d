import pg from 'pg';

// A capture's SQL is printed without a database, yet depends on the columns that the table has. So the script holds
// expressions that yield SQL, and the server puts the functions together.

export const literal = (text: string): string => pg.escapeLiteral(text).trim();

export const textArray = (items: readonly string[]): string => `ARRAY[${items.map(literal).join(', ')}]::text[]`;

/** SQL for a short hash of a text. */
export const digest = (text: string): string =>
  `left(encode(sha256(convert_to(${text}, getdatabaseencoding())), 'hex'), 16)`;

/** A literal that leaves code readable. A name may hold anything, a dollar tag included. */
export function quoted(code: string): string {
  let tag = '$q$';
  for (let n = 1; `${code}$`.includes(tag); n++) tag = `$q${n}$`;
  return `${tag}${code}${tag}`;
}

/** SQL that the server has yet to write: `yields` is an expression whose value is that SQL. */
export interface Late {
  readonly yields: string;
}

/** Joins SQL that is known now with SQL that is not. The whole is NULL if a part is. */
export function late(strings: TemplateStringsArray, ...parts: readonly (string | Late)[]): Late {
  const pieces: string[] = [];
  let known = strings[0] ?? '';
  for (const [index, part] of parts.entries()) {
    if (typeof part === 'string') known += part;
    else {
      pieces.push(quoted(known), `(${part.yields})`);
      known = '';
    }
    known += strings[index + 1];
  }
  return { yields: [...pieces, quoted(known)].join(' || ') };
}

export const block = (code: string): string => `DO ${quoted(`\n${code.trim()}\n`)};`;

/** A statement that ends the migration with a refusal. Each `%s` or `%I` takes one of the SQL `values`. */
export const refuse = (message: string, ...values: string[]): string =>
  `RAISE USING ERRCODE = 'OR001', MESSAGE = format(${[literal(message), ...values].join(', ')});`;
