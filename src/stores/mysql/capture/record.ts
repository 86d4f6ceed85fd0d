import { SchemaFault } from '../../../outbox/driver.ts';
import { isAbsent, isDenied, readAccount } from '../assumptions/catalog.ts';
import { lockName, type Names } from '../names.ts';
import type { Queryable } from '../server.ts';
import { literal, microsOf, now } from '../sql.ts';
import type { Column } from './cells.ts';
import type { Watched } from './gaps.ts';
import { captureNamesOf, type Source } from './names.ts';
import type { Plan } from './plan.ts';

export const recordTable = (record: string): string => `CREATE TABLE IF NOT EXISTS ${record} (
  only_row       TINYINT NOT NULL PRIMARY KEY DEFAULT 1,
  source_schema  VARCHAR(64),
  source_table   VARCHAR(64) NOT NULL,
  tag            VARCHAR(64) NOT NULL,
  installed_by   TEXT NOT NULL,
  installed_at   DATETIME(6) NOT NULL,
  plan           MEDIUMTEXT,
  cleanup        VARCHAR(10) NOT NULL DEFAULT 'Keep',
  watched        MEDIUMTEXT NOT NULL,
  watched_at     DATETIME(6) NOT NULL,
  mending        BOOLEAN NOT NULL DEFAULT FALSE,
  backfilling    BOOLEAN NOT NULL DEFAULT FALSE,
  trailed        MEDIUMTEXT,
  staged         VARCHAR(64),
  backfill_place BIGINT NOT NULL DEFAULT 0,
  backfilled     BIGINT NOT NULL DEFAULT 0,
  backfilled_at  DATETIME(6)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin`;

/** What the database says of the capture that fills a table. Times are microseconds since 1970. */
export interface Installed {
  readonly source: Source;
  readonly tag: string;
  readonly installedBy: string;
  readonly installedAt: number;
  /** Undefined until the first trigger is in. */
  readonly plan: Plan | undefined;
  readonly cleanup: 'Keep' | 'Delete';
  readonly watched: Watched;
  readonly watchedText: string;
  readonly watchedAt: number;
  /** While either is true, rows are held back: some that belong ahead of them are not in their places yet. */
  readonly mending: boolean;
  readonly backfilling: boolean;
  /** The columns by which the backfill tells rows apart. */
  readonly trailed: readonly Column[];
  /** A hash of what decided the rows that have been staged, and the place in their queue that has been reached. */
  readonly staged: string | null;
  readonly backfillPlace: number;
  readonly backfilled: number;
  readonly backfilledAt: number;
  readonly backfillRuns: boolean;
  readonly now: number;
}

export async function rightMissing(client: Queryable, rights: string): Promise<SchemaFault> {
  const grant = `GRANT ${rights} TO ${await readAccount(client)};`;
  return new SchemaFault('RightMissing', 'the database user lacks a right that it needs', grant);
}

export async function readInstalled(client: Queryable, names: Names): Promise<Installed | undefined> {
  const { record } = captureNamesOf(names);
  const [row] = await client
    .query(
      `SELECT source_schema, source_table, tag, installed_by, plan, cleanup, watched, mending, backfilling, trailed, staged,
         backfill_place, backfilled, IS_USED_LOCK(${lockName(names, 'backfill')}) AS runs, ${microsOf(now)} AS now,
         ${['installed_at', 'watched_at', 'backfilled_at'].map((time) => `${microsOf(time)} AS ${time}`).join(', ')}
       FROM ${record}`,
    )
    .catch(async (error) => {
      if (isAbsent(error)) return [];
      throw isDenied(error) ? await rightMissing(client, `SELECT, UPDATE ON ${record}`) : error;
    });
  if (!row) return undefined;
  return {
    source: { schema: row.source_schema as string | null, table: `${row.source_table}` },
    tag: `${row.tag}`,
    installedBy: `${row.installed_by}`,
    installedAt: Number(row.installed_at),
    plan: JSON.parse(`${row.plan}`) ?? undefined,
    cleanup: row.cleanup as Installed['cleanup'],
    watched: JSON.parse(`${row.watched}`),
    watchedText: `${row.watched}`,
    watchedAt: Number(row.watched_at),
    mending: Boolean(row.mending),
    backfilling: Boolean(row.backfilling),
    trailed: JSON.parse(`${row.trailed}`) ?? [],
    staged: row.staged as string | null,
    backfillPlace: Number(row.backfill_place),
    backfilled: Number(row.backfilled),
    backfilledAt: Number(row.backfilled_at),
    backfillRuns: row.runs !== null,
    now: Number(row.now),
  };
}

/** For a resource without a capture, whose user is refused the record whether or not there is one. */
export const readLeftBehind = (client: Queryable, names: Names): Promise<Installed | undefined> =>
  readInstalled(client, names).catch((error) => {
    if (error instanceof SchemaFault) return undefined;
    throw error;
  });

export const json = (value: unknown): string => literal(JSON.stringify(value));
