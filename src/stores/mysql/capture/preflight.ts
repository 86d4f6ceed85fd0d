import { MigrationRefused } from '../../../outbox/migrator.ts';
import type { CaptureSpec } from '../../../spec/capture.ts';
import { headerNamesFault, wantsBackfill } from '../../common/capture.ts';
import { isAbsent, isDenied, readAccount, readTriggers, unless } from '../assumptions/catalog.ts';
import { type Names, namesOf } from '../names.ts';
import type { Session } from '../server.ts';
import { literal, quote } from '../sql.ts';
import { conditionFault } from './conditions.ts';
import { sourceEngineFault } from './faults.ts';
import { lookDirectly, type Sight, type Trigger } from './look.ts';
import { type Source, sourceName, tagOf, trailTrigger } from './names.ts';
import { isOutbox, named, type Plan, planOf } from './plan.ts';
import { type Installed, readInstalled } from './record.ts';

/** A capture that has passed its checks, and what the database has of it. */
export interface Wanted {
  readonly names: Names;
  /** The name of the relay's database. */
  readonly home: string;
  readonly source: Source;
  readonly tag: string;
  readonly plan: Plan;
  readonly sight: Sight;
  readonly installed: Installed | undefined;
  /** The table has not been captured until now. */
  readonly isFirst: boolean;
  readonly backfills: boolean;
}

export function refuse(message: string): never {
  throw new MigrationRefused('Unsuitable', message);
}

/** The triggers that copy rows for one capture, wherever they are, in the order in which they fire. */
export const copiersOf = ({ triggers }: Sight, tag: string): Trigger[] =>
  triggers.filter(({ name }) => name.startsWith(tag) && name !== trailTrigger(tag));

export const hasRows = async (session: Session, table: string): Promise<boolean> =>
  (await session.query(`SELECT 1 FROM ${table} LIMIT 1`)).length > 0;

export const needsBackfill = (source: string): string =>
  `${source} has rows, so say what becomes of them. Set capture.backfill: {none: true} to send only new rows, {all: true} to send them all, or give it where and orderBy to send those that still wait`;

/** Where a table is, and where the relay's is, by the names of their databases. */
export async function locate(session: Session, names: Names, capture: Pick<CaptureSpec, 'schema' | 'table'>) {
  const [{ home, schema } = {}] = await session.query<{ home?: string; schema?: string }>(
    `SELECT ${names.schemaValue} AS home, ${namesOf(capture).schemaValue} AS \`schema\``,
  );
  if (!home || !schema) refuse('the URL names no database, so set database.schema and capture.schema');
  return { home, schema, source: { schema: schema === home ? null : schema, table: capture.table } };
}

/** Reads the database, and refuses what does not suit it. */
export async function examine(session: Session, names: Names, capture: CaptureSpec): Promise<Wanted> {
  const { home, schema, source } = await locate(session, names, capture);
  const name = sourceName(names, source);
  const cannot = (why: string): never => refuse(`${name} cannot be captured: ${why}`);
  const sight = await lookDirectly(session, names, source);
  const installed = await readInstalled(session, names);
  const tag = installed?.tag ?? tagOf(names, source, home);
  const isLive = copiersOf(sight, tag).some(({ table }) => table === sight.table?.name);

  if (source.schema === null && source.table === names.bareTable) {
    cannot("it is the relay's own table. Give that another name in database.table");
  }
  if (!sight.table) {
    cannot(
      `it does not exist in database ${quote(schema)}, or ${sight.user} has no right to it. Names are case-sensitive`,
    );
  } else if (sight.table.type === 'VIEW') cannot('it is a view, which cannot have a trigger. Capture its table');
  const engine = sight.table && sourceEngineFault(name, sight.table.engine);
  if (engine) refuse(`${engine.problem}. To mend it: ${engine.fix}`);
  if (isOutbox(sight.columns) && named(sight.columns, 'source_print')) {
    cannot("it holds another capture's copies, and captures do not chain. Capture the application's table");
  }
  if ((await readTriggers(session, names)).some((trigger) => /^outbox_relay_[0-9a-f]{12}_/.test(trigger.name))) {
    refuse(
      `${names.table} is itself captured by another resource, so a capture that filled it could feed itself. Remove that capture first, and let both capture ${name}`,
    );
  }
  if (installed && sourceName(names, installed.source) !== name && !isLive) {
    refuse(
      `${names.table} is filled from ${sourceName(names, installed.source)}, so it cannot capture ${name}. Give it another database.table, or first run outbox-relay migrate --remove-capture`,
    );
  }

  const { plan, faults } = planOf(capture, sight, installed?.plan);
  const odd = sight.columns.find((column) => column.name.includes('`') && /\P{ASCII}/u.test(column.name));
  if (odd && !session.flavour.mariadb) {
    faults.push(
      `MySQL cannot store a trigger that names ${quote(odd.name)}, which has a backtick and is not ASCII: rename it`,
    );
  }
  if (faults.length > 0) {
    cannot(`${faults.join('; ')}. Its columns are ${sight.columns.map((column) => quote(column.name)).join(', ')}`);
  }
  const isFirst = !installed?.plan && !isLive;
  const backfills = isFirst ? wantsBackfill(capture) : (installed?.backfilling ?? false);
  const wanted = { names, home, source, tag, plan, sight, installed, isFirst, backfills };
  await checkValues(session, wanted);
  return isFirst ? checkRows(session, wanted) : wanted;
}

