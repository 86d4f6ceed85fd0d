import { readdirSync, readFileSync } from 'node:fs';
import { canonicalColumns } from '../../../outbox/columns.ts';
import type { Names } from '../names.ts';
import { type Ordering, orderColumns } from '../order.ts';
import { literal, quote } from '../sql.ts';

export interface Target {
  readonly names: Names;
  readonly ordering: Ordering;
}

/** One statement, with no semicolon at its end. */
export interface Step {
  readonly title: string;
  readonly sql: string;
}

export interface Migration {
  readonly file: string;
  readonly version: number;
  /** Each can be run again. */
  readonly steps: readonly Step[];
}

const directory = new URL('../../../../migrations/mysql/', import.meta.url);
const files = readdirSync(directory)
  .filter((file) => /^\d+_\w+\.sql$/.test(file))
  .sort()
  .map((file) => ({ file, text: readFileSync(new URL(file, directory), 'utf8') }));

/** The files of migrations/mysql/, with one outbox's names filled in: `{{x}}` as SQL, `{{'x'}}` as a string literal. */
export function readMigrations({ names, ordering }: Target): Migration[] {
  const values = new Map([
    ['table', names.table],
    ['state', names.state],
    ['ordering', ordering],
    ['head_columns', ['relay_aggregate', ...orderColumns(ordering)].join(', ')],
    ['row_check', quote(names.derive('relay_row'))],
    ['canonical_check', quote(names.derive('relay_canonical'))],
    ['canonical_filled', canonicalColumns.map((column) => `(${column} IS NOT NULL)`).join('\n    + ')],
    ['canonical_count', `${canonicalColumns.length}`],
  ]);
  const fill = (sql: string): string =>
    sql.replace(/\{\{('?)(\w+)\1\}\}/g, (match, quoted: string, name: string) => {
      const value = values.get(name);
      if (value === undefined) throw new Error(`a migration has the unknown placeholder ${match}`);
      return quoted ? literal(value) : value;
    });

  return files.map(({ file, text }) => ({
    file,
    version: Number.parseInt(file, 10),
    steps: text
      .split(/^-- step: /m)
      .slice(1)
      .map((step) => {
        const [, title = '', sql = ''] = /^(.*)\r?\n([\s\S]*?);\s*$/.exec(step) ?? [];
        return { title, sql: fill(sql) };
      }),
  }));
}
