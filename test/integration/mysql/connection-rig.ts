import { onTestFinished } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { serverOf } from '../../../src/stores/mysql/connection/index.ts';
import { createMysqlOutbox } from '../../support/mysql/outbox.ts';

export const changed = (url, parts) => Object.assign(new URL(url), parts).href;

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => error,
  );

/** A database with the table `t`, whose rows 1 and 2 have `n = 0`, and the product's ways to it. */
export async function createRig(spec = {}, options = {}) {
  const outbox = await createMysqlOutbox(spec, { migrate: false, ...options });
  await outbox.query('CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0); COMMIT');
  const resource = await readManifest({ file: outbox.file });
  const server = serverOf({ resource, credentials: fileCredentials(outbox.directory), databaseUrl: undefined });
  const moves = [];
  return {
    ...outbox,
    moves,
    values: async () => (await outbox.query('SELECT n FROM t ORDER BY id LIMIT 10')).map(({ n }) => n),
    createPool(timeoutMs = 60_000) {
      const pool = server.createPool(timeoutMs, (why) => moves.push(why));
      onTestFinished(pool.close);
      return pool;
    },
    async openSession(signal?) {
      const session = await server.openSession('command', signal);
      onTestFinished(session.close);
      return session;
    },
  };
}
