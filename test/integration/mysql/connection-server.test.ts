import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { NotAccepting } from '../../../src/outbox/driver.ts';
import { TimedOut } from '../../../src/stores/mysql/server.ts';
import { startFront } from '../../support/front.ts';
import { connectTo, createMysqlDatabase, createMysqlOutbox, sharedMysql } from '../../support/mysql/outbox.ts';
import { type PrivateMysql, startMysql } from '../../support/mysql/private-server.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { makeCertificates } from '../database/certificates.ts';
import { changed, createRig, failureOf } from './connection-rig.ts';

let certificates: Awaited<ReturnType<typeof makeCertificates>>;
let server: PrivateMysql;

async function administer(sql) {
  const admin = await connectTo(server.url);
  return admin.rows(sql).finally(() => admin.end());
}

function useCertificate(name) {
  for (const end of ['crt', 'key'])
    writeFileSync(`${server.folder}/server.${end}`, certificates.read(`${name}.${end}`));
  return administer('ALTER INSTANCE RELOAD TLS');
}

beforeAll(async () => {
  certificates = await makeCertificates();
  const { read } = certificates;
  server = await startMysql({
    files: {
      'ca.crt': read('old-ca.crt') + read('new-ca.crt'),
      'server.crt': read('old-server.crt'),
      'server.key': read('old-server.key'),
    },
    settings: { 'ssl-ca': '../ca.crt', 'ssl-cert': '../server.crt', 'ssl-key': '../server.key', 'local-infile': 1 },
  });
});
afterAll(async () => {
  await server?.close();
  certificates?.remove();
});

const privateRig = (spec = {}, options = {}) => createRig(spec, { server: server.url, ...options });
const ref = (key) => ({ name: 'db', key });

/** Resolves to whether a connection with these parts in its URL is encrypted, or to why there is none. */
async function transport(rig, parts, url = rig.url) {
  await rig.writeSecret('db/uri', changed(url, parts));
  return rig.openSession().then(
    async (session) => ((await session.query("SHOW STATUS LIKE 'Ssl_cipher'"))[0].Value ? 'encrypted' : 'plain'),
    (error) => error.message,
  );
}

/** Until the test ends. */
async function setGlobals(settings) {
  const assign = (value) => Object.keys(settings).map((name) => `GLOBAL ${name} = ${value(name)}`);
  const admin = await connectTo(server.url);
  onTestFinished(() => admin.query(`SET ${assign(() => 'DEFAULT')}`).finally(() => admin.end()));
  await admin.query(`SET ${assign((name) => settings[name])}`);
  return admin;
}

test('the URL says how much is checked, and the default is encrypted', async () => {
  const rig = await privateRig();
  const [ca, stranger] = ['old', 'new'].map((age) => `ssl-ca=${certificates.path}/${age}-ca.crt`);
  for (const [hostname, search, expected] of [
    ['127.0.0.1', '', 'encrypted'],
    ['127.0.0.1', 'useSSL=false&allowPublicKeyRetrieval=true', 'plain'],
    ['127.0.0.1', `socket=${server.folder}/socket`, 'plain'],
    ['127.0.0.1', `ssl-mode=VERIFY_CA&${ca}`, 'encrypted'],
    ['127.0.0.1', 'ssl-mode=VERIFY_CA', 'needs a CA'],
    ['127.0.0.1', stranger, 'not signed by a trusted CA'],
    ['127.0.0.1', `ssl-mode=VERIFY_IDENTITY&${ca}`, 'does not match'],
    ['localhost', `ssl-mode=VERIFY_IDENTITY&${ca}`, 'encrypted'],
    ['localhost', 'tls=true', 'not signed by a trusted CA'],
  ]) {
    expect(await transport(rig, { hostname, search }), search).toContain(expected);
  }
});

