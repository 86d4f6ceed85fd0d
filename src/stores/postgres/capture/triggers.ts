import pg from 'pg';
import type { Names } from '../names.ts';
import { captureNamesOf } from './names.ts';
import { literal } from './text.ts';

export interface Trigger {
  readonly name: string;
  readonly create: string;
}

const stepSetting = (names: Names): string => `'${captureNamesOf(names).tag}.step_' || pg_trigger_depth()::text`;

/** For the WHEN clause of an AFTER INSERT trigger whose name sorts before the capture's. */
export const isMove = (names: Names): string => `current_setting(${stepSetting(names)}, true) = '4'`;

/**
 * The triggers for a plain table, or for a partitioned one.
 *
 * An UPDATE that moves a row to another partition fires the insert triggers too. Only such a move passes, for one row
 * and with nothing between, BEFORE UPDATE, BEFORE DELETE, AFTER DELETE, BEFORE INSERT and AFTER INSERT. A WHEN clause
 * is tested at the very time of its step, even an AFTER trigger's, so these count the steps in a setting, and any step
 * out of turn starts the count again. Statements inside other triggers have a count of their own.
 *
 * Triggers fire in the order of their names. An application's BEFORE trigger may call a step off, so ours comes last
 * where it starts the count, and first where it checks it.
 */
export function triggersFor(names: Names, source: string, partitioned: boolean): Trigger[] {
  const { tag, functions } = captureNamesOf(names);
  const trigger = (name: string, event: string, when: string): Trigger => ({
    name,
    create: `CREATE OR REPLACE TRIGGER ${pg.escapeIdentifier(name)} ${event} ON ${source} FOR EACH ROW
      WHEN (${when}) EXECUTE FUNCTION ${functions.copy}()`,
  });
  // This makes the trigger depend on the relay's table, which cannot then be dropped from under the writers.
  const always = `${literal(names.table)}::regclass IS NOT NULL`;
  if (!partitioned) return [trigger(tag, 'AFTER INSERT', always)];

  const setting = stepSetting(names);
  const count = `current_setting(${setting}, true)`;
  // These are never true, so the function is not called.
  const set = (value: string): string => `set_config(${setting}, ${value}, true) IS NULL`;
  const step = (n: number): string => set(`CASE ${count} WHEN '${n - 1}' THEN '${n}' ELSE '' END`);
  return [
    trigger(`~${tag}_updating`, 'BEFORE UPDATE', set("'1'")),
    trigger(`${tag}_updated`, 'AFTER UPDATE', set("''")),
    trigger(`!${tag}_deleting`, 'BEFORE DELETE', step(2)),
    trigger(`${tag}_deleted`, 'AFTER DELETE', step(3)),
    trigger(`!${tag}_inserting`, 'BEFORE INSERT', step(4)),
    trigger(tag, 'AFTER INSERT', `CASE ${count} WHEN '4' THEN ${set("''")} ELSE ${always} END`),
  ];
}