async function checkValues(session: Session, { names, source, plan, backfills }: Wanted): Promise<void> {
  const { capture, columns, key } = plan;
  const name = sourceName(names, source);
  const { where, orderBy = [] } = (backfills && capture.backfill) || {};
  const ordered = orderBy.map((column) => ({ column, isNull: false }));
  for (const [field, conditions] of Object.entries({
    where: capture.where,
    backfill: [...(where ?? []), ...ordered],
  })) {
    const fault = conditionFault(conditions, columns);
    if (fault) refuse(`capture.${field} does not suit ${name}: ${fault}`);
  }
  if (backfills && !capture.backfill) {
    refuse(
      `the backfill of ${name} has not finished, and capture.backfill is gone. Put it back or, to give up the rows that were there, set it to {none: true}`,
    );
  }
  const fault = headerNamesFault(capture);
  if (fault) refuse(fault);
  if (capture.cleanup === 'Delete') {
    const cannot = (why: string): never => refuse(`capture.cleanup cannot delete from ${name}: ${why}`);
    if (isOutbox(columns)) {
      cannot(
        'it is the outbox of another relay, which may not have sent a row yet. Leave cleanup out, and set reaper.retention there',
      );
    }
    if (key.length === 0) cannot('it has no primary key. Add one, or leave cleanup out');
  }
  if (capture.timeZone === 'UTC') return;
  const [row] = await session.query(`SELECT CONVERT_TZ('2020-01-01', ${literal(capture.timeZone)}, '+00:00') AS time`);
  if (row?.time === null) {
    refuse(
      `the server does not know capture.timeZone, ${capture.timeZone}. Check the name, or load the zones: mysql_tzinfo_to_sql /usr/share/zoneinfo | mysql mysql`,
    );
  }
}

async function checkRows(session: Session, wanted: Wanted): Promise<Wanted> {
  const { names, plan, backfills } = wanted;
  const source = sourceName(names, wanted.source);
  const isFilled = await hasRows(session, source).catch(async (error) => {
    throw isDenied(error) ? await lacksRight(session, source) : error;
  });
  if (isFilled && !plan.capture.backfill) refuse(needsBackfill(source));
  if (!backfills || !(await hasRows(session, names.table).catch(unless(isAbsent)))) return wanted;
  if (!isFilled) return { ...wanted, backfills: false };
  return refuse(
    `${names.table} has events, and backfilled rows would go ahead of them. Name a new table in database.table, or set capture.backfill: {none: true}, or delete those events once they are sent`,
  );
}

export async function lacksRight(session: Session, source: string): Promise<MigrationRefused> {
  const grant = `GRANT SELECT, TRIGGER ON ${source} TO ${await readAccount(session)};`;
  const mend = `Connect as a user that has it through database.migrationUrlSecretRef, or ${grant}`;
  return new MigrationRefused('Unsuitable', `${source} cannot be captured: the user lacks a right. ${mend}`);
}
