import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { connector } from '../../../src/stores/postgres/connect.ts';
import { createDatabase, createOutbox } from '../../support/outbox.ts';
import { freePort } from '../../support/ports.ts';
import { startPostgres } from '../../support/private-servers.ts';
import { runProcess, scratchFolder } from '../../support/process.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { makeCertificates } from './certificates.ts';

const password = "pl4nted: it's\\";
const quoted = `'${password.replace(/['\\]/g, '\\$&')}'`;
/** All that a connection string decides, as the server sees it. */
const whoAndWhere = `SELECT concat_ws(' ', current_setting('port'), inet_server_addr(), current_user, current_database(),
  current_setting('work_mem'), version, client_dn) AS seen FROM pg_stat_ssl WHERE pid = pg_backend_pid()`;

const sockets = scratchFolder({}, { unprivileged: true });
const home = scratchFolder();
let certificates: Awaited<ReturnType<typeof makeCertificates>>;
let primary: Awaited<ReturnType<typeof startPostgres>>;
let standby: typeof primary;
let down: number;

beforeAll(async () => {
  certificates = await makeCertificates();
  const names = ['old-ca.crt', 'old-server.crt', 'old-server.key'];
  primary = await startPostgres({
    files: Object.fromEntries(names.map((name) => [name, certificates.read(name)])),
    settings: {
      fsync: 'off',
      ssl: 'on',
      ssl_ca_file: '../old-ca.crt',
      ssl_cert_file: '../old-server.crt',
      ssl_key_file: '../old-server.key',
    },
    socketFolders: [sockets.path, `@${sockets.path}`],
    hba: [
      'hostssl all by_certificate all cert',
      'host all trusted all trust',
      'host all in_clear all password',
      'host all hashed all md5',
      'host all kerberos all gss',
      'host all,replication all all scram-sha-256',
      'local all all scram-sha-256',
    ],
  });
  const create = (role: string) => `CREATE ROLE ${role} LOGIN PASSWORD $$${password}$$`;
  const roles = ['app', 'by_certificate', 'trusted', 'in_clear', 'kerberos'].map(create);
  const commands = [...roles, 'SET password_encryption = md5', create('hashed'), 'CREATE DATABASE app'];
  await runProcess('psql', ['-X', primary.url, ...commands.flatMap((sql) => ['-c', sql])]);
  standby = await primary.standby();
  await runProcess('psql', ['-X', standby.url, '-c', 'ALTER SYSTEM SET ssl = off']);
  await standby.restart();
  down = await freePort();
});
afterAll(async () => {
  await Promise.all([standby?.close(), primary?.close()]);
  for (const folder of [certificates, sockets, home]) folder?.remove();
});
afterEach(() => vi.unstubAllEnvs());

const connectorFor = (databaseUrl: string) =>
  connector({ database: {}, credentials: {}, databaseUrl, purpose: 'relay' });
const look = (connecting) =>
  connecting.then(
    async (client) => (await client.query(whoAndWhere).finally(() => client.end())).rows[0].seen,
    (error) => `refused: ${error.message}`,
  );
const ours = (text: string) => look(connectorFor(text)());
const login = (user = 'app') => `${user}:${encodeURIComponent(password)}`;
const urlOf = (ports: number[], query = '', user = 'app') =>
  `postgres://${login(user)}@${ports.map((port) => `127.0.0.1:${port}`)}/postgres?${query}`;

/** Each string must lead psql and the relay to the same session, or be refused by both, as the lists say. */
async function expectAsPsql({ work = [], fail = [] }, env = {}) {
  for (const [name, value] of Object.entries({ HOME: home.path, ...env })) vi.stubEnv(name, value);
  for (const text of [...work, ...fail]) {
    const [byPsql, byUs] = await Promise.all([
      runProcess('psql', ['-XwAtc', whoAndWhere, text]).catch((error) => `refused: ${error.message}`),
      ours(text),
    ]);
    expect(byUs).not.toContain('pl4nted');
    if (work.includes(text)) expect([byUs, byPsql.startsWith('refused')], text).toEqual([byPsql.trim(), false]);
    else for (const outcome of [byPsql, byUs]) expect(outcome, text).toMatch(/^refused/);
  }
}

