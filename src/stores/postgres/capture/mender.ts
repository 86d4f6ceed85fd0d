import { deadLetter, type Log } from '../../../outbox/log.ts';
import { describeDatabaseError } from '../errors.ts';
import type { Names } from '../names.ts';
import type { Database } from '../pool.ts';
import { captureNamesOf, functionsOf } from './names.ts';

const batchSize = 200;

interface Tried {
  readonly id: string;
  readonly place: string;
  readonly cause: string | null;
}

/**
 * Gives the function that has the kept rows mapped again, in the background. A column that gets its name back needs no
 * migration, so only a relay can notice. It also logs each row that the trigger made DEAD, which no claim would see.
 */
export function createMender(database: Database, names: Names, log: Log): () => void {
  const text = `SELECT id, place::text, cause FROM ${captureNamesOf(names).functions.mend}($1::bigint, ${batchSize})`;
  let running = false;
  let lastFailure: string | undefined;

  async function pass(): Promise<void> {
    const [installed] = await database.transaction([{ text: `SELECT FROM ${functionsOf(names, ['mend'])}` }]);
    if (!installed?.length) return;
    for (let after: string | undefined; ; ) {
      const [tried] = (await database.transaction([{ text, values: [after ?? null] }])) as [Tried[]];
      const dead = tried.filter(({ cause }) => cause !== null);
      for (const { id, cause } of dead) {
        log.error({ ...deadLetter, event_id: id, cause }, 'a captured row cannot be mapped, and is DEAD');
      }
      if (tried.length > dead.length) log.info({ rows: tried.length - dead.length }, 'mapped rows that had been kept');
      after = tried.at(-1)?.place;
      if (tried.length < batchSize) return;
    }
  }

  return () => {
    if (running) return;
    running = true;
    pass()
      .then(
        () => undefined,
        (error) => describeDatabaseError(error),
      )
      .then((cause) => {
        if (cause && cause !== lastFailure) log.warn({ cause }, 'could not map the rows that the capture has kept');
        lastFailure = cause;
        running = false;
      });
  };
}
