import { createMysqlOutbox } from '../../support/mysql/outbox.ts';
import { until } from '../../support/until.ts';
import { numbers } from './capture-rig.ts';

export const dead = { status: 'DEAD', attempt_count: 3 };
export const confirmed = { status: 'PUBLISHED', published_at: new Date(), attempt_count: 1 };

export async function createRig(spec = {}, options = {}) {
  const outbox = await createMysqlOutbox(spec, options);
  return {
    ...outbox,
    /** Inserts events in this order. The first letter of each id is its aggregate. */
    async add(ids: string, columns = {}, client = outbox.pool) {
      for (const id of ids.split(' ')) await outbox.insert({ event_id: id, aggregate_id: id[0], ...columns }, client);
    },
    /** Inserts rows whose columns are SQL on `n`, which counts from 0. */
    fill(count: number, columns: Record<string, string>) {
      const all = { event_id: "CONCAT('e', n)", event_type: "'t'", payload: "'{}'", ...columns };
      return outbox.query(`INSERT INTO ${outbox.table} (${Object.keys(all)})
        SELECT ${Object.values(all)} FROM ${numbers(count)} ORDER BY n`);
    },
    /** A transaction that has run this. */
    async begin(sql = 'DO 0') {
      const client = await outbox.connect();
      await client.query(`SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; ${sql}`);
      return client;
    },
    /** Resolves once a statement of another session has this text in it, and waits for a lock. */
    waitsIn: (text: string) =>
      until(`a statement with ${text} waits`, async () => {
        // The server renews this table only if it has not been read for a tenth of a second.
        const sql = `SELECT p.info AS info FROM information_schema.innodb_trx t
          JOIN information_schema.processlist p ON p.id = t.trx_mysql_thread_id WHERE p.db = ? AND t.trx_state = 'LOCK WAIT'`;
        return (await outbox.query(sql, [outbox.name])).some(({ info }) => `${info}`.includes(text));
      }),
    /** The ids of the PENDING events. */
    queued: async () =>
      (await outbox.query(`SELECT event_id FROM ${outbox.table} WHERE status = 'PENDING' ORDER BY relay_seq`))
        .map(({ event_id }) => event_id)
        .join(' '),
    /** Runs a command with --json, and resolves to what it printed, with its exit code. */
    async json(...args: string[]) {
      const { code, stdout, stderr } = await outbox.cli([...args, '--json']);
      if (stdout === '') throw new Error(`${args.join(' ')} printed nothing: ${stderr}`);
      return { ...JSON.parse(stdout), code };
    },
  };
}
