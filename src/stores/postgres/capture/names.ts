import pg from 'pg';
import { hashOf } from '../../../spec/hash.ts';
import type { Names } from '../names.ts';
import { literal, textArray } from './text.ts';

const functions = [
  'look',
  'watch',
  'copy',
  'map',
  'keep',
  'remap',
  'mend',
  'clean',
  'field',
  'headers',
  'time',
  'fail',
] as const;

export type FunctionName = (typeof functions)[number];

/** The comment on a capture's trigger function while it backfills. Unlike the record, any role can read it. */
export const backfillMark = 'backfilling';

/** SQL for the key of the advisory lock that a backfill's session holds while it runs. */
export const backfillLock = (names: Names): string =>
  `hashtextextended(${literal(`outbox-relay backfill ${names.table}`)}, 0)`;

/** The SQL names of what a capture adds to the relay's schema, quoted and qualified. */
export interface CaptureNames {
  /** A table of one row, which says what is installed. */
  readonly record: string;
  readonly functions: Readonly<Record<FunctionName, string>>;
  /** A plain word that tells this capture's triggers from another's on the same table. */
  readonly tag: string;
}

/** SQL for a pattern that matches the `tag` of any capture. */
export const anyTag = "'^outbox_relay_[0-9a-f]{12}$'";

export function captureNamesOf(names: Names): CaptureNames {
  const qualify = (suffix: string): string => `${names.schema}.${pg.escapeIdentifier(names.derive(`relay_${suffix}`))}`;
  return {
    record: qualify('capture'),
    functions: Object.fromEntries(functions.map((name) => [name, qualify(name)])) as CaptureNames['functions'],
    tag: `outbox_relay_${hashOf(names.table, 12)}`,
  };
}

/** The capture's functions, as rows `p` of `pg_proc`. Like `triggersOf`, it needs no right, and nothing to exist. */
export const functionsOf = (names: Names, which: readonly FunctionName[] = functions): string =>
  `pg_proc p WHERE p.pronamespace = to_regnamespace(${literal(names.schema)})
      AND p.proname = ANY (${textArray(which.map((name) => names.derive(`relay_${name}`)))}::name[])`;

/** The capture's triggers, as rows of `pg_trigger`, with their clones on partitions. */
export const triggersOf = (names: Names): string =>
  `pg_trigger WHERE tgfoid IN (SELECT p.oid FROM ${functionsOf(names, ['copy'])})`;
