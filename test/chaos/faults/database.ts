import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Span } from '../checker/records.ts';
import { eventually, within } from '../rig/processes.ts';
import { timings } from '../settings.ts';
import { ambush, countReplies, type Fault, following, moments, patienceMs, silence, type World } from './fault.ts';

/** Starts `action` at a moment when a relay has just been handed rows. */
async function underLoad(world: World, span: Span, action: () => Promise<string>): Promise<string | undefined> {
  if (!(await ambush(world.database.network, moments.rowsReturned, () => {}))) return undefined;
  span.start = Date.now();
  return action();
}

/** Keeps the relays off the database, with none of their sessions left, while `action` runs. */
async function withoutRelays<T>({ database }: World, action: () => Promise<T>): Promise<T> {
  database.network.close();
  await eventually(
    'the relays to be gone',
    async () => !(await database.count("pg_stat_activity WHERE usename = 'relay'")),
  );
  return action().finally(() => database.network.plug());
}

const settingsToVary = {
  default_transaction_isolation: ['serializable', 'repeatable read'],
  DateStyle: ['SQL, DMY', 'German'],
  IntervalStyle: ['sql_standard', 'iso_8601'],
  TimeZone: ['Pacific/Chatham', 'America/St_Johns'],
  search_path: ['nowhere'],
  bytea_output: ['escape'],
  client_encoding: ['LATIN1'],
  standard_conforming_strings: ['off'],
  extra_float_digits: ['-3'],
  array_nulls: ['off'],
  plan_cache_mode: ['force_generic_plan'],
  idle_session_timeout: ['1s'],
  lock_timeout: ['1s'],
};

