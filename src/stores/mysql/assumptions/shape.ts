import { SchemaFault } from '../../../outbox/driver.ts';
import type { Names } from '../names.ts';
import { quote } from '../sql.ts';
import { findPart, partsOf, type Table, type Trigger } from './catalog.ts';
import type { Definition, Part } from './definition.ts';

export const mismatch = (problem: string, fix: string): SchemaFault => new SchemaFault('SchemaMismatch', problem, fix);

/** A table, by its name in SQL, beside what the migrations would have made. */
export interface Comparison {
  readonly name: string;
  readonly actual: Table;
  readonly expected: Definition;
  /** Our triggers stand in for its defaults and checks. They still do after the server has been upgraded. */
  readonly guarded?: boolean;
}

export function kindFault({ name, actual }: Comparison): SchemaFault | undefined {
  if (actual.isView) {
    return mismatch(`${name} is a view`, 'put the plain table back under that name, with every waiting row');
  }
  const engine = /^engine = (\w+)/.exec(actual.options)?.[1];
  if (engine !== 'innodb') {
    const problem = `${name} has the engine ${engine}, and only InnoDB gives the relay transactions and row locks`;
    return mismatch(problem, `ALTER TABLE ${name} ENGINE = InnoDB;`);
  }
  if (!/^\s*(\/\*!\d+ )?PARTITION BY /m.test(actual.text)) return undefined;
  return mismatch(
    `${name} is partitioned, and the relay needs a plain table`,
    `ALTER TABLE ${name} REMOVE PARTITIONING;`,
  );
}

export function columnFault({ name, actual, expected, guarded }: Comparison): SchemaFault | undefined {
  const tableCollation = (/ collate = (\w+)/.exec(actual.options) ?? / charset = (\w+)/.exec(actual.options))?.[1];
  const faults = partsOf(expected, 'column').flatMap((wanted) => {
    const column = findPart(actual, wanted);
    const fault = (what: string) => ({
      problem: `column ${wanted.name} ${what}`,
      change: `${column ? 'MODIFY' : 'ADD'} ${wanted.sql}`,
    });
    if (!column) return fault('is missing');
    const collation = column.collation ?? tableCollation ?? '';
    if (/^(varchar|enum|\w*text)\b/.test(column.form) && !/^utf8mb4_(\w+_)?bin$/.test(collation)) {
      const harm = collation.startsWith('utf8mb4') ? 'takes different text for the same' : 'is not utf8mb4';
      return fault(`is in ${collation}, which ${harm}`);
    }
    if (serves(column.form, wanted.form)) return [];
    if (guarded && serves(column.form, wanted.form.replace(/ default (uuid|utc_timestamp 6)$/, ''))) return [];
    return fault(`has been changed to ${column.sql.replace(/^\S+ /, '')}`);
  });
  if (faults.length === 0) return undefined;
  const changes = [...faults.map(({ change }) => change), 'DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin'];
  const renamed = changes.some((change) => change.startsWith('ADD')) ? ' -- or, if it was renamed, rename it back' : '';
  const more = faults.length > 3 ? `; and ${faults.length - 3} more columns differ` : '';
  const problems = faults.slice(0, 3).map(({ problem }) => problem);
  return mismatch(`in ${name}, ${problems.join('; ')}${more}`, `ALTER TABLE ${name} ${changes.join(', ')};${renamed}`);
}

/** A later release may widen a column. */
function serves(form: string, wanted: string): boolean {
  const width = /^varchar (\d+)/;
  const [has, needs] = [form, wanted].map((each) => Number(width.exec(each)?.[1] ?? 0)) as [number, number];
  return has >= needs && form.replace(width, 'varchar') === wanted.replace(width, 'varchar');
}

export interface IndexFault {
  readonly index: string;
  readonly problem: string;
  /** With no semicolon. Writers carry on while it runs. */
  readonly sql: string;
}

export function indexFaults({ name, actual, expected }: Comparison): IndexFault[] {
  return partsOf(expected, 'index').flatMap((wanted) => {
    const index = findPart(actual, wanted);
    if (index?.form === wanted.form) return [];
    const state = index ? `has been changed to ${index.sql}` : 'is missing';
    const drop = index ? `DROP KEY ${quote(index.name)}, ` : '';
    // Given its old columns, MySQL would take the index for the same one, and leave it hidden.
    const show = { invisible: 'VISIBLE', ignored: 'NOT IGNORED' }[index?.form.replace(`${wanted.form} `, '') ?? ''];
    return {
      index: wanted.name,
      problem: `index ${wanted.name} of ${name} ${state}, and no relay runs without it`,
      sql: `ALTER TABLE ${name} ${show ? `ALTER INDEX ${wanted.name} ${show}` : `${drop}ADD ${wanted.sql}`}, LOCK = NONE`,
    };
  });
}

/** A check is known by what it says, since tools that alter a table by copying it rename them. */
export function checkFaults({ name, actual, expected }: Comparison): SchemaFault[] {
  return partsOf(expected, 'check')
    .filter((wanted) => !partsOf(actual, 'check').some(({ form }) => form === wanted.form))
    .map((wanted) => {
      const drop = findPart(actual, wanted) ? `ALTER TABLE ${name} DROP CONSTRAINT ${quote(wanted.name)}; ` : '';
      const problem = `constraint ${quote(wanted.name)} is missing, changed or not enforced, so a damaged event can be written`;
      return mismatch(problem, `${drop}ALTER TABLE ${name} ADD ${wanted.sql};`);
    });
}

export function foreignKeyFaults({ name, actual }: Comparison): SchemaFault[] {
  return partsOf(actual, 'foreign key')
    .filter(({ form }) => / on (delete|update) (cascade|set)\b/.test(form))
    .map(({ name: key }) =>
      mismatch(
        `foreign key ${quote(key)} of ${name} deletes or changes events when another table changes`,
        `ALTER TABLE ${name} DROP FOREIGN KEY ${quote(key)};`,
      ),
    );
}

/** Only a trigger that runs before an update can change it, or in MariaDB skip it, and only by naming these words. */
export function triggerFaults(names: Names, triggers: readonly Trigger[], columns: readonly Part[]): SchemaFault[] {
  const meddles = new RegExp(`\\b(${columns.map(({ name }) => name).join('|')}|02TRG)\\b`, 'i');
  return triggers
    .filter(({ fires, body }) => fires === 'BEFORE UPDATE' && (!body || meddles.test(body)))
    .map(({ name, body }) =>
      mismatch(
        `trigger ${quote(name)} could alter or undo the relay's updates of ${names.table}`,
        `DROP TRIGGER ${names.qualify(name)}; -- or make it an AFTER trigger, or one that names none of the relay's columns` +
          (body ? '' : '. For the relay to see that, grant it TRIGGER on the table'),
      ),
    );
}
