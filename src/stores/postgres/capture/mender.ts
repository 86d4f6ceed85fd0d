import type { Log } from '../../../outbox/log.ts';
import { menderOf, type Tried } from '../../common/capture.ts';
import { describeDatabaseError } from '../errors.ts';
import type { Names } from '../names.ts';
import type { Database } from '../pool.ts';
import { captureNamesOf, functionsOf } from './names.ts';

const batchSize = 200;

export function createMender(database: Database, names: Names, log: Log): () => void {
  const text = `SELECT id, place::text, cause FROM ${captureNamesOf(names).functions.mend}($1::bigint, ${batchSize})`;

  async function* batches(): AsyncGenerator<Tried[]> {
    const [installed] = await database.transaction([{ text: `SELECT FROM ${functionsOf(names, ['mend'])}` }]);
    if (!installed?.length) return;
    for (let after: string | undefined; ; ) {
      const [tried] = (await database.transaction([{ text, values: [after ?? null] }])) as [
        (Tried & { place: string })[],
      ];
      yield tried;
      after = tried.at(-1)?.place;
      if (tried.length < batchSize) return;
    }
  }

  return menderOf(batches, log, describeDatabaseError);
}
