import { readManifest } from '../../../../src/cli/manifest.ts';
import { createStore } from '../../../../src/stores/postgres/store/index.ts';
import { openPool, outboxThatWas } from '../../../support/store.ts';
import { until } from '../../../support/until.ts';
import type { Harness, TestOutbox, Variant } from '../harness.ts';
import { writerOn } from './writer.ts';

const silent = { info() {}, warn() {}, error() {} };

export const postgresHarness = (origin: Harness['origin']): Harness => ({
  origin,
  createOutbox: async (spec = {}) => testOutbox(await outboxThatWas(origin, spec)),
});

async function testOutbox(outbox): Promise<TestOutbox> {
  const { table } = outbox;

  async function resourceOf({ spec, name = 'orders' }: Variant = {}) {
    await outbox.configure(spec, { name });
    return readManifest({ file: outbox.file });
  }

  const newStore = async (variant?: Variant) => createStore(await resourceOf(variant), openPool(outbox.url), silent);

  async function begin(lockedIds: string[] = []) {
    const client = await outbox.connect();
    await client.query('BEGIN');
    if (lockedIds.length > 0)
      await client.query(`SELECT FROM ${table} WHERE event_id = ANY ($1) FOR UPDATE`, [lockedIds]);
    return {
      ...writerOn(client, table),
      commit: async () => void (await client.query('COMMIT')),
      rollback: async () => void (await client.query('ROLLBACK')),
    };
  }

  return {
    ...writerOn(outbox.pool, table),
    resource: await resourceOf(),
    createStore: newStore,
    async openStore(variant) {
      const store = await newStore(variant);
      await store.open();
      return store;
    },
    begin: () => begin(),
    lock: (...eventIds) => begin(eventIds),
    row: outbox.row,
    rows: () => outbox.query(`SELECT * FROM ${table} ORDER BY relay_seq`),
    async driverWaits() {
      const sql = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
      await until('the driver waits for a lock', async () => (await outbox.query(sql)).length > 0);
    },
  };
}