export const databaseFaults: Fault[] = [
  {
    name: 'database-restarted',
    layer: 'database',
    weight: 3,
    tries: 1,
    inject: (world, _random, span) =>
      underLoad(world, span, async () => {
        const links = world.database.network.links.length;
        await world.database.restart();
        return `a fast shutdown ended ${links} connections of relays`;
      }),
  },
  {
    name: 'database-crashed',
    layer: 'database',
    weight: 2,
    tries: 1,
    inject: (world, _random, span) =>
      underLoad(world, span, async () => {
        const { database } = world;
        const checkpointer = "pg_stat_activity WHERE backend_type = 'checkpointer'";
        const [{ pid }] = await database.query(`SELECT pid FROM ${checkpointer}`);
        // A child of our own server. Its death makes the postmaster end every session and replay the WAL.
        process.kill(pid, 'SIGKILL');
        await eventually('crash recovery', () => database.count(`${checkpointer} AND pid <> $1`, [pid]));
        await database.writable();
        return 'the checkpointer was killed, and the server came back through crash recovery';
      }),
  },
  {
    name: 'database-failover',
    layer: 'database',
    weight: 1.5,
    tries: 1,
    inject: (world, _random, span) =>
      underLoad(world, span, async () => {
        await world.database.failOver();
        const [{ file }] = await world.database.query('SELECT pg_walfile_name(pg_current_wal_lsn()) AS file');
        return `the standby was promoted to timeline ${Number.parseInt(file.slice(0, 8), 16)}`;
      }),
  },
  {
    name: 'database-silent',
    layer: 'database',
    weight: 3,
    tries: 1,
    lingers: true,
    inject: (world, random, span) =>
      silence(world.database.network, random.pick([moments.rowsReturned, moments.outcomesSent]), random, span),
  },
  {
    name: 'commit-reply-lost',
    layer: 'database',
    weight: 5,
    tries: 0,
    async inject(world, random, span) {
      const [what, moment] = random.pick([
        ['a claim', moments.rowsReturned],
        ['outcomes', moments.outcomesSent],
      ] as const);
      const struck = await ambush(world.database.network, following(moment, moments.committed), (link) => {
        span.start = Date.now();
        link.cut();
      });
      return struck && `the answer to the commit of ${what} was dropped`;
    },
  },
  {
    name: 'connections-exhausted',
    layer: 'database',
    weight: 2,
    tries: 1,
    async inject(world, random) {
      const hogs: pg.Client[] = [];
      const refusals = countReplies(world.database.network, 'C53300');
      await withoutRelays(world, async () => {
        for (;;) {
          const hog = await world.database.connect('app').catch(() => undefined);
          if (hog === undefined) return;
          hogs.push(hog);
        }
      });
      await sleep(random.between(1000, 4000));
      await within(patienceMs, () => refusals.count);
      refusals.stop();
      await Promise.all(hogs.map((hog) => hog.end()));
      return refusals.count > 0 && `relays were refused ${refusals.count} times with SQLSTATE 53300`;
    },
  },
  {
    name: 'table-locked',
    layer: 'database',
    weight: 3,
    tries: 1,
    async inject({ database }, random) {
      const mode = random.pick(['ACCESS EXCLUSIVE', 'SHARE']);
      const heldMs = random.between(1000, timings.inFlightMs + 2000);
      const client = await database.connect('postgres');
      await client.query(`BEGIN; LOCK TABLE outbox_event IN ${mode} MODE`);
      const waiters = "pg_stat_activity WHERE usename = 'relay' AND wait_event_type = 'Lock'";
      const [waited] = await Promise.all([within(heldMs, () => database.count(waiters)), sleep(heldMs)]);
      await client.end();
      return waited !== undefined && `relays waited behind ${mode}, held for ${heldMs} ms`;
    },
  },
  {
    name: 'pgbouncer',
    layer: 'database',
    weight: 2,
    // The relays' connections are cut on the way there, and on the way back.
    tries: 2,
    async inject({ database }) {
      const pooler = await database.startPooler();
      const reroute = (port?: number) => {
        database.detour = port;
        database.network.cut();
      };
      reroute(pooler.port);
      const claims = countReplies(database.network, '{"chaos":');
      // Longer than the lease, which has to be renewed through it too.
      await sleep(timings.inFlightMs * 0.75);
      await within(patienceMs, () => claims.count >= 10);
      claims.stop();
      const client = new pg.Client(database.url('postgres', pooler.port, 'pgbouncer'));
      await client.connect();
      const stats = (await client.query('SHOW STATS')).rows.find((row) => row.database === 'outbox');
      await client.end();
      reroute();
      await pooler.daemon.stop('SIGKILL');
      return claims.count >= 10 && `${stats.total_xact_count} transactions went through it, ${claims.count} with rows`;
    },
  },
  {
    name: 'odd-defaults',
    layer: 'database',
    weight: 1.5,
    tries: 1,
    // They stay in force through the faults that follow.
    async inject({ database }, random, span) {
      const chosen = Object.entries(settingsToVary).map(([name, values]) => [name, random.pick(values)]);
      await database.query(chosen.map(([name, value]) => `ALTER ROLE relay SET ${name} = '${value}';`).join(''));
      const zone = Object.fromEntries(chosen).TimeZone;
      const sessions = countReplies(database.network, `TimeZone\0${zone}`);
      span.start = Date.now();
      database.network.cut();
      span.mended = Date.now();
      await within(patienceMs, () => sessions.count);
      sessions.stop();
      return sessions.count > 0 && `relays' sessions began with ${chosen.length} unusual settings, in ${zone}`;
    },
  },
  {
    name: 'dump-restored',
    layer: 'database',
    weight: 1,
    tries: 1,
    inject: (world, _random, span) =>
      underLoad(world, span, () =>
        withoutRelays(world, async () => {
          const { database, sandbox } = world;
          const resume = await world.writers.hold(() => true);
          await database.query('ALTER DATABASE outbox CONNECTION LIMIT 0');
          const evict = (who: string) =>
            database.query(
              `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE ${who}`,
              [],
              'postgres',
            );
          await evict("usename = 'app'");
          const waiting = await database.count("outbox_event WHERE status <> 'PUBLISHED'");
          const folder = await sandbox.unprivilegedFolder(`dump-${span.round}`);
          const dump = join(folder, 'outbox.sql');
          const at = (name: string) => database.url('postgres', database.primary.port, name);
          await database.exclusively(async () => {
            await database.tool('pg_dump', ['-d', at('outbox'), '-f', dump, '--no-sync']);
            await database.query('DROP DATABASE outbox WITH (FORCE)', [], 'postgres');
            await database.query('CREATE DATABASE outbox OWNER relay CONNECTION LIMIT 0', [], 'postgres');
            await database.tool('psql', ['-d', at('outbox'), '-X', '-q', '-1', '-v', 'ON_ERROR_STOP=1', '-f', dump]);
          });
          await database.query('ALTER DATABASE outbox CONNECTION LIMIT -1');
          await rm(folder, { recursive: true });
          resume();
          return `${waiting} waiting rows moved into a new database`;
        }),
      ),
  },
  {
    name: 'sequence-behind',
    layer: 'database',
    weight: 2,
    tries: 1,
    inject: (world) =>
      withoutRelays(world, async () => {
        const { database, writers } = world;
        await sleep(700);
        // As at a cutover, no transaction of the application spans the moment.
        const resume = await writers.hold(() => true);
        await database.query("SELECT setval('outbox_event_relay_seq', 1, false)");
        resume();
        const inverted = `(
          SELECT relay_seq < lag(relay_seq) OVER (PARTITION BY aggregate_id ORDER BY ${database.number}) AS inverted
          FROM outbox_event WHERE status <> 'PUBLISHED') neighbours WHERE inverted`;
        await sleep(700);
        const rows = await within(patienceMs, () => database.count(inverted));
        return rows !== undefined && `in ${rows} aggregates, a newer event had a lower number than one that waited`;
      }),
  },
];
