import type { CaptureFault, CaptureHealth, Gap } from '../../../outbox/capture-health.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { captureFaults } from '../../common/capture-faults.ts';
import { namesOf } from '../names.ts';
import type { Queryable } from '../queryable.ts';
import { migrationMend } from '../schema.ts';
import { cleanupProblem } from './cleanup.ts';
import { captureNamesOf, functionsOf } from './names.ts';

/** What the function `look` has found, and of which table, column, role or event. */
interface Finding {
  readonly cause: string;
  readonly subject: string;
}

interface Look {
  readonly source: string;
  readonly backfilled: number | null;
  readonly faults: readonly Finding[];
  readonly watched: { readonly gaps: readonly (Omit<Gap, 'causes'> & { readonly causes: readonly Finding[] })[] };
}

function describeFault({ cause, subject }: Finding, source: string, resource: OutboxRelay): CaptureFault {
  const migrate = migrationMend(resource);
  const lost = 'so new rows are not copied';
  const { tag } = captureNamesOf(namesOf(resource.spec.database));
  const common = captureFaults(source, migrate, 'pg_stat_activity');
  if (cause in common) return common[cause as keyof typeof common](subject);
  switch (cause) {
    case 'disabled':
      return { problem: `the capture's trigger on ${subject} is disabled, ${lost}`, fix: migrate };
    case 'function':
      return { problem: `a function of the capture of ${subject} has been replaced or dropped`, fix: migrate };
    case 'replica':
      return {
        problem: `${subject} writes to ${source} with session_replication_role = replica, so its rows are not copied`,
        fix: `reset that setting and have its sessions connect again, or run ALTER TABLE ${source} ENABLE ALWAYS TRIGGER ${tag};`,
      };
    default:
      return { problem: `the capture of ${source} has a fault that only a later release knows`, fix: migrate };
  }
}

const gapCauses: Readonly<Record<string, (subject: string) => string>> = {
  gone: (table) => `${table} was dropped`,
  missing: (table) => `${table} lacked the trigger`,
  disabled: (table) => `the trigger on ${table} was disabled`,
  changed: (table) => `the trigger on ${table} was disabled, altered or made anew`,
  function: () => 'a function of the capture was replaced or dropped',
  replaced: () => 'a function of the capture was replaced for a time',
  replica: (who) => `${who} wrote with session_replication_role = replica`,
  attached: (table) => `${table} had rows, of any age, when it was attached`,
  detached: (table) => `${table} was written to after it was detached`,
};

const timeOf = (text: string): string => new Date(text).toISOString();

async function call(
  client: Queryable,
  resource: OutboxRelay,
  name: 'look' | 'watch',
  argument: unknown,
): Promise<CaptureHealth> {
  const names = namesOf(resource.spec.database);
  const { functions } = captureNamesOf(names);
  const only = (problem: string, fix: string): CaptureHealth => ({ faults: [{ problem, fix }], gaps: [] });
  const notInstalled = only(
    'the capture is not installed, or not whole, so new rows may not be copied',
    migrationMend(resource),
  );
  const { rows } = await client.query(
    `SELECT count(*)::int AS found, quote_ident(current_user) AS role,
       bool_and(has_function_privilege(p.oid, 'EXECUTE')) FILTER (WHERE p.proname = $1) AS may
     FROM ${functionsOf(names, ['look', 'watch'])}`,
    [names.derive(`relay_${name}`)],
  );
  if (rows[0]?.found !== 2) return notInstalled;
  if (!rows[0].may) {
    const grant = `GRANT EXECUTE ON FUNCTION ${functions[name]} TO ${rows[0].role};`;
    return only('the database role may not check the capture', grant);
  }
  const look: Look | null = (await client.query(`SELECT ${functions[name]}($1) AS look`, [argument])).rows[0]?.look;
  if (!look) return notInstalled;
  return {
    ...(typeof look.backfilled === 'number' && { backfill: { rows: look.backfilled } }),
    faults: look.faults.map((fault) => describeFault(fault, look.source, resource)),
    gaps: look.watched.gaps.map(({ id, after, before, causes }) => ({
      id,
      after: timeOf(after),
      before: before && timeOf(before),
      causes: causes.map(({ cause, subject }) => gapCauses[cause]?.(subject) ?? cause),
    })),
  };
}

/** Writes nothing. A gap that no relay has recorded yet is among those that it gives. */
export async function readCaptureHealth(client: Queryable, resource: OutboxRelay): Promise<CaptureHealth> {
  const health = await call(client, resource, 'look', false);
  const { capture, database } = resource.spec;
  const names = namesOf(database);
  if (capture?.cleanup !== 'Delete') return health;
  // A record that is missing or closed to this role is reported by others.
  const readable = "SELECT WHERE has_table_privilege(to_regclass($1), 'SELECT')";
  if ((await client.query(readable, [captureNamesOf(names).record])).rows.length === 0) return health;
  const problem: string | null | undefined = (await client.query(cleanupProblem(names))).rows[0]?.problem;
  return problem ? { ...health, cleanupBlocked: problem } : health;
}

/** Also records what it finds. */
export const watchCapture = (client: Queryable, resource: OutboxRelay): Promise<CaptureHealth> =>
  call(client, resource, 'watch', []);

export async function acknowledgeGaps(client: Queryable, resource: OutboxRelay, ids: readonly number[]): Promise<void> {
  await client.query(`SELECT ${captureNamesOf(namesOf(resource.spec.database)).functions.watch}($1)`, [ids]);
}
