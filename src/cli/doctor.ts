import { messageOf } from '../spec/errors.ts';
import { ownerOf } from '../spec/settings.ts';
import type { Admin, Session } from '../stores/postgres/admin/session.ts';
import { type Finding, fail, type Note, ok } from '../stores/postgres/doctor/finding.ts';
import { checkLocks } from '../stores/postgres/doctor/locks.ts';
import { checkRival } from '../stores/postgres/doctor/rival.ts';
import { checkIndexes, checkOrder, checkRights, checkServer } from '../stores/postgres/doctor/setup.ts';
import { checkDeadLetters, checkRelay, type SampledEvent, sampleEvents } from '../stores/postgres/doctor/traffic.ts';
import { checkBloat, checkSnapshots } from '../stores/postgres/doctor/vacuum.ts';
import { describeDatabaseError } from '../stores/postgres/errors.ts';
import { namesOf } from '../stores/postgres/names.ts';
import { readRights } from '../stores/postgres/rights.ts';
import { checkTable, migrationMend, SchemaFault } from '../stores/postgres/schema.ts';
import { connectSession, type ReportOptions } from './admin.ts';
import { type Config, loadConfig } from './config.ts';
import { checkSinks } from './doctor-sinks.ts';
import { counted, table, toJson, write } from './terminal.ts';

export interface DoctorOptions extends ReportOptions {
  readonly observe: number;
  readonly snapshotAge: number;
}

type Report = (check: string, notes: readonly Note[]) => Promise<void>;

export async function doctor(options: DoctorOptions): Promise<void> {
  const config = await loadConfig(options);
  const findings: Finding[] = [];
  const widths = [4, Math.max(12, ...config.resource.spec.sinks.map(({ name }) => `sink ${name}`.length))];
  // Each line is printed as it is found, since a check may wait out a time-out.
  const add = async (finding: Finding): Promise<void> => {
    findings.push(finding);
    if (options.json) return;
    const { level, check, message, fix } = finding;
    await write(
      table(
        [[level === 'ok' ? level : level.toUpperCase(), check, message], ...(fix ? [['', '  to mend:', fix]] : [])],
        widths,
      ),
    );
  };
  const report: Report = async (check, notes) => {
    for (const note of notes) await add({ check, ...note });
  };

  let events: SampledEvent[] = [];
  const session = await connectSession(config).catch(async (error) => {
    const fix =
      'correct the URL, login or tls in spec.database and its Secrets, or start the server and let this host in';
    await report('connection', [fail(messageOf(error), fix)]);
  });
  if (session) events = await checkDatabase(session, config, options, report).finally(() => session.close());
  for (const finding of await checkSinks(config, events)) await add(finding);

  const failed = findings.filter(({ level }) => level === 'fail').length;
  if (options.json) await write(`${toJson({ healthy: failed === 0, findings }, 2)}\n`);
  if (failed > 0) throw new Error(`doctor found ${counted(failed, 'fault')}`);
}

async function checkDatabase(
  session: Session,
  { resource }: Config,
  options: DoctorOptions,
  report: Report,
): Promise<SampledEvent[]> {
  const { database, ordering, reaper, suspend } = resource.spec;
  const names = namesOf(database);
  const runMigrate = migrationMend(resource);

  /** One check's failure is a finding, and the others still run. */
  async function run(check: string, work: () => Promise<Note[]>): Promise<void> {
    try {
      await session.query("SET LOCAL lock_timeout = '5s'");
      await report(check, await work());
    } catch (error) {
      if (error instanceof SchemaFault) await report(error.kind, [fail(error.problem, error.fix)]);
      else await report(check, [fail(describeDatabaseError(error), 'mend that, and run doctor again')]);
    }
    await session.rollback().catch(() => {});
  }

  await run('connection', () => checkServer(session));
  await run('snapshots', () => checkSnapshots(session, options.snapshotAge));
  let locked = false;
  await run('locks', async () => {
    const notes = await checkLocks(session, names);
    locked = notes.some(({ level }) => level === 'fail');
    return notes;
  });
  if (locked) return [];

  let checked: Admin | undefined;
  await run('schema', async () => {
    const schema = await checkTable(session, names, ordering, { rights: readRights, runMigrate });
    checked = { session, names, ordering, schema };
    return [ok(`${names.table} is at version ${schema.version}${schema.adopted ? ', adopted' : ''}`)];
  });
  const admin = checked;
  if (!admin) return [];

  const reaps = reaper.enabled && (!admin.schema.adopted || reaper.retention !== undefined);
  await run('rights', () => checkRights(admin, reaps));
  await run('indexes', () => checkIndexes(admin));
  await run('order', () => checkOrder(admin, runMigrate));
  await run('bloat', () => checkBloat(admin));
  await run('relay', () =>
    checkRelay(admin, { owner: ownerOf(resource), takeOverFrom: database.takeOverFrom, suspended: suspend }),
  );
  await run('dead letters', () => checkDeadLetters(admin));
  await run('rival poller', () => checkRival(admin, database, options.observe));
  let events: SampledEvent[] = [];
  await run('routing', async () => {
    events = await sampleEvents(admin);
    return [];
  });
  return events;
}