test('database.tls checks the name, presents a certificate, and follows a rotation', async () => {
  const tls = { caSecretRef: ref('ca'), certSecretRef: ref('crt'), keySecretRef: ref('key') };
  const rig = await privateRig({ database: { tls } });
  async function store(ca, client) {
    await rig.writeSecret('db/ca', certificates.read(`${ca}-ca.crt`));
    for (const end of ['crt', 'key']) await rig.writeSecret(`db/${end}`, certificates.read(`${client}.${end}`));
  }
  const user = await rig.createUser('SELECT ON t');
  await rig.query(`ALTER USER ${user.name} REQUIRE SUBJECT '/CN=by_certificate'`);
  const attempt = (parts) => transport(rig, { hostname: 'localhost', ...parts }, user.url);
  await store('old', 'old-client');
  expect(await attempt()).toBe('encrypted');
  expect(await attempt({ hostname: '127.0.0.1', search: 'ssl-mode=PREFERRED' })).toContain('does not match');
  expect(await attempt({ search: 'useSSL=false' })).toContain('remove one of them');
  await store('old', 'old-server');
  expect(await attempt()).toContain('requires TLS or a certificate');

  await store('old', 'old-client');
  await useCertificate('new-server');
  onTestFinished(() => useCertificate('old-server'));
  expect(await attempt()).toContain('not signed by a trusted CA');
  await store('new', 'new-client');
  expect(await attempt()).toBe('encrypted');
});

test('a server without TLS is used only where the URL allows that, and gets no password unprotected', async () => {
  const rig = await privateRig();
  const { url } = await rig.createUser('SELECT ON t');
  const admin = await connectTo(server.url);
  const setFiles = (cert, key) =>
    admin.query(
      `SET GLOBAL ssl_cert = '${cert}', GLOBAL ssl_key = '${key}'; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR`,
    );
  onTestFinished(() => setFiles('../server.crt', '../server.key').finally(() => admin.end()));
  await setFiles('absent', 'absent');
  for (const [search, expected] of [
    ['ssl-mode=REQUIRED', 'does not offer TLS'],
    ['', 'server-public-key-path'],
    [`server-public-key-path=${server.folder}/data/public_key.pem`, 'plain'],
  ]) {
    expect(await transport(rig, { search }, url), search).toContain(expected);
  }
});

test('no local file is sent', async () => {
  const rig = await privateRig();
  await rig.writeSecret('db/rows', '3\t0\n');
  const load = (await rig.openSession()).query(`LOAD DATA LOCAL INFILE '${rig.directory}/db/rows' INTO TABLE t`);
  await expect(load).rejects.toThrow('3948');
});

test("none of the server's defaults reaches a statement", async () => {
  const rig = await privateRig();
  await rig.writeSecret('db/uri', (await rig.createUser('ALL ON t')).url);
  const admin = await setGlobals({
    init_connect: "'SET NAMES latin1, autocommit = 0'",
    transaction_isolation: "'SERIALIZABLE'",
    sql_mode: "'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT'",
    time_zone: "'+09:00'",
    completion_type: "'RELEASE'",
    ...{ sql_safe_updates: 1, sql_select_limit: 1, max_join_size: 1, max_execution_time: 1, wait_timeout: 1 },
    ...{ group_concat_max_len: 4, max_sort_length: 4 },
  });
  const [pool, session] = [rig.createPool(), await rig.openSession()];
  for (const client of [pool, session]) {
    await client.transaction((transaction = client) => transaction.change('UPDATE t SET n = n + 1'));
    await client.change('UPDATE t SET n = n + 1');
    const rows = await client.query(`
      SELECT @@transaction_isolation AS isolation, NOW() = UTC_TIMESTAMP() AS utc, CHAR_LENGTH("😀") AS one, SLEEP(0.02) AS cut,
        (SELECT GROUP_CONCAT(id, 'long' ORDER BY id) FROM t) AS list, @@wait_timeout > 3600 AS patient FROM t`);
    const row = { isolation: 'READ-COMMITTED', utc: 1, one: 1, cut: 0, list: '1long,2long', patient: 1 };
    expect(rows).toEqual([row, row]);
  }
  expect(await admin.rows(`SELECT n FROM ${rig.name}.t`)).toEqual([{ n: 4 }, { n: 4 }]);
  expect(pool.losses).toBe(0);
});