/** A server on loopback, until the test ends. Resolves to its port. */
async function listen(onConnection, host = '127.0.0.1') {
  const server = createServer((socket) => onConnection(socket.on('error', () => {})));
  onTestFinished(() => void server.close());
  await once(server.listen(0, host), 'listening');
  return server.address().port;
}
const passTo = (port: number) => (socket) =>
  socket.pipe(connect(port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);

test('every form of address leads where it leads psql', async () => {
  const { port } = primary;
  const as = `user=app password=${quoted}`;
  await expectAsPsql({
    work: [
      `postgresql://${login()}@localhost:${port}`,
      `postgres://${login()}@[::1]:${await listen(passTo(port), '::1')}/postgres`,
      `postgres:///postgres?host=127.0.0.1&port=${port}&user=app&password=${encodeURIComponent(password)}`,
      `postgres://${login()}@${encodeURIComponent(sockets.path)}:${port}/postgres?sslmode=verify-full`,
      `postgres://trusted:a?b#c@127.0.0.1:${down}/app?port=${port}&dbname=postgres`,
      urlOf([port], 'options=-c%20work_mem%3D7MB&application_name=shop&keepalives=0&tcp_user_timeout=9000'),
      urlOf([port], 'client_encoding=LATIN1&connect_timeout=0&gssencmode=disable&requirepeer=nobody&replication=off'),
      `host=127.0.0.1 port=${port} ${as}`,
      ` host = localhost\n port = '${port}' ${as} options='-c work_mem=9MB' dbname=other dbname=post\\gres `,
      `host=${sockets.path} port=${port} ${as}`,
      `host=@${sockets.path} port=${port} ${as}`,
      `hostaddr=127.0.0.1 port=${port} ${as}`,
      `host=${home.path},127.0.0.1 port=${port} ${as}`,
      `host=one.invalid,two.invalid hostaddr=127.0.0.1,127.0.0.1 port=${down},${port} ${as}`,
    ],
    fail: [
      `host=127.0.0.1 port=${port},${port} ${as}`,
      `host=localhost,localhost hostaddr=127.0.0.1 port=${port} ${as}`,
      `hostaddr=localhost port=${port} ${as}`,
      `host=127.0.0.1 port=${port} ${as} dbname='postgres`,
      `host=127.0.0.1 port=${port} ${as} connect_timeout=soon`,
    ],
  });
});

test('of several hosts, the one that psql takes is taken', async () => {
  const [p, s] = [primary.port, standby.port];
  const silent = await listen(() => {});
  const wanted = ['read-write', 'read-only', 'primary', 'standby', 'prefer-standby'].map(
    (it) => `target_session_attrs=${it}`,
  );
  await expectAsPsql({
    work: [
      ...wanted.flatMap((query) => [urlOf([down, p, s], query), urlOf([s, down, p], query)]),
      urlOf([down, p]),
      urlOf([s, down]),
      urlOf([p, down], 'target_session_attrs=prefer-standby'),
      urlOf([silent, p], 'connect_timeout=2'),
      urlOf([s, down, p], 'load_balance_hosts=random&target_session_attrs=primary'),
    ],
    fail: [
      urlOf([s], wanted[0]),
      urlOf([p, down], wanted[3]),
      urlOf([p], 'target_session_attrs=all'),
      urlOf([p], 'load_balance_hosts=x'),
    ],
  });
  expect(await ours(urlOf([s, down], wanted[0]))).toBe(
    `refused: cannot connect to the database at 127.0.0.1:${s}: it is read-only, and target_session_attrs is read-write; ` +
      `at 127.0.0.1:${down}: connect ECONNREFUSED 127.0.0.1:${down}`,
  );
  // Here psql takes the standby, on which a relay could do nothing.
  expect(await ours(urlOf([s, p]))).toMatch(new RegExp(`^${p} `));
});

test.each(['disable', 'random'])(
  'with load_balance_hosts=%s, connections keep to one host while it is good',
  async (balance) => {
    const gates = Array.from({ length: 3 }, () => ({ open: true, passed: 0, port: 0 }));
    for (const gate of gates) {
      gate.port = await listen((socket) =>
        gate.open && ++gate.passed ? passTo(primary.port)(socket) : socket.destroy(),
      );
    }
    const connectOnce = connectorFor(
      urlOf(
        gates.map(({ port }) => port),
        `load_balance_hosts=${balance}`,
        'trusted',
      ),
    );
    async function theOneInUse() {
      for (const gate of gates) gate.passed = 0;
      await Promise.all(Array.from({ length: 8 }, () => look(connectOnce())));
      expect(gates.map(({ passed }) => passed).sort()).toEqual([0, 0, 8]);
      return gates.find(({ passed }) => passed > 0);
    }
    const first = await theOneInUse();
    first.open = false;
    const second = await theOneInUse();
    first.open = true;
    expect(await theOneInUse()).toBe(second);
  },
);

test('services, password files and variables count as for psql', async () => {
  const { port } = primary;
  const write = (name: string, ...lines: string[]) => {
    writeFileSync(`${home.path}/${name}`, lines.join('\n'), { mode: 0o600 });
    return `${home.path}/${name}`;
  };
  const escaped = password.replace(/[:\\]/g, '\\$&');
  const passfile = write(
    'passwords',
    '# a comment',
    `*:${down}:*:*:wrong`,
    `localhost:${port}:*:app:${escaped}\r`,
    '*:*:*:*:wrong',
  );
  write('.pgpass', `127.0.0.1:*:postgres:in_clear:${escaped}`);
  write(
    '.pg_service.conf',
    '[other]',
    'dbname=other',
    '',
    '[shop]',
    '# ours',
    '  host=localhost',
    `port=${port}`,
    'user=app',
    'user=nobody',
    `passfile=${passfile}`,
    '[broken]',
    'host = localhost',
  );
  write('pg_service.conf', '[system]', 'host=127.0.0.1', `port=${port}`, 'user=in_clear', 'dbname=postgres');
  await expectAsPsql(
    {
      work: [
        'service=shop',
        'postgres:///postgres?service=shop',
        'service=system',
        'service=shop user=trusted dbname=app',
      ],
      fail: ['service=absent', 'service=broken', 'service=shop host=127.0.0.1', 'service=system dbname=app'],
    },
    { PGSYSCONFDIR: home.path, PGHOST: '127.0.0.1', PGPORT: `${down}` },
  );
  await expectAsPsql(
    { work: ['postgres://', 'service=shop', 'dbname=app sslmode=require'], fail: ['user=app require_auth=md5'] },
    {
      PGPORT: `${port}`,
      PGUSER: 'in_clear',
      PGPASSWORD: password,
      PGDATABASE: 'postgres',
      PGSSLMODE: 'disable',
      PGOPTIONS: '-c work_mem=5MB',
    },
  );
});

test('a service file with CR for line ends is read, and white space around a refused password is named', async () => {
  writeFileSync(`${home.path}/cr.conf`, `[shop]\rport=${primary.port}\ruser=trusted\rdbname=app\r`);
  vi.stubEnv('PGSERVICEFILE', `${home.path}/cr.conf`);
  vi.stubEnv('PGPORT', `${down}`);
  expect(await ours('service=shop host=127.0.0.1')).toContain('trusted app');
  expect(await ours(urlOf([primary.port]).replace('@', '%20@'))).toContain('begins or ends with white space');
});

test('require_auth admits the logins that it admits for psql', async () => {
  const methods = { app: 'scram-sha-256', hashed: 'md5', in_clear: 'password', trusted: 'none' };
  const cases = (lists) =>
    Object.entries(methods).flatMap(([user, method]) => {
      const others = Object.values(methods).filter((other) => other !== method);
      return lists(method, others).map((list) => urlOf([primary.port], `require_auth=${list}`, user));
    });
  await expectAsPsql({
    work: cases((method, others) => [method, others.map((other) => `!${other}`)]),
    fail: cases((method, others) => [`!${method}`, others]),
  });
  expect(await ours(urlOf([primary.port], '', 'kerberos'))).toContain('asks for a login by Kerberos');
});

test("libpq's other TLS parameters end as they do for psql", async () => {
  const at = certificates.path;
  const openssl = (line: string) => runProcess('openssl', line.replaceAll('@', `${at}/`).split(' '));
  writeFileSync(`${at}/index`, '');
  writeFileSync(
    `${at}/ca.conf`,
    `[ca]\ndefault_ca=a\n[a]\ndatabase=${at}/index\ndefault_md=sha256\ndefault_crl_days=2\n`,
  );
  const ca = 'ca -config @ca.conf -cert @old-ca.crt -keyfile @old-ca.key';
  await openssl(`${ca} -gencrl -out @empty.list`);
  await openssl(`${ca} -revoke @old-server.crt`);
  await openssl(`${ca} -gencrl -out @revoked.crl`);
  await openssl('rehash @');
  await openssl('pkey -in @old-client.key -aes256 -passout pass:hush -out @encrypted.key');

  const local = (rest: string) => `host=localhost port=${primary.port} user=app password=${quoted} ${rest}`;
  const verified = `sslmode=verify-full sslrootcert=${at}/old-ca.crt`;
  const client = `user=by_certificate dbname=app sslcert=${at}/old-client.crt sslkey=${at}/encrypted.key`;
  await expectAsPsql({
    work: [
      'sslmode=require sslnegotiation=direct channel_binding=require',
      'ssl_max_protocol_version=TLSv1.2',
      'ssl_min_protocol_version=tlsv1.3 sslcompression=0 requiressl=1',
      `${verified} sslsni=0`,
      `${verified} hostaddr=127.0.0.1`,
      `${verified} sslcrl=${at}/empty.list`,
      `${client} sslpassword=hush`,
    ].map(local),
    fail: [
      'sslnegotiation=direct',
      'sslrootcert=system sslmode=disable',
      'ssl_min_protocol_version=TLSv1.3 ssl_max_protocol_version=TLSv1.2',
      `${verified} host=other.invalid hostaddr=127.0.0.1`,
      `${verified} host=other.invalid hostaddr=127.0.0.1 sslsni=0`,
      `${verified} sslcrl=${at}/revoked.crl`,
      `${verified} sslcrldir=${at}`,
      `${client} sslpassword=hush sslcertmode=disable sslmode=require`,
      `${client} sslpassword=wrong sslmode=require`,
    ].map(local),
  });
  expect(await ours(local(`${verified} sslcrldir=${at}`))).toContain('certificate revoked');
  expect(await ours(local(`sslcert=${at}/old-ca.crt`))).toContain('as in Prisma, write sslrootcert');

  await runProcess('install', ['-Dm600', `${at}/old-ca.crt`, `${at}/.postgresql/root.crt`]);
  for (const kind of ['crt', 'key']) {
    await runProcess('install', ['-m600', `${at}/old-client.${kind}`, `${at}/.postgresql/postgresql.${kind}`]);
  }
  await expectAsPsql({ work: [local('sslmode=verify-ca user=by_certificate dbname=app')] }, { HOME: at });

  // Node reads the system's CAs once, so this takes a process of its own.
  const outbox = await createOutbox({}, { server: primary.url });
  const DATABASE_URL = `${outbox.url.replace('127.0.0.1', 'localhost')}?sslrootcert=system`;
  const trusting = (name: string) => outbox.cli(['status'], { env: { DATABASE_URL, SSL_CERT_FILE: `${at}/${name}` } });
  expect(await trusting('old-ca.crt')).toMatchObject({ code: 0 });
  expect((await trusting('new-ca.crt')).stderr).toContain('not signed by a trusted CA');
});

test("no driver's way to ask for TLS connects in plain text", async () => {
  expect(await ours(urlOf([standby.port]))).not.toMatch(/refused|TLS/);
  for (const query of ['ssl=require', 'sslMode=verify-full', 'ssl=1', 'SSL=true', 'sslaccept=strict', 'tls=true']) {
    expect(await ours(urlOf([standby.port], query)), query).toContain('the server does not offer TLS');
  }
});

/** A message of the protocol, from a server. */
function message(type: string, body: string) {
  const head = Buffer.alloc(5, type);
  head.writeInt32BE(4 + Buffer.byteLength(body), 1);
  return Buffer.concat([head, Buffer.from(body)]);
}

test("a proxy's refusal is shown whatever its SQLSTATE, without the password", async () => {
  const refusal = message('E', `SFATAL\0CXX000\0MTenant or user not found: app/${password}\0\0`);
  const port = await listen((socket) => socket.once('data', () => socket.end(refusal)));
  expect(await ours(urlOf([port], 'sslmode=disable'))).toBe('refused: Tenant or user not found: app/[password]');
});

test("a TLS endpoint is told the name unless sslsni=0, may have its address as its name, and must be PostgreSQL's", async () => {
  const [cert, key] = ['crt', 'key'].map((kind) => `${home.path}/address.${kind}`);
  await runProcess(
    'openssl',
    `req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -out ${cert} -keyout ${key}`.split(' '),
  );
  async function endpoint(options) {
    const server = createTlsServer({ cert: readFileSync(cert), key: readFileSync(key), ...options }, (socket) =>
      socket
        .on('error', () => {})
        .once('data', () => socket.end(message('E', `SFATAL\0CXX000\0Mnamed ${socket.servername}\0\0`))),
    );
    const port = await listen((socket) => server.emit('connection', socket));
    return (rest: string) =>
      ours(`port=${port} hostaddr=127.0.0.1 user=app sslnegotiation=direct sslmode=require ${rest}`);
  }
  const postgres = await endpoint({ ALPNProtocols: ['postgresql'] });
  expect(await postgres('host=db.invalid')).toBe('refused: named db.invalid');
  expect(await postgres('host=db.invalid sslsni=0')).toBe('refused: named false');
  expect(await postgres(`host=127.0.0.1 sslmode=verify-full sslrootcert=${cert}`)).toBe('refused: named false');
  expect(await postgres(`host=127.0.0.2 sslmode=verify-full sslrootcert=${cert}`)).toContain('does not match');
  expect(await (await endpoint({}))('')).toContain('sslnegotiation=direct needs PostgreSQL 17');
});

test('a SCRAM login that the server does not finish is no login', async () => {
  const port = await listen(async (socket) => {
    await once(socket, 'data');
    socket.write(message('R', '\0\0\0\x0aSCRAM-SHA-256\0\0'));
    await once(socket, 'data');
    socket.end(Buffer.concat([message('R', '\0\0\0\0'), message('Z', 'I')]));
  });
  const connecting = connectorFor(urlOf([port], 'sslmode=disable&require_auth=scram-sha-256'))();
  await expect(connecting).rejects.toThrow('without proving');
});

test('migrate waits for a database that takes no connections yet, and for no other', async () => {
  const outbox = await createOutbox({}, { server: primary.url, migrate: false });
  const through = (port: number, url = outbox.url) => ({
    env: { DATABASE_URL: `${url.replace(`:${primary.port}/`, `:${port}/`)}?sslmode=disable` },
  });
  const starting = message('E', 'SFATAL\0C57P03\0Mthe database system is starting up\0\0');
  const early = [(socket) => socket.resetAndDestroy(), (socket) => socket.end(), (socket) => socket.end(starting)];
  const port = await listen((socket) => {
    const answer = early.shift();
    return answer ? socket.once('data', () => answer(socket)) : passTo(primary.port)(socket);
  });
  expect(await outbox.cli(['migrate'], through(port))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^waiting up to 30 s: cannot connect.*is at schema version/s),
  });
  expect(await outbox.cli(['migrate', '--wait', '1s'], through(down))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('waiting up to 1 s'),
    stderr: expect.stringContaining('ECONNREFUSED'),
  });
  const wrong = outbox.url.replace('@', 'x@');
  expect(await outbox.cli(['migrate'], through(port, wrong))).toMatchObject({ code: 1, stdout: '' });
});

// Last, since it ends the primary.
test('a running relay follows a failover to the second host', async () => {
  const hook = await startWebhook();
  const db = await createDatabase({ server: primary.url, cleanUp: () => {} });
  const uri = db.url.replace(`:${primary.port}/`, `:${primary.port},127.0.0.1:${standby.port}/`);
  const outbox = await createOutbox({ sinks: [hook.sink()] }, { database: db, secrets: { 'db/uri': uri } });
  await outbox.start();
  await outbox.reaches(await outbox.insert(), 'PUBLISHED');
  const onStandby = (sql: string) =>
    runProcess('psql', ['-XAtc', sql, db.url.replace(`:${primary.port}/`, `:${standby.port}/`)]);
  const published = (count: number) =>
    until(
      `${count} are PUBLISHED on the second host`,
      async () => Number(await onStandby("SELECT count(*) FROM outbox_event WHERE status = 'PUBLISHED'")) === count,
    );
  await published(1);

  await db.pool.end();
  await primary.crash();
  await standby.promote();
  await onStandby("INSERT INTO outbox_event (aggregate_id, event_type, payload) VALUES ('a', 'order.paid', '{}')");
  await published(2);
});
