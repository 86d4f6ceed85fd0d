// A server that has no CHECK, or no expression as a default, gets two triggers in their place.
import { errorNumber } from '../errors.ts';
import type { Step, Target } from '../migrate/files.ts';
import type { Names } from '../names.ts';
import type { Flavour, Queryable } from '../server.ts';
import { expectedTables, isDenied, partsOf, type Trigger } from './catalog.ts';

/** The first MySQL that needs none. */
export const unguardedFrom = 80016;

export const needsGuards = ({ mariadb, version }: Flavour): boolean => !mariadb && version < unguardedFrom;

export const guardNames = (names: Names): string[] => [names.derive('relay_insert'), names.derive('relay_update')];

/** The statements that create them, in the order of `guardNames`. `mark` is the quote around their strings. */
export function guardSteps(target: Target, mark = "'"): Step[] {
  const { names } = target;
  const { table } = expectedTables(target, { mariadb: false, version: unguardedFrom, skipLocked: true });
  const columns = partsOf(table, 'column');
  const column = new RegExp(`\\b(${columns.map(({ name }) => name).join('|')})\\b`, 'g');
  const defaults = columns.flatMap(({ name, sql }) => {
    const value = / DEFAULT \((.*)\)$/.exec(sql)?.[1];
    return value ? `  SET NEW.${name} = COALESCE(NEW.${name}, ${value});` : [];
  });
  const checks = partsOf(table, 'check').map(({ sql, name }) => {
    const condition = sql.slice(sql.lastIndexOf(' CHECK (') + ' CHECK '.length).replace(column, 'NEW.$1');
    const message = `the outbox constraint relay${name.slice(name.lastIndexOf('_'))} is violated`;
    return `  IF NOT ${condition}\n  THEN SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = '${message}'; END IF;`;
  });
  return guardNames(names).map((name, index) => {
    const [event, lines] = index === 0 ? ['INSERT', [...defaults, ...checks]] : ['UPDATE', checks];
    const body = lines.join('\n').replaceAll("'", mark);
    return {
      title: `create the trigger that checks each ${event.toLowerCase()}`,
      sql: `CREATE TRIGGER ${names.qualify(name)} BEFORE ${event} ON ${names.table} FOR EACH ROW BEGIN\n${body}\nEND`,
    };
  });
}

/** The names of those that the table lacks. */
export async function missingGuards(client: Queryable, names: Names, listed: readonly Trigger[]): Promise<string[]> {
  const missing = [];
  for (const name of guardNames(names)) {
    if (listed.some((trigger) => isNamed(trigger, name))) continue;
    // A login that may not see triggers is refused one that exists, and told of one that does not.
    const isHidden = await client.query(`SHOW CREATE TRIGGER ${names.qualify(name)}`).then(
      () => false,
      (error) => {
        if (!isDenied(error) && errorNumber(error) !== 1360) throw error;
        return isDenied(error);
      },
    );
    if (!isHidden) missing.push(name);
  }
  return missing;
}

/** Under `lower_case_table_names` the manifest may spell the table otherwise than when it was migrated. */
export const isNamed = (trigger: Trigger, name: string): boolean => trigger.name.toLowerCase() === name.toLowerCase();
