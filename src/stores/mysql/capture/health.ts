import type { CaptureHealth } from '../../../outbox/capture-health.ts';
import { SchemaFault } from '../../../outbox/driver.ts';
import type { CaptureSpec } from '../../../spec/capture.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { mappingHash } from '../../common/capture.ts';
import { backfillPatienceMinutes, captureFaults } from '../../common/capture-faults.ts';
import { migrationMend } from '../../common/migration-mend.ts';
import { isDenied, readAccount } from '../assumptions/catalog.ts';
import { errorNumber } from '../errors.ts';
import { namesOf } from '../names.ts';
import type { Queryable } from '../server.ts';
import { cleanupProblem } from './cleanup.ts';
import { sourceEngineFault, triggerFaults } from './faults.ts';
import { type Change, type Judgement, watch } from './gaps.ts';
import { firstKept } from './held.ts';
import { look } from './look.ts';
import { captureNamesOf, sourceName } from './names.ts';
import { type Installed, readInstalled, readLeftBehind, rightMissing } from './record.ts';

const mendOf = (resource: OutboxRelay): string =>
  resource.spec.database.migrations === 'External'
    ? 'run outbox-relay migrate once with database.migrations: Managed, since on MySQL a capture cannot be printed'
    : migrationMend(resource);

const notInstalled = (resource: OutboxRelay, capture: CaptureSpec): SchemaFault =>
  new SchemaFault('SchemaMismatch', `the capture of ${namesOf(capture).table} is not installed`, mendOf(resource));

/** For a relay that starts. Any mapping will do, since a rollout changes the capture before it replaces the relays. */
export async function checkCaptureInstalled(client: Queryable, resource: OutboxRelay): Promise<void> {
  const { capture, database } = resource.spec;
  if (capture && !(await readInstalled(client, namesOf(database)))?.plan) throw notInstalled(resource, capture);
}

/** Throws a SchemaFault unless the database captures just what the resource says, and is ready to send it. */
export async function checkCaptureMatches(client: Queryable, resource: OutboxRelay): Promise<void> {
  const { capture, database } = resource.spec;
  const names = namesOf(database);
  const mismatch = (problem: string, fix = mendOf(resource)) => new SchemaFault('SchemaMismatch', problem, fix);
  if (!capture) {
    const left = await readLeftBehind(client, names);
    if (!left) return;
    throw mismatch(
      `${names.table} is still filled from ${sourceName(names, left.source)}, but the resource has no capture`,
      'put spec.capture back, or run outbox-relay migrate --remove-capture',
    );
  }
  const source = namesOf(capture).table;
  const { installed, broken, sight } = await judged(client, resource);
  if (!installed.plan || mappingHash(installed.plan.capture) !== mappingHash(capture)) {
    throw mismatch(`the installed capture of ${source} is not the resource's`);
  }
  if (broken) throw mismatch(`the capture's trigger on ${source} is missing or altered`);
  if (!sight.mayCopy) throw mismatch(`${sight.user}, as whom the capture's trigger runs, lacks a right`);
  const engine = sight.table && sourceEngineFault(source, sight.table.engine);
  if (engine) throw mismatch(engine.problem, engine.fix);
  if (installed.cleanup !== capture.cleanup) throw mismatch(`the installed cleanup of ${source} is not the resource's`);
  if (installed.backfilling) throw mismatch(`the backfill of ${source} has not finished`);
}

/** Throws a SchemaFault where the capture cannot even be looked at. */
async function judged(client: Queryable, resource: OutboxRelay, change?: Change): Promise<Judgement> {
  const names = namesOf(resource.spec.database);
  const { look: procedure, record } = captureNamesOf(names);
  const notWhole = new SchemaFault(
    'SchemaMismatch',
    'the capture is not installed, or not whole, so new rows may not be copied',
    mendOf(resource),
  );
  const definerFault = (what: string): SchemaFault =>
    new SchemaFault(
      'RightMissing',
      `the user as whom the capture's trigger runs ${what}, so the application's inserts may fail`,
      `give it back, or have the present user take its place: ${mendOf(resource)}`,
    );
  async function see({ plan }: Installed) {
    if (!plan) throw notWhole;
    return look(client, names).catch(async (error) => {
      const number = errorNumber(error);
      if (number === 1305) throw notWhole;
      if (number === 1449 || number === 1446) throw definerFault('no longer exists');
      if (number !== 1370) throw error;
      // The server names the user that lacks the right, which may be either.
      const own = /^`(.*)`@/.exec(await readAccount(client))?.[1];
      if (!`${error.message}`.includes(`'${own}'@`)) throw definerFault('has lost a right');
      throw await rightMissing(client, `EXECUTE ON PROCEDURE ${procedure}`);
    });
  }
  const judgement = await watch(client, names, see, change).catch(async (error) => {
    throw isDenied(error) ? await rightMissing(client, `SELECT, UPDATE ON ${record}`) : error;
  });
  if (!judgement) throw notWhole;
  return judgement;
}

async function healthOf(client: Queryable, resource: OutboxRelay, change?: Change): Promise<CaptureHealth> {
  const names = namesOf(resource.spec.database);
  const migrate = mendOf(resource);
  const judgement = await judged(client, resource, change).catch((error) => {
    if (error instanceof SchemaFault) return error;
    throw error;
  });
  if (judgement instanceof SchemaFault) {
    const { problem, fix } = judgement;
    return { faults: [{ problem, fix }], gaps: (await readLeftBehind(client, names))?.watched.gaps ?? [] };
  }
  const { installed, watched } = judgement;
  const common = captureFaults(sourceName(names, installed.source), migrate, 'SHOW PROCESSLIST');
  const faults = triggerFaults(names, judgement, migrate);
  const health = { faults, gaps: watched.gaps };
  const [held] = await client.query<{ id: string }>(
    `SELECT event_id AS id FROM ${names.table} WHERE relay_seq = ${firstKept(names, 'unknown')}`,
  );
  const rows = installed.backfilled;
  if (held) faults.push(common.held(held.id));
  if (installed.backfilling) {
    if (!installed.backfillRuns) faults.push(common.interrupted(`${rows}`));
    else if (installed.now - installed.backfilledAt > backfillPatienceMinutes * 60e6)
      faults.push(common.stuck(`${rows}`));
    else return { ...health, backfill: { rows } };
  } else if (installed.mending) faults.push(common.mending());
  return health;
}

/** Writes nothing. A gap that no relay has recorded yet is among those that it gives. */
export async function readCaptureHealth(client: Queryable, resource: OutboxRelay): Promise<CaptureHealth> {
  const health = await healthOf(client, resource);
  if (resource.spec.capture?.cleanup !== 'Delete' || health.faults.length > 0) return health;
  const problem = await cleanupProblem(client, namesOf(resource.spec.database));
  return problem ? { ...health, cleanupBlocked: problem } : health;
}

/** Also records what it finds. */
export const watchCapture = (client: Queryable, resource: OutboxRelay): Promise<CaptureHealth> =>
  healthOf(client, resource, () => ({}));

/** Forgets those of the gaps that are over. */
export async function acknowledgeGaps(client: Queryable, resource: OutboxRelay, ids: readonly number[]): Promise<void> {
  await judged(client, resource, ({ watched }) => ({
    watched: { ...watched, gaps: watched.gaps.filter(({ id, before }) => before === null || !ids.includes(id)) },
  }));
}
