import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Postgres } from '../rig/postgres/database.ts';
import { startPooler } from '../rig/postgres/pooler.ts';
import { within } from '../rig/processes.ts';
import { timings } from '../settings.ts';
import { underLoad, withoutRelays } from './database.ts';
import { countReplies, type Fault, patienceMs, type World } from './fault.ts';

const postgresOf = (world: World) => world.database as Postgres;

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

const faults: Fault[] = [
  {
    name: 'pgbouncer',
    layer: 'database',
    weight: 2,
    // The relays' connections are cut on the way there, and on the way back.
    tries: 2,
    async inject(world) {
      const database = postgresOf(world);
      const pooler = await startPooler(world.sandbox, database.primary.port);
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
          const database = postgresOf(world);
          const resume = await world.writers.hold(() => true);
          await database.query('ALTER DATABASE outbox CONNECTION LIMIT 0');
          const evict = (who: string) =>
            database.queryOutside(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE ${who}`);
          await evict("usename = 'app'");
          const waiting = await database.count("outbox_event WHERE status <> 'PUBLISHED'");
          const folder = await world.sandbox.unprivilegedFolder(`dump-${span.round}`);
          const dump = join(folder, 'outbox.sql');
          const at = (name: string) => database.url('postgres', database.primary.port, name);
          await database.exclusively(async () => {
            await database.tool('pg_dump', ['-d', at('outbox'), '-f', dump, '--no-sync']);
            await database.queryOutside('DROP DATABASE outbox WITH (FORCE)');
            await database.queryOutside('CREATE DATABASE outbox OWNER relay CONNECTION LIMIT 0');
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
          SELECT relay_seq < lag(relay_seq) OVER (PARTITION BY aggregate_id ORDER BY ${database.sql.number}) AS inverted
          FROM outbox_event WHERE status <> 'PUBLISHED') neighbours WHERE inverted`;
        await sleep(700);
        const rows = await within(patienceMs, () => database.count(inverted));
        return rows !== undefined && `in ${rows} aggregates, a newer event had a lower number than one that waited`;
      }),
  },
];

export const postgresFaults = faults.map((fault): Fault => ({ ...fault, database: 'postgres' }));
