import type { CaptureFault } from '../../../outbox/capture-health.ts';
import { captureFaults } from '../../common/capture-faults.ts';
import type { Names } from '../names.ts';
import { quote } from '../sql.ts';
import { readsAlike } from './cells.ts';
import { conditionFault } from './conditions.ts';
import type { Judgement } from './gaps.ts';
import { captureNamesOf, sourceName } from './names.ts';
import { named, type Plan, usesOf } from './plan.ts';

function columnFaults(plan: Plan, { sight }: Judgement, source: string, migrate: string): CaptureFault[] {
  const used = plan.columns.filter(({ name }) => usesOf(plan).some(({ column }) => column === name));
  const gone = used.filter(({ name }) => !named(sight.columns, name));
  if (gone.length > 0)
    return [captureFaults(source, migrate, '').column(gone.map(({ name }) => quote(name)).join(', '))];
  const changed = used.filter(({ name, kind, type }) => {
    const now = named(sight.columns, name) ?? { kind, type };
    const isTested = kind === 'enum' && plan.capture.where?.some(({ column }) => column === name);
    return isTested ? now.type !== type : !readsAlike(kind, now.kind);
  });
  const wrong = conditionFault(plan.capture.where, sight.columns);
  if (wrong) {
    return [
      { problem: `capture.where no longer suits ${source}: ${wrong}`, fix: 'correct capture.where, and migrate' },
    ];
  }
  return changed.map(({ name }) => ({
    problem: `column ${quote(name)} of ${source} has another type than the trigger was made for, so new rows may be kept as DEAD`,
    fix: migrate,
  }));
}

export const sourceEngineFault = (source: string, engine: string | null): CaptureFault | undefined =>
  engine === 'InnoDB'
    ? undefined
    : {
        problem: `the engine of ${source} is ${engine}, so a row and its copy would not commit together`,
        fix: `ALTER TABLE ${source} ENGINE = InnoDB;`,
      };

/** What is wrong with the trigger, with the user as whom it runs, or with the columns that it reads. */
export function triggerFaults(names: Names, judgement: Judgement, migrate: string): CaptureFault[] {
  const { installed, sight, broken } = judgement;
  const source = sourceName(names, installed.source);
  const common = captureFaults(source, migrate, '');
  const rights = `TRIGGER and SELECT on ${source}, and INSERT on ${names.table} and ${captureNamesOf(names).kept}`;
  const fails = `the application's inserts fail if ${sight.user}, as whom the trigger runs, lacks one of its rights`;
  // The catalog hides a table or a trigger from a user that has lost the right to it.
  const orHidden = ({ problem, fix }: CaptureFault): CaptureFault[] => [
    { problem, fix: `${fix}. If it is there, it is hidden, and ${fails}: ${rights}` },
  ];
  if (broken?.is === 'gone' || broken?.is === 'missing') return orHidden(common[broken.is](source));
  if (broken?.is === 'renamed') return [common.renamed(broken.to)];
  if (broken) {
    return [{ problem: `the capture's trigger on ${source} has been replaced, or ${fails}`, fix: migrate }];
  }
  if (!sight.mayCopy) return [{ problem: `${fails}, and it does`, fix: `GRANT it ${rights}, or ${migrate}` }];
  const engine = sight.table && sourceEngineFault(source, sight.table.engine);
  if (engine) return [engine];
  const other = sight.triggers.find(({ name, definer }) => name.startsWith(installed.tag) && definer !== sight.user);
  if (other && !installed.watched.next) {
    return [
      { problem: `the trigger on ${source} runs as ${other.definer}, whose rights cannot be checked`, fix: migrate },
    ];
  }
  return installed.plan ? columnFaults(installed.plan, judgement, source, migrate) : [];
}