test.each(['read_only', 'super_read_only'])('under %s nothing is written, even with SUPER', async (setting) => {
  const rig = await privateRig();
  const [pool, busy] = [rig.createPool(), rig.createPool()];
  const write = 'UPDATE t SET n = n + 1';
  await pool.change(write);
  onTestFinished(() => administer('SET GLOBAL read_only = 0'));
  const demoted = busy.transaction(async (transaction) => {
    await transaction.change(write);
    await administer(`SET GLOBAL ${setting} = 1`);
  });
  await expect(demoted).rejects.toThrow('read-only');
  await expect(pool.change(write)).rejects.toThrow('read-only');
  await expect(pool.change(write)).rejects.toThrow('read-only');
  const session = await rig.openSession();
  await expect(session.change(write)).rejects.toThrow('point the URL at the primary');
  expect(await session.query('SELECT n FROM t')).toEqual([{ n: 1 }, { n: 1 }]);
  await administer('SET GLOBAL read_only = 0');
  expect([await pool.change(write), rig.moves]).toEqual([2, []]);
});

test('a server that is silent is given up, and is the same one after a restart', async () => {
  const rig = await privateRig();
  const pool = rig.createPool();
  await pool.query('DO 0');
  process.kill(server.pid(), 'SIGSTOP');
  const silence = await failureOf(pool.within(100).query('DO 0'));
  await server.crash();
  const absence = await failureOf(pool.query('DO 0'));
  await server.start();
  expect(silence).toBeInstanceOf(TimedOut);
  expect(absence).toBeInstanceOf(NotAccepting);
  expect([await pool.change('UPDATE t SET n = 1'), pool.losses, rig.moves]).toEqual([2, 1, []]);
});

/** A database of this name on the shared server, behind the same login. */
async function namesake({ name }) {
  const shared = await createMysqlDatabase();
  const user = await shared.createUser(`ALL ON ${name}.*`);
  const login = `${user.name} IDENTIFIED BY '${new URL(user.url).password}'`;
  await administer(`CREATE USER ${login}; GRANT ALL ON ${name}.* TO ${user.name}`);
  await shared.query(`CREATE DATABASE ${name}`);
  onTestFinished(() => shared.query(`DROP DATABASE ${name}`));
  const front = await startFront(server.port);
  const failOver = () => Object.assign(front, { target: Number(new URL(sharedMysql()).port) });
  const url = changed(user.url, { pathname: name, port: front.port });
  return { url, direct: changed(shared.url, { pathname: name }), failOver };
}

test('a pool that has lost its server opens no connection to another behind the same address', async () => {
  const rig = await privateRig();
  const other = await namesake(rig);
  await rig.writeSecret('db/uri', other.url);
  const pool = rig.createPool();
  await pool.query('DO 0');
  await other.failOver().hangUp();
  await expect(pool.query('DO 0')).rejects.toThrow('another server');
  expect(rig.moves).toHaveLength(1);
});

test('a server that does not hold the open connections is another, whatever its names', async () => {
  const rig = await privateRig();
  const pool = rig.createPool();
  // Without its mark, the connection looks as it would from a copy of the server.
  await pool.query('DO RELEASE_ALL_LOCKS()');
  await Promise.all([pool.query('DO 0'), pool.query('DO 0')]);
  expect(rig.moves).toEqual(['the database URL has come to lead to another server']);
});

test('a running relay says that its primary is demoted, and follows the address to the next', async () => {
  const hook = await startWebhook();
  const spec = { sinks: [hook.sink()], delivery: { publishTimeout: '3s', inFlightTimeout: '6s' } };
  const outbox = await createMysqlOutbox(spec, { server: server.url });
  const other = await namesake(outbox);
  await (await (await outbox.driver({ databaseUrl: other.direct })).createMigrator()).migrate();
  await outbox.writeSecret('db/uri', other.url);
  const relay = await outbox.start();
  const first = await outbox.insert();
  await outbox.drained();

  await setGlobals({ read_only: 1 });
  await until('it says so', async () => JSON.stringify((await relay.status()).problems).includes('read-only'));
  const next = await connectTo(other.direct);
  onTestFinished(() => next.end());
  const second = await outbox.insert({}, next);
  other.failOver();
  await until('the next event arrives', () => hook.ids().length === 2);
  expect(hook.ids()).toEqual([first, second]);
  expect(await relay.stop()).toBe(0);
  expect(relay.output()).toContain('moving to another database');
  expect(relay.output()).not.toContain('secret-of');
});
