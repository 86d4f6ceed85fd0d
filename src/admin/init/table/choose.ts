import type { TableName, TableShape } from '../../../outbox/survey.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { quoted } from '../draft.ts';
import { columnFor } from '../vocabulary.ts';
import type { Wishes } from '../wishes.ts';

export const dotted = ({ schema, name }: TableName): string => `${schema}.${name}`;

export function listed(tables: readonly TableName[]): string {
  const more = tables.length > 20 ? ` and ${tables.length - 20} more` : '';
  return tables.slice(0, 20).map(dotted).map(quoted).join(', ') + more;
}

/**
 * The table that the person named, or the only one that looks like an outbox. Beyond `home` lie other applications'
 * tables, so one of those must be named with its schema.
 */
export function chooseTable(all: readonly TableShape[], wishes: Wishes, home: string | undefined): TableShape {
  const wanted = wishes.schema === 'public' ? (home ?? wishes.schema) : wishes.schema;
  const within = wanted ?? (wishes.table?.includes('.') ? undefined : home);
  const tables = all.filter(({ schema }) => within === undefined || schema === within);
  const found = wishes.table === undefined ? likely(tables) : named(tables, wishes.table);
  if (found.length > 1) throw new ConfigError(`it could be ${listed(found)}: choose one with --table SCHEMA.TABLE`);
  if (found[0]) return found[0];
  const place = wishes.schema === undefined ? 'the database' : `schema ${quoted(wishes.schema)}`;
  if (wishes.table === undefined) throw new ConfigError(`no table in ${place} looks like an outbox: pass --table`);
  const others = likely(all);
  throw new ConfigError(
    `${place} has no table ${quoted(wishes.table)} (a view or a partition will not do)` +
      (others.length > 0 ? `. These look like outboxes: ${listed(others)}` : ''),
  );
}

function named(tables: readonly TableShape[], text: string): TableShape[] {
  const matching = (same: (name: string) => boolean): TableShape[] =>
    tables.filter((table) => same(table.name) || same(dotted(table)));
  const exact = matching((name) => name === text);
  // People write a name as their SQL does: in quotes, or in a case that the server folds.
  const loose = text.replace(/["`]/g, '').toLowerCase();
  return exact.length > 0 ? exact : matching((name) => name.toLowerCase() === loose);
}

function likely(tables: readonly TableShape[]): TableShape[] {
  const able = tables.filter((table) => !table.copy && columnFor(table, 'payload') && !/inbox/i.test(table.name));
  const byName = able.filter(({ name, ours }) => ours || /out_?box/i.test(name));
  if (byName.length > 0) return byName;
  return able.filter(
    (table) => /event|message/i.test(table.name) || columnFor(table, 'aggregateId') || columnFor(table, 'topic'),
  );
}
