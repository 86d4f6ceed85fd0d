import { canonicalColumns } from '../../../outbox/columns.ts';
import { SchemaFault } from '../../../outbox/driver.ts';
import { adoptableTypes, canonicalType } from '../canonical-types.ts';
import type { Names } from '../names.ts';
import { type OptionalColumns, optionalTypes } from '../optional-columns.ts';
import type { Catalog } from './catalog.ts';

const mismatch = (problem: string, fix: string): SchemaFault => new SchemaFault('SchemaMismatch', problem, fix);

/** Statements find rows by `ctid`, which names one row only within one plain table. */
export function kindFault({ table, sequence }: Names, catalog: Catalog): SchemaFault | undefined {
  const { kind, parents, children, isPartition } = catalog;
  const needs = 'and the relay needs a plain table';
  const putBack = 'put the plain table back under that name, with every waiting row';
  if (kind === 'p') return mismatch(`${table} is partitioned, ${needs}`, putBack);
  if (kind !== 'r') return mismatch(`${table} is ${kind === 'v' ? 'a view' : 'not a table'}, ${needs}`, putBack);
  if (isPartition) {
    return mismatch(
      `${table} is a partition of ${parents[0]}, ${needs}`,
      `ALTER TABLE ${parents[0]} DETACH PARTITION ${table}; -- and write every event to ${table}`,
    );
  }
  if (parents.length + children.length > 0) {
    const cuts = [
      ...parents.map((parent) => `ALTER TABLE ${table} NO INHERIT ${parent};`),
      ...children.map((child) => `ALTER TABLE ${child} NO INHERIT ${table};`),
    ];
    return mismatch(
      `${table} takes part in table inheritance with ${[...parents, ...children].join(', ')}, ${needs}`,
      `${cuts.join(' ')} -- after moving their waiting rows into ${table}`,
    );
  }
  const former = catalog.sequence?.ownedElsewhere;
  if (!former) return undefined;
  return mismatch(
    `${table} is not the table that was migrated, which is now ${former} and may hold waiting events`,
    `give ${former} its name back; or copy its waiting rows, with their relay_seq, into ${table}, ` +
      `run ALTER SEQUENCE ${sequence} OWNED BY ${table}.relay_seq, drop ${former}, and migrate`,
  );
}

const text = ['text', 'varchar'];
const id = [...text, 'uuid'];
const json = [...text, 'json', 'jsonb'];
const integer = ['int2', 'int4', 'int8'];
const time = ['timestamptz'];
const internalNames: Readonly<Record<string, string>> = { smallint: 'int2', integer: 'int4', bigint: 'int8' };

/** Each column that a statement names, with the type that the migrations give it, and those that serve as well. */
const columns: readonly (readonly [name: string, created: string, usable: readonly string[]])[] = [
  ['event_id', 'varchar(96)', id],
  ['aggregate_id', 'text', [...id, ...integer]],
  ['event_type', 'text', text],
  ['payload', 'text', json],
  ['occurred_at', 'timestamptz', time],
  ['correlation_id', 'varchar(128)', id],
  ['idempotency_key', 'text', id],
  ['status', 'text', text],
  ['attempt_count', 'integer', integer],
  ['next_attempt_at', 'timestamptz', time],
  ['relay_seq', 'bigint', ['int8']],
  ['inserted_at', 'timestamptz', time],
  ['published_at', 'timestamptz', time],
  ['claim_token', 'uuid', ['uuid']],
  ['headers', 'jsonb', json],
  ['last_error', 'text', text],
  ['outage_at', 'timestamptz', time],
  ['replay_count', 'integer', integer],
  ['skipped_at', 'timestamptz', time],
  ['skipped_by', 'text', text],
  ['skip_reason', 'text', text],
  ['causation_id', 'text', id],
  ...canonicalColumns.map(
    (name) => [name, canonicalType(name), adoptableTypes(name).map((type) => internalNames[type] ?? type)] as const,
  ),
];

/** What schema version 7 adds to those. */
const laterColumns = ({ ours }: OptionalColumns): typeof columns => [
  ['relay_came_due', 'timestamptz', time],
  ...ours.map((name) => [name, optionalTypes[name], optionalTypes[name] === 'text' ? text : ['bytea']] as const),
];

/** `optional` is absent for a table that is older than those columns. */
export function columnFault({ table }: Names, catalog: Catalog, optional?: OptionalColumns): SchemaFault | undefined {
  const more = optional ? laterColumns(optional) : [];
  const faults = [...columns, ...more].flatMap(([name, created, usable]) => {
    const column = catalog.columns[name];
    if (!column) return { problem: `column ${name} is missing`, change: `ADD ${name} ${created}` };
    if (usable.includes(column.type)) return [];
    return {
      problem: `column ${name} is ${column.declared}, and must be ${created}`,
      change: `ALTER ${name} TYPE ${created} USING ${name}::${created}`,
    };
  });
  if (faults.length === 0) return undefined;
  const renamed = faults.some(({ change }) => change.startsWith('ADD'))
    ? ' -- or, if it was renamed, rename it back'
    : '';
  return mismatch(
    `in ${table}, ${faults.map(({ problem }) => problem).join('; ')}`,
    `ALTER TABLE ${table} ${faults.map(({ change }) => change).join(', ')};${renamed}`,
  );
}
