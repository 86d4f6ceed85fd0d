// What needs a server's own settings changed, and what only an old server needs.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { versionFault } from '../../../src/stores/mysql/assumptions/settings.ts';
import { judgeCluster } from '../../../src/stores/mysql/doctor/server.ts';
import { examine, migratorOf, paste, shapeOf } from '../../support/mysql/migrating.ts';
import { connectTo, createMysqlOutbox } from '../../support/mysql/outbox.ts';
import { type PrivateMysql, startMysql } from '../../support/mysql/private-server.ts';

let server: PrivateMysql;
beforeAll(async () => {
  server = await startMysql({ version: '5.7' });
  return () => server.close();
});

const create = (migrate = true) => createMysqlOutbox({ suspend: true }, { server: server.url, migrate });
const run = (outbox, ...args) => outbox.cli(args, { env: { DATABASE_URL: '' } });

/** Until the test ends. */
async function set(settings) {
  const admin = await connectTo(server.url);
  for (const [name, value] of Object.entries(settings)) {
    await admin.query(`SET @${name} = @@global.${name}; SET GLOBAL ${name} = ?`, [value]);
  }
  onTestFinished(async () => {
    for (const name of Object.keys(settings)) await admin.query(`SET GLOBAL ${name} = @${name}`);
    await admin.end();
  });
}

test.each([
  ['statement logging', { binlog_format: 'STATEMENT' }, "SET GLOBAL binlog_format = 'ROW'"],
  ['a read-only server', { read_only: 1 }, 'point the database URL at the primary'],
])('%s is refused before anything is changed', async (_, settings, mend) => {
  const outbox = await create(false);
  await set(settings);
  expect(await run(outbox, 'migrate')).toMatchObject({ code: 1, stderr: expect.stringContaining(mend) });
  expect(await shapeOf(outbox)).toEqual([]);
  expect((await examine(outbox)).connection).toMatchObject([{ level: 'fail', fix: expect.stringContaining(mend) }]);
});

test('a replica that has the table passes, and a server that begins to log statements does not', async () => {
  const migrator = await migratorOf(await create());
  await set({ read_only: 1 });
  await migrator.migrate();
  await migrator.check();
  await set({ binlog_format: 'STATEMENT' });
  await expect(migrator.check()).rejects.toThrow('binlog_format is STATEMENT');
});

test('a missing right to make a trigger is refused before anything is changed', async () => {
  const outbox = await create(false);
  const user = await outbox.createUser('CREATE, SELECT, INSERT, UPDATE, DELETE ON *');
  const migrator = await migratorOf(outbox, user.url);
  await expect(migrator.migrate()).rejects.toThrow('log_bin_trust_function_creators');
  await set({ log_bin_trust_function_creators: 1 });
  const { message } = await migrator.migrate().catch((error) => error);
  expect(await shapeOf(outbox)).toEqual([]);
  await outbox.query(/GRANT TRIGGER .*/.exec(message)[0]);
  await migrator.migrate();
  await outbox.insert();
});

test('the script makes the same triggers, and can be run twice', async () => {
  const [byScript, byCommand] = [await create(false), await create()];
  const script = (await migratorOf(byScript)).script();
  paste(byScript.url, `${script}\n${script}`, server.bin);
  expect(await shapeOf(byScript)).toEqual(await shapeOf(byCommand));
  await byScript.insert();
  await expect(byScript.insert({ contract_id: 'c' })).rejects.toThrow('constraint');
});

test('a dropped trigger is noticed without the right to see it, and so are the rows that came meanwhile', async () => {
  const outbox = await create();
  const relay = await migratorOf(outbox, (await outbox.createUser('SELECT, UPDATE ON *')).url);
  await relay.check();
  await outbox.query('DROP TRIGGER outbox_event_relay_insert');
  await outbox.insert({ event_id: 'undated' });
  await expect(relay.check()).rejects.toMatchObject({
    problem: expect.stringContaining('relay_insert` is missing'),
    fix: 'outbox-relay migrate',
  });
  const { problem, fix } = await (await migratorOf(outbox)).migrate().catch((error) => error);
  expect(problem).toContain('no inserted_at');
  await outbox.query(fix);
  await relay.check();
});

test('doctor names each setting that can lose or spoil an event, with SQL that mends it', async () => {
  const outbox = await create();
  await set({
    innodb_flush_log_at_trx_commit: 2,
    sync_binlog: 0,
    max_allowed_packet: 2 ** 20,
    character_set_server: 'latin1',
    auto_increment_increment: 2,
  });
  const { findings } = JSON.parse((await run(outbox, 'doctor', '--json', '--observe', '1ms')).stdout);
  const warnings = findings.filter(({ level, check }) => level === 'warn' && check === 'settings');
  expect(warnings.map(({ fix }) => fix.split(' ')[2])).toEqual([
    'innodb_flush_log_at_trx_commit',
    'sync_binlog',
    'max_allowed_packet',
    'character_set_server',
  ]);
  expect(findings.find(({ check }) => check === 'cluster')).toMatchObject({ level: 'warn' });
  for (const { fix } of warnings) await outbox.query(fix.split(';')[0]);
  expect(new Set((await examine(outbox)).settings.map(({ level }) => level))).toEqual(new Set(['ok']));
});

test.each([
  [{ wsrep_on: 'ON', auto_increment_increment: '1' }, 'warn'],
  [{ group_replication_group_name: 'g', group_replication_single_primary_mode: 'OFF' }, 'fail'],
  [
    { group_replication_group_name: 'g', group_replication_single_primary_mode: 'ON', auto_increment_increment: '7' },
    'ok',
  ],
  [{ group_replication_group_name: '', group_replication_single_primary_mode: 'OFF' }, 'ok'],
])('a cluster with %o is judged %s', (settings, level) => {
  expect(judgeCluster(settings)).toMatchObject([{ level }]);
});

test('a server that is too old is named', () => {
  expect(versionFault({ mariadb: false, version: 50651 }).problem).toBe('MySQL 5.6.51 is too old');
  expect(versionFault({ mariadb: true, version: 100527 }).problem).toBe('MariaDB 10.5.27 is too old');
  expect(versionFault({ mariadb: true, version: 100600 })).toBeUndefined();
});
