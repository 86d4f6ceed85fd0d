import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseFault } from '../../../outbox/driver.ts';
import { MigrationRefused } from '../../../outbox/migrator.ts';
import { messageOf } from '../../../spec/errors.ts';
import { isDenied } from '../assumptions/catalog.ts';
import { errorNumber } from '../errors.ts';
import { describeHolder, findHolders, isLockedOut } from '../lock-holders.ts';
import { lockName, type Names } from '../names.ts';
import type { Session } from '../server.ts';
import type { Step } from './files.ts';

export interface StepOptions {
  readonly names: Names;
  readonly onProgress?: ((message: string) => void) | undefined;
  /** How long to keep asking for the table's lock before giving up. */
  readonly lockPatienceMs?: number;
}

/** Writers queue behind a statement that waits for a table. A second is the shortest wait that MySQL has. */
export const shortWaits = 'SET SESSION lock_wait_timeout = 1';

/** Keeps other migrations of the table out, until the session ends. */
export async function takeTurn(session: Session, { names, onProgress }: StepOptions): Promise<void> {
  await session.query(shortWaits);
  for (let tries = 0; ; tries++) {
    const [row] = await session.query(`SELECT GET_LOCK(${lockName(names, 'migrate')}, ${tries === 0 ? 0 : 5}) AS held`);
    if (row?.held) return;
    if (tries === 0) onProgress?.('waiting for another migration of this table');
  }
}

/** Does the work again for as long as it is the table's lock that stops it. */
export async function patiently<T>(
  session: Session,
  { names, onProgress, lockPatienceMs = 60_000 }: StepOptions,
  title: string,
  work: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + lockPatienceMs;
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!isLockedOut(error)) throw error;
    }
    const [holder] = await findHolders(session, names, 'any');
    const waiting = `${names.table} is in use by ${holder ? describeHolder(holder) : 'another transaction'}`;
    if (performance.now() > deadline) {
      throw new DatabaseFault('TableInUse', `could not ${title}: ${waiting}. End it, and migrate again`);
    }
    if (tries % 10 === 0) onProgress?.(`${waiting}; trying again`);
    // The writers that queued behind this try catch up meanwhile.
    await sleep(500 + Math.random() * 1000);
  }
}

export async function runStep(session: Session, { title, sql }: Step, options: StepOptions): Promise<void> {
  await patiently(session, options, title, () => session.query(sql)).catch((error) => {
    if (errorNumber(error) === undefined) throw error;
    const message = `could not ${title}: ${messageOf(error)}`;
    if (!isDenied(error)) throw new DatabaseFault('StatementFailed', message, { cause: error });
    const mend = 'or set database.migrationUrlSecretRef to the URL of a user that has the right';
    throw new MigrationRefused('Unsuitable', `${message}, ${mend}`, { cause: error });
  });
}
