import { DatabaseFault } from '../../../outbox/driver.ts';
import type { ConnectorOptions } from '../../common/url-secrets.ts';
import { describeDatabaseError, errorNumber, numbered } from '../errors.ts';
import type { Session } from '../server.ts';
import { type Link, queryableOf } from './link.ts';
import { logIn } from './login.ts';
import { isReadOnly } from './settings.ts';

const goodbyeMs = 2000;

export async function openSession(options: ConnectorOptions, signal: AbortSignal | undefined): Promise<Session> {
  const link = await logIn(options, signal, keepReadOnly);
  // The server rolls back once it finds its client gone.
  const hangUp = (): void => link.destroy();
  signal?.addEventListener('abort', hangUp);
  let inTransaction = false;
  /** Why the server has rolled back. If the work went on, each of its statements would commit by itself. */
  let undone: Error | undefined;

  const queryable = queryableOf(async (statements) => {
    signal?.throwIfAborted();
    if (undone) throw undone;
    try {
      return await link.run(statements);
    } catch (error) {
      signal?.throwIfAborted();
      const fault = numbered(new DatabaseFault('StatementFailed', describeDatabaseError(error)), error);
      if (inTransaction && errorNumber(error) && !(await link.isInTransaction())) undone = fault;
      throw fault;
    }
  });

  return {
    ...queryable,
    flavour: link.flavour,
    async transaction(work) {
      // The server would commit the outer one.
      if (inTransaction) throw new Error('a transaction is open already');
      inTransaction = true;
      try {
        await queryable.change('START TRANSACTION');
        const result = await work();
        await queryable.change('COMMIT');
        return result;
      } catch (error) {
        await link.run([{ sql: 'ROLLBACK' }]).catch(hangUp);
        throw error;
      } finally {
        inTransaction = false;
        undone = undefined;
      }
    },
    async close() {
      signal?.removeEventListener('abort', hangUp);
      const timer = setTimeout(hangUp, goodbyeMs);
      // The server would free the locks only some time after the connection has ended.
      await link.run([{ sql: 'ROLLBACK' }, { sql: 'DO RELEASE_ALL_LOCKS()' }]).catch(() => {});
      clearTimeout(timer);
      link.end();
    },
  };
}

/** A user with SUPER could otherwise write to a replica, where the primary's relay would never see it. */
async function keepReadOnly(link: Link): Promise<void> {
  const [found] = await link.run([{ sql: `SELECT 1 FROM DUAL WHERE ${isReadOnly}` }]);
  if (found?.matched) await link.run([{ sql: 'SET SESSION TRANSACTION READ ONLY' }]);
}
