import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../rig/database.ts';
import type { Mysql } from '../rig/mysql/database.ts';
import { within } from '../rig/processes.ts';
import { timings } from '../settings.ts';
import { underLoad } from './database.ts';
import { ambush, type Fault, patienceMs, rowsReturned, type World } from './fault.ts';

const mysqlOf = (world: World) => world.database as Mysql;

const settingsToVary = {
  transaction_isolation: ["'SERIALIZABLE'", "'READ-UNCOMMITTED'"],
  time_zone: ["'+12:45'", "'-03:30'"],
  sql_mode: ["'ANSI,NO_BACKSLASH_ESCAPES'", "''"],
  completion_type: ["'CHAIN'", "'RELEASE'"],
  autocommit: [0],
  sql_safe_updates: [1],
  sql_select_limit: [1],
  group_concat_max_len: [4],
  div_precision_increment: [0],
  wait_timeout: [2],
  lock_wait_timeout: [1],
  innodb_lock_wait_timeout: [1],
};

/** An application that takes locking reads on the outbox. */
async function lockingReader(world: World) {
  const connection = await mysqlOf(world).primary.connect('admin', 'outbox');
  const query = async (sql: string) => (await connection.query<Row[]>(sql))[0];
  await query("SET transaction_isolation = 'READ-COMMITTED'");
  const inFlight = "outbox_event WHERE status = 'IN_FLIGHT'";
  const lock = (rows: Row[]) =>
    query(`SELECT 1 FROM ${inFlight} AND relay_seq IN (${rows.map((row) => row.relay_seq)}) FOR UPDATE`);
  return {
    query,
    lock,
    end: () => connection.end(),
    /** Locks the last row of a claim, ahead of its outcome. Gives the claim's other rows. */
    async lockLastOfClaim(): Promise<Row[] | false> {
      const [last, ...rest] = await query(`SELECT relay_seq, claim_token FROM ${inFlight} ORDER BY relay_seq DESC`);
      const others = rest.filter((row) => row.claim_token === last.claim_token);
      return others.length > 0 && (await lock([last])).length > 0 && others;
    },
  };
}

const relaysWaitingForRows = `information_schema.innodb_trx
  JOIN performance_schema.processlist ON id = trx_mysql_thread_id WHERE user = 'relay' AND trx_state = 'LOCK WAIT'`;

const faults: Fault[] = [
  {
    name: 'database-demoted',
    layer: 'database',
    weight: 3,
    tries: 1,
    lingers: true,
    // The old primary stays up as the replica, so it answers every read with fresh rows.
    inject: (world, random, span) =>
      underLoad(world, span, async () => {
        const database = mysqlOf(world);
        const old = database.primary;
        // The second is how a relay's own test for a writable server stops its statements.
        const refusals = () => old.errorsOfRelays('ER_OPTION_PREVENTS_STATEMENT', 'ER_UNKNOWN_LOCALE');
        const before = await refusals();
        await database.switchOver(() => sleep(random.between(0, 1500)));
        span.mended = Date.now();
        const left = await within(60_000, async () => (await old.sessionsOf('relay')).length === 0);
        if (!left) world.complaints.push(`round ${span.round}: a relay stayed on the demoted server`);
        const refused = (await refusals()) - before;
        return refused > 0 && `the demoted primary refused ${refused} statements of relays, which then left it`;
      }),
  },
  {
    name: 'deadlocks',
    layer: 'database',
    weight: 4,
    tries: 0,
    async inject(world, random) {
      const { primary } = mysqlOf(world);
      const wanted = random.between(2, 6);
      const before = await primary.errorsOfRelays('ER_LOCK_DEADLOCK');
      const victims = async () => (await primary.errorsOfRelays('ER_LOCK_DEADLOCK')) - before;
      const reader = await lockingReader(world);
      await within(patienceMs, async () => {
        await reader.query(`BEGIN; INSERT INTO witness.ballast VALUES ${Array(3000).fill('()')}`);
        const others = await within(1000, reader.lockLastOfClaim, 5);
        if (others) {
          // The outcomes now lock the other rows, and wait for the last.
          await sleep(100);
          // The reader may be the one that is rolled back.
          await reader.lock(others).catch((error) => error.errno === 1213 || Promise.reject(error));
        }
        await reader.query('ROLLBACK');
        return (await victims()) >= wanted;
      });
      await reader.end();
      const count = await victims();
      return count > 0 && `the server rolled back ${count} transactions of relays to end a deadlock`;
    },
  },
  {
    name: 'rows-locked',
    layer: 'database',
    weight: 3,
    tries: 1,
    async inject(world, random, span) {
      const heldMs = random.between(1000, timings.inFlightMs + 2000);
      const reader = await lockingReader(world);
      await reader.query('BEGIN');
      const locked = await within(patienceMs, reader.lockLastOfClaim, 5);
      span.start = Date.now();
      // The server renews what it shows of its transactions only after 100 ms without a look.
      const waiters = () => within(heldMs, () => world.database.count(relaysWaitingForRows), 150);
      const [waited] = locked ? await Promise.all([waiters(), sleep(heldMs)]) : [];
      await reader.end();
      return waited !== undefined && `outcomes waited behind a locking read, held for ${heldMs} ms`;
    },
  },
  {
    name: 'connections-killed',
    layer: 'database',
    weight: 4,
    tries: 0,
    // A statement is stopped as it waits for the table, since otherwise it would be over before the KILL came.
    inject: (world, random, span) =>
      underLoad(world, span, async () => {
        const database = mysqlOf(world);
        const { primary, sql } = database;
        const before = await primary.errorsOfRelays('ER_QUERY_INTERRUPTED');
        const holder = await database.connectAdministrator();
        await holder.query(sql.tableLocks.READ);
        await within(1000, () => database.count(sql.relaysLockedOut), 20);
        await primary.kill('QUERY', 'relay');
        await holder.end();
        const stopped = (await primary.errorsOfRelays('ER_QUERY_INTERRUPTED')) - before;
        let ended = 0;
        for (let wave = random.between(1, 3); wave > 0; wave--) {
          await ambush(database.network, random.pick([rowsReturned, database.moments.outcomesSent]), () => {});
          ended += await primary.kill('CONNECTION', 'relay');
        }
        return ended > 0 && `KILL stopped ${stopped} statements of relays, and ended ${ended} of their sessions`;
      }),
  },
  {
    name: 'odd-defaults',
    layer: 'database',
    weight: 1.5,
    tries: 1,
    // They stay in force through the faults that follow, until the server is restarted or replaced.
    async inject({ database }, random, span) {
      const chosen = Object.entries(settingsToVary).map(([name, values]) => `GLOBAL ${name} = ${random.pick(values)}`);
      await database.query(`SET ${chosen}`);
      span.start = Date.now();
      database.network.cut();
      span.mended = Date.now();
      const claimed = await ambush(database.network, rowsReturned, () => {});
      return claimed && `a relay claimed rows in a session that began with ${chosen.length} unusual settings`;
    },
  },
];

export const mysqlFaults = faults.map((fault): Fault => ({ ...fault, database: 'mysql' }));
