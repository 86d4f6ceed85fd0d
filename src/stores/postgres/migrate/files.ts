import { readdirSync, readFileSync } from 'node:fs';
import pg from 'pg';
import type { CaptureSteps } from '../capture/install.ts';
import { type Indexed, onGeneratedColumns, onPlainColumns } from '../indexed.ts';
import { type IndexKind, indexDefinition, indexKinds, indexName } from '../indexes.ts';
import type { Names } from '../names.ts';
import type { Ordering } from '../queryable.ts';
import { canonicalPlaceholders } from './columns.ts';

export interface Target {
  readonly names: Names;
  readonly ordering: Ordering;
  /** The role that the relay connects as, where another one migrates. */
  readonly relayRole?: string | undefined;
  readonly capture?: CaptureSteps;
}

export interface Migration {
  readonly file: string;
  /** Whether its steps may share a transaction. */
  readonly transactional: boolean;
  readonly steps: readonly Step[];
}

/** One statement, which does nothing where its work is done. */
export interface Step {
  readonly title: string;
  /** The index that it builds, if it builds one. */
  readonly index: IndexKind | undefined;
  readonly sql: string;
  /** The table whose lock it may have to wait for, if that is not the outbox. */
  readonly locks?: string | undefined;
}

const directory = new URL('../../../../migrations/postgres/', import.meta.url);

/** The files of migrations/postgres/, with one outbox's names filled in: `{{x}}` as SQL, `{{'x'}}` as a string literal. */
export function readMigrations(target: Target, indexed: Indexed): Migration[] {
  const values = placeholders(target, indexed);
  // A name may hold anything, the tag that quotes a DO block included.
  let tag = '$sql$';
  while ([...values.values()].some((value) => value.includes(tag))) tag = `$_${tag.slice(1)}`;
  const fill = (sql: string): string =>
    sql.replace(/\$sql\$|\{\{('?)(\w+)\1\}\}/g, (match, quoted: string, name: string | undefined) => {
      if (name === undefined) return tag;
      const value = values.get(name);
      if (value === undefined) throw new Error(`a migration has the unknown placeholder ${match}`);
      return quoted ? pg.escapeLiteral(value) : value;
    });

  return readdirSync(directory)
    .filter((file) => /^\d+_\w+\.sql$/.test(file))
    .sort()
    .map((file) => {
      const [header = '', ...steps] = readFileSync(new URL(file, directory), 'utf8').split(/^-- step: /m);
      return {
        file,
        transactional: !header.startsWith('-- no transaction'),
        steps: steps.map((text) => {
          const [, title = '', index, sql = ''] = /^(.*)\r?\n(?:-- index: (\w+)\r?\n)?([\s\S]*)$/.exec(text) ?? [];
          return { title, index: indexKinds.find((kind) => kind === index), sql: fill(sql.trim()) };
        }),
      };
    });
}

function placeholders({ names, ordering, relayRole }: Target, indexed: Indexed): Map<string, string> {
  const indexes = indexKinds.map((kind) => [`${kind}_index`, indexName(names, kind, ordering)] as const);
  // The step that creates the table indexes it too, whereas `indexed` describes the table that was there before.
  const definitions = indexKinds.flatMap((kind) => [
    [`${kind}_definition`, indexDefinition(kind, ordering, indexed)] as const,
    [`created_${kind}_definition`, indexDefinition(kind, ordering, onGeneratedColumns)] as const,
  ]);
  const checks = ['status', 'canonical', 'filled', 'numbered'].map(
    (kind) => [`${kind}_check`, names.derive(`relay_${kind}`)] as const,
  );
  const list = (named: readonly (readonly [string, string])[]): string =>
    `ARRAY[${named.map(([, name]) => pg.escapeLiteral(name)).join(', ')}]`;
  return new Map([
    ['schema', names.schema],
    ['table', names.table],
    ['state', names.state],
    ['sequence', names.sequence],
    ['ordering', ordering],
    ['indexed_status', indexed.status],
    ['relay_role', relayRole ?? ''],
    ...canonicalPlaceholders,
    ...definitions,
    ['index_names', list(indexes)],
    ['constraint_names', list(checks)],
    ['numbered_name', names.derive('relay_numbered')],
    ['claimant_name', names.derive('relay_claimant')],
    ['claimant_check', pg.escapeIdentifier(names.derive('relay_claimant'))],
    ...[...indexes, ...checks].map(([key, name]) => [key, pg.escapeIdentifier(name)] as const),
  ]);
}

/** The whole script, for psql or to be cut into another tool's files. */
export function printMigrations(target: Target): string {
  const { before = [], after = [] } = target.capture ?? {};
  return [
    { file: 'before the migrations', transactional: true, steps: before },
    ...readMigrations(target, onPlainColumns),
    // In one transaction the writers would wait until its end.
    { file: 'spec.capture', transactional: false, steps: after },
  ]
    .filter(({ steps }) => steps.length > 0)
    .map(({ file, transactional, steps }) => {
      const how = transactional ? 'may run in a transaction' : 'NO TRANSACTION: run each statement on its own';
      return [`-- ==== ${file} (${how})`, ...steps.map((step) => `-- ${step.title}\n${step.sql}`)].join('\n\n');
    })
    .join('\n\n');
}
