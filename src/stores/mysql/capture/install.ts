import { isDeepStrictEqual } from 'node:util';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { ownerOf } from '../../../spec/settings.ts';
import { patiently, runStep, type StepOptions } from '../migrate/steps.ts';
import { lockName, namesOf } from '../names.ts';
import type { Session } from '../server.ts';
import { literal, now } from '../sql.ts';
import { backfill } from './backfill.ts';
import { cleanupIndexes } from './cleanup.ts';
import { keptTable } from './copies.ts';
import { look, lookProcedure } from './look.ts';
import { mendKeptRows } from './mend.ts';
import { captureNamesOf, sourceName, trailTrigger } from './names.ts';
import { copiersOf, examine, refuse } from './preflight.ts';
import { type Installed, json, readInstalled, recordTable } from './record.ts';
import { trailTable } from './stage.ts';
import { dropTrigger, isUnusable, notOwnRights, putTrigger, startTrail, type Work } from './swap.ts';
import { triggerMode } from './trigger.ts';

const step = ({ session, options }: Work, title: string, sql: string): Promise<void> =>
  runStep(session, { title, sql }, options);

/** On the first install these come before the trigger, while the table has no writer. */
async function prepareTables(work: Work): Promise<void> {
  const { session, names, plan } = work;
  const { record, kept } = captureNamesOf(names);
  const [column] = await session.query(`SHOW COLUMNS FROM ${names.table} WHERE Field = 'source_print'`);
  if (!column) {
    const added =
      'ADD source_key BLOB, ADD source_print BINARY(32), ADD cleanup_at DATETIME(6), ADD cleanup_error TEXT';
    await step(work, "add the capture's columns", `ALTER TABLE ${names.table} ${added}`);
  }
  await step(work, "create the capture's record", recordTable(record));
  await step(work, 'create the table of kept values', keptTable(kept));
  const isOn = plan.capture.cleanup === 'Delete';
  if (!isOn) await session.change(`UPDATE ${record} SET cleanup = 'Keep'`);
  const present = (await session.query(`SHOW INDEX FROM ${names.table}`)).map(({ Key_name }) => `${Key_name}`);
  const changes = Object.entries(cleanupIndexes)
    .filter(([name]) => present.includes(name) !== isOn)
    .map(([name, columns]) => (isOn ? `ADD INDEX ${name} ${columns}` : `DROP INDEX ${name}`));
  if (changes.length === 0) return;
  await step(work, "change the cleanup's indexes", `ALTER TABLE ${names.table} ${changes.join(', ')}, LOCK = NONE`);
}

/** The procedure is left alone where it can be, since the rights to it go with it. */
async function putProcedure(work: Work): Promise<void> {
  const { session, names, source, sight } = work;
  let seen = await look(session, names).catch((error) => {
    if (!isUnusable(error)) throw error;
  });
  if (seen?.user !== sight.user || !isDeepStrictEqual(seen.asked, source)) {
    await step(work, "drop the capture's procedure", `DROP PROCEDURE IF EXISTS ${captureNamesOf(names).look}`).catch(
      (error) => {
        // The right to drop it comes with making it.
        if (seen) throw error;
      },
    );
    await step(work, "create the capture's procedure, which takes CREATE ROUTINE", lookProcedure(names, source));
    seen = await look(session, names).catch((error) => {
      if (!isUnusable(error)) throw error;
    });
  }
  if (!seen?.mayCopy || seen.columns.length !== sight.columns.length) {
    refuse(notOwnRights(sight.user, sourceName(names, source)));
  }
}

async function startRecord(work: Work, owner: string): Promise<void> {
  const { session, names, source, tag, plan, backfills, isFirst, installed } = work;
  const { record } = captureNamesOf(names);
  if (!isFirst && installed) {
    await session.change(`UPDATE ${record} SET installed_by = ${literal(owner)}, backfilled_at = ${now}`);
    return;
  }
  if (isFirst && (backfills || installed?.backfilling)) {
    await dropTrigger(work, trailTrigger(tag));
    await dropBackfillTables(work);
  }
  const trailed = plan.columns.filter(({ name }) => backfills && (plan.key.length === 0 || plan.key.includes(name)));
  await session.change(`
    REPLACE INTO ${record} (source_schema, source_table, tag, installed_by, installed_at, watched, watched_at, backfilling, trailed, backfilled_at)
    VALUES (${source.schema === null ? 'NULL' : literal(source.schema)}, ${literal(source.table)}, '${tag}', ${literal(owner)}, ${now},
      ${json({ gaps: [], lastId: 0 })}, ${now}, ${backfills}, ${json(trailed)}, ${now})`);
}

async function dropBackfillTables(work: Work): Promise<void> {
  const { trail, stage, queue } = captureNamesOf(work.names);
  await step(work, "drop the backfill's tables", `DROP TABLE IF EXISTS ${trail}, ${stage}, ${queue}`);
}

/** Says whether it made the trigger that copies. The backfill's tables go only when no trigger writes to them. */
async function putTriggers(work: Work, { backfilling, trailed }: Installed): Promise<boolean> {
  const { trail, record } = captureNamesOf(work.names);
  if (backfilling) {
    await step(work, "create the backfill's trail", trailTable(trail));
    await startTrail(work, trailed);
    return putTrigger(work, trailed);
  }
  if (trailed.length === 0) return putTrigger(work, undefined);
  await dropTrigger(work, trailTrigger(work.tag));
  const isMade = await putTrigger(work, undefined);
  await dropBackfillTables(work);
  await work.session.change(`UPDATE ${record} SET trailed = NULL`);
  return isMade;
}

/** Installs the capture, or makes it what the resource says. It may be killed between any two statements. */
export async function installCapture(
  session: Session,
  resource: OutboxRelay,
  given: Omit<StepOptions, 'names'> = {},
): Promise<void> {
  const { capture, database } = resource.spec;
  if (!capture) return;
  const names = namesOf(database);
  const options = { ...given, names };
  const work = {
    ...(await patiently(session, options, 'read the table', () => examine(session, names, capture))),
    session,
    options,
  };
  const source = sourceName(names, work.source);
  const [{ mode = '' } = {}] = await session.query<{ mode?: string }>('SELECT @@sql_mode AS mode');
  await session.query(triggerMode);
  // By this a relay tells a backfill that runs from one that was killed.
  await session.query(`DO GET_LOCK(${lockName(names, 'backfill')}, 0)`);

  await prepareTables(work);
  await putProcedure(work);
  await startRecord(work, ownerOf(resource));
  const installed = (await readInstalled(session, names)) as Installed;
  const wasLive = copiersOf(work.sight, work.tag).some(({ table }) => table === work.sight.table?.name);
  if (await putTriggers(work, installed)) {
    const lost = `put back the trigger of ${source}: rows that were written without it have not been copied`;
    options.onProgress?.(work.isFirst ? `capturing ${source}` : wasLive ? `changed the capture of ${source}` : lost);
    options.onProgress?.(`the trigger runs as ${work.sight.user}: inserts into ${source} fail if that user is dropped`);
  }
  await session.change(`UPDATE ${captureNamesOf(names).record} SET cleanup = '${capture.cleanup}'`);
  if (installed.backfilling) {
    await backfill(work, installed);
    await putTriggers({ ...work, isFirst: false }, { ...installed, backfilling: false });
  }
  await session.query(`SET SESSION sql_mode = ${literal(mode)}`);

  let mended = 0;
  for await (const tried of mendKeptRows(session, names, 'all')) mended += tried.filter(({ cause }) => !cause).length;
  if (mended > 0) options.onProgress?.(`mapped ${mended} rows that had been kept`);
}
