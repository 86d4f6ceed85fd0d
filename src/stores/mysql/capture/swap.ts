import { randomBytes } from 'node:crypto';
import { hashOf } from '../../../spec/hash.ts';
import { isDenied } from '../assumptions/catalog.ts';
import { errorNumber } from '../errors.ts';
import { patiently, runStep, type StepOptions } from '../migrate/steps.ts';
import { namesOf } from '../names.ts';
import type { Session } from '../server.ts';
import { literal, quote } from '../sql.ts';
import type { Column } from './cells.ts';
import { type Change, type Judgement, watch } from './gaps.ts';
import { keptRows } from './held.ts';
import { look, lookDirectly, type Trigger } from './look.ts';
import { captureNamesOf, sourceName, trailTrigger } from './names.ts';
import { copiersOf, hasRows, needsBackfill, refuse, type Wanted } from './preflight.ts';
import { json } from './record.ts';
import { copyBody, takingOver, trailBody } from './trigger.ts';

/** An install under way. */
export interface Work extends Wanted {
  readonly session: Session;
  readonly options: StepOptions;
}

const inSourceSchema = ({ names, source }: Work, table: string): string => sourceName(names, { ...source, table });

/** Waits are for the application's table, so it is that table's users who are named. */
const onSource = ({ options, source, home }: Work): StepOptions => ({
  ...options,
  names: namesOf({ schema: source.schema ?? home, table: source.table }),
});

/** A trigger finds a name without a database in its own. */
const namesInTrigger = ({ names, source, home }: Work) =>
  captureNamesOf(names, (name) => (source.schema === null ? quote(name) : `${quote(home)}.${quote(name)}`));

export const dropTrigger = (work: Work, name: string): Promise<void> =>
  runStep(
    work.session,
    { title: 'drop a trigger', sql: `DROP TRIGGER IF EXISTS ${inSourceSchema(work, name)}` },
    onSource(work),
  );

const creation = (work: Work, name: string, event: string, body: string): string =>
  `CREATE TRIGGER ${inSourceSchema(work, name)} AFTER ${event} ON ${inSourceSchema(work, work.source.table)} FOR EACH ROW ${body}`;

export const record = ({ session, names }: Work, change: Change): Promise<Judgement> =>
  watch(session, names, ({ source }) => lookDirectly(session, names, source), change) as Promise<Judgement>;

/** Makes the trigger that follows updates for a backfill, unless it is there. */
export async function startTrail(work: Work, trailed: readonly Column[]): Promise<void> {
  const name = trailTrigger(work.tag);
  const { triggers, table, user } = await lookDirectly(work.session, work.names, work.source);
  const found = triggers.find((trigger) => trigger.name === name);
  if (found && found.table === table?.name && found.definer === user) return;
  if (found) await dropTrigger(work, name);
  const sql = creation(work, name, 'UPDATE', trailBody(namesInTrigger(work), trailed));
  await runStep(work.session, { title: "make the backfill's trigger", sql }, onSource(work));
}

/** With nothing said of the rows that are there, none may slip in between the look and the trigger. */
async function createOnEmpty(work: Work, sql: string): Promise<void> {
  const { session } = work;
  const source = inSourceSchema(work, work.source.table);
  await patiently(session, onSource(work), 'make the trigger', () =>
    session.query(`LOCK TABLES ${source} WRITE`),
  ).catch((error) => {
    if (!isDenied(error)) throw error;
    refuse(
      `the user lacks the LOCK TABLES right, by which it makes sure that ${source} is empty. GRANT it, or set capture.backfill`,
    );
  });
  try {
    if (await hasRows(session, source)) refuse(needsBackfill(source));
    await session.query(sql);
  } finally {
    await session.query('UNLOCK TABLES');
  }
}

/**
 * Makes the trigger that the plan asks for, unless it is there. After each statement every row is copied once, and the
 * record names the trigger that does it, so the migration may be killed anywhere. Says whether it made one.
 */
export async function putTrigger(work: Work, trailed: readonly Column[] | undefined): Promise<boolean> {
  const { session, names, tag, plan, source, isFirst } = work;
  const body = copyBody(plan, namesInTrigger(work), quote(source.table), trailed);
  const revision = hashOf(body);
  const seen = ({ name, created, body }: Trigger) => ({ name, created, body });

  // The first to fire is the one that copies. An interrupted migration may have left the one that it took over from.
  const liveIn = ({ sight }: Pick<Judgement, 'sight'>): Trigger | undefined =>
    copiersOf(sight, tag).find(({ table }) => table === work.sight.table?.name);
  const first = await record(work, (judgement) => {
    const { next, ...watched } = judgement.watched;
    const live = liveIn(judgement);
    const set = live && `source_table = ${literal(source.table)}`;
    return { watched: live && live.name === next ? { ...watched, trigger: seen(live) } : watched, ...(set && { set }) };
  });
  const live = liveIn(first);
  for (const { name } of copiersOf(first.sight, tag)) if (live && name !== live.name) await dropTrigger(work, name);
  const known = first.watched.trigger;
  const isRight = live?.name === known?.name && live?.body === known?.body && known?.revision === revision;
  if (isRight && live?.definer === first.sight.user) {
    await record(work, () => ({ set: `plan = ${json(plan)}` }));
    return false;
  }

  const name = `${tag}_${randomBytes(4).toString('hex')}`;
  // The new mapping may give kept rows to other aggregates, which their later rows must not overtake.
  const [kept] = await session.query(`SELECT 1 FROM ${keptRows(names)} LIMIT 1`);
  await record(work, ({ watched }) => ({
    watched: { ...watched, next: name },
    set: `mending = ${kept !== undefined}`,
  }));
  try {
    const sql = creation(
      work,
      name,
      'INSERT',
      `${live ? `PRECEDES ${quote(live.name)} ` : ''}${takingOver(body, tag, name, live?.name)}`,
    );
    if (isFirst && !work.backfills && !plan.capture.backfill?.none) await createOnEmpty(work, sql);
    else await runStep(session, { title: 'make the trigger', sql }, onSource(work));
    await checkRuns(work, name);
  } catch (error) {
    // Unless the server has refused it, the trigger may be there.
    await record(work, ({ watched: { next, ...watched }, sight }) =>
      sight.triggers.some((trigger) => trigger.name === next) ? {} : { watched },
    ).catch(() => {});
    throw error;
  }
  const made = await record(work, ({ watched: { next: _next, ...watched }, sight }) => {
    const trigger = sight.triggers.find((each) => each.name === name);
    if (!trigger)
      refuse(`the trigger on ${sourceName(names, source)} was dropped as soon as it was made. Migrate again`);
    return { watched: { ...watched, trigger: { ...seen(trigger), revision } }, set: `plan = ${json(plan)}` };
  });
  for (const other of copiersOf(made.sight, tag)) if (other.name !== name) await dropTrigger(work, other.name);
  return true;
}

export const notOwnRights = (user: string, source: string): string =>
  `the trigger would run as ${user}, and fail the application's inserts. That user needs SELECT and TRIGGER on ${source}, and INSERT on the relay's tables. On MariaDB they must be its own, and not a role's`;

/** A right that the session has through a role may not be the trigger's. */
async function checkRuns(work: Work, name: string): Promise<void> {
  const { triggers, user } = await look(work.session, work.names);
  if (triggers.some((trigger) => trigger.name === name && trigger.definer === user)) return;
  await dropTrigger(work, name);
  refuse(notOwnRights(user, sourceName(work.names, work.source)));
}

export const isUnusable = (error: unknown): boolean => [1305, 1370, 1446, 1449].includes(errorNumber(error) ?? 0);
