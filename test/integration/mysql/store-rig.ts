import { onTestFinished } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { createProcess } from '../../../src/stores/common/process.ts';
import { serverOf } from '../../../src/stores/mysql/connection/index.ts';
import { queryableOf } from '../../../src/stores/mysql/connection/link.ts';
import { createStore } from '../../../src/stores/mysql/store/index.ts';
import { testOutbox } from '../../conformance/store/mysql/harness.ts';
import { everyReplicaClaims } from '../../conformance/store/requests.ts';
import { createMysqlOutbox } from '../../support/mysql/outbox.ts';

const silent = { info() {}, warn() {}, error() {} };
const counters = {
  sql: "SHOW SESSION STATUS WHERE variable_name REGEXP '^Handler_(read_(key|next|prev)|icp_attempts)'",
};
const sumOf = ({ rows }) => rows.reduce((sum, { Value }) => sum + Number(Value), 0);

/** An outbox, and a store on real connections whose round trips a test can count and come between. */
export async function openRig(spec = everyReplicaClaims) {
  const database = await createMysqlOutbox(spec);
  const outbox = await testOutbox(database);
  const { resource } = outbox;
  const pool = serverOf({ resource, credentials: fileCredentials(database.directory) }).createPool(60_000);
  let hook: { pattern: RegExp; act: () => unknown } | undefined;
  let examined: number | undefined;

  const watched = (send) => async (statements) => {
    if (hook && statements.some(({ sql }) => hook.pattern.test(sql))) {
      const { act } = hook;
      hook = undefined;
      await act();
    }
    if (examined === undefined) return send(statements);
    const [before, ...results] = await send([counters, ...statements, counters]);
    examined += sumOf(results.pop()) - sumOf(before);
    return results;
  };
  const clientOn = ({ batch }) => queryableOf(watched(batch));
  const wrapped = {
    ...pool,
    ...clientOn(pool),
    within: (ms) => clientOn(pool.within(ms)),
    transaction: (work, options) =>
      pool.transaction((each) => work({ ...clientOn(each), finish: watched(each.finish) }), options),
  };
  const store = createStore(resource, wrapped, silent, createProcess());
  onTestFinished(() => store.close());
  await store.open();

  return {
    database,
    outbox,
    store,
    /** Acts once, just before the store sends a statement that matches. */
    before(pattern: RegExp, act: () => unknown) {
      hook = { pattern, act };
    },
    /** Resolves to the number of index entries that the server read for the work. */
    async examinedBy(work: () => Promise<unknown>) {
      examined = 0;
      await work();
      const total = examined;
      examined = undefined;
      return total;
    },
  };
}

export const outcomesOf = (rows, status = 'PUBLISHED') => rows.map(({ eventId }) => ({ status, eventId }));
