import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { readDatabaseUrl } from '../../src/stores/postgres/connection/url.ts';

afterEach(() => vi.unstubAllEnvs());

async function read(text: string) {
  const { parameters, hosts, ...rest } = await readDatabaseUrl(text, 'DATABASE_URL');
  return {
    ...parameters,
    ...rest,
    at: hosts.map(({ socket, address, port }) => socket ?? `${address} ${port}`).join(),
  };
}

test.each([
  [
    'postgresql://app:pw@db.example:6432/orders',
    { at: 'db.example 6432', user: 'app', password: 'pw', dbname: 'orders' },
  ],
  ['postgres://app@[::1]:5433/orders?sslmode=verify-full', { at: '::1 5433', sslmode: 'verify-full' }],
  ['postgres://app:p@ss@db/orders', { at: 'db 5432', password: 'p@ss' }],
  ['postgres://app:12?a#b@db/orders', { at: 'db 5432', password: '12?a#b' }],
  ['postgres://app@/orders?host=/run/postgresql', { at: '/run/postgresql/.s.PGSQL.5432', user: 'app' }],
  ['postgres://%2Frun%2Fpostgresql:1/orders', { at: '/run/postgresql/.s.PGSQL.1' }],
  ['postgres://db/my%20orders%2Feu', { dbname: 'my orders/eu' }],
  ['postgres://db?user=me@corp&sslrootcert=/ca', { at: 'db 5432', user: 'me@corp' }],
  ['postgres://db/orders?user=me@corp&password=a+b&connect_timeout=3', { password: 'a+b', connectTimeoutMs: 3000 }],
  ['postgres://db/orders?gssencmode=disable&channel_binding=require', { channel_binding: 'require' }],
  ['postgres://app:a b%2F@db/orders', { password: 'a b/' }],
  ['postgres://u:p@h1,h2:7/db?target_session_attrs=read-write', { at: 'h1 5432,h2 7' }],
  ["host = a,b port=7\ndbname='it\\'s' password=x;y=z", { at: 'a 7,b 7', dbname: "it's", password: 'x;y=z' }],
  // Other drivers.
  ['jdbc:postgresql://db/orders?user=app&password=a+b&ssl=true', { password: 'a b', sslmode: 'verify-full' }],
  ['jdbc:postgresql://db/o?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory', { sslmode: 'require' }],
  [
    'jdbc:postgresql://a,b/o?targetServerType=primary&loadBalanceHosts=true',
    { target_session_attrs: 'primary', load_balance_hosts: 'random' },
  ],
  ['postgresql+asyncpg://app@/orders?host=a:1&host=b:2&ssl=verify-full', { at: 'a 1,b 2', sslmode: 'verify-full' }],
  ['postgresql+psycopg://app@/orders?host=a&host=b', { at: 'a 5432,b 5432' }],
  [
    'Host=a:1,b;Database=orders;User ID=app;Password="x;""y";SSL Mode=VerifyCA;Pooling=true;',
    { at: 'a 1,b 5432', dbname: 'orders', user: 'app', password: 'x;"y', sslmode: 'verify-ca' },
  ],
  ['pgsql:host=db;port=7;dbname=orders', { at: 'db 7', dbname: 'orders' }],
  ['host=db user=app TimeZone=Asia/Shanghai', { at: 'db 5432' }],
  ['postgres://db/o?schema=Shop&connection_limit=5&pgbouncer=true&socket_timeout=5', { schema: '"Shop"' }],
  ['postgres://db/o?serverVersion=16&charset=utf8&schema_search_path=a,b', { schema: 'a,b' }],
])('reads %j', async (text, expected) => {
  expect(await read(text)).toMatchObject(expected);
});

test.each([
  ...['ssl=true', 'ssl=1', 'ssl', 'ssl=require', 'SSL=True', 'ssl=no-verify', 'sslmode=no-verify'].map((q) => [
    q,
    'require',
  ]),
  ...['tls=true', 'useSSL=true', 'requiressl=1', 'ssl-mode=REQUIRED', 'sslmode=prefer&ssl=true'].map((q) => [
    q,
    'require',
  ]),
  ...['sslMode=verify-full', 'SSLMODE=VERIFY_FULL', 'ssl_mode=VerifyFull', 'sslaccept=strict'].map((q) => [
    q,
    'verify-full',
  ]),
  ...['sslmode=verify-full&ssl=true', 'rejectUnauthorized=true', 'sslmode=verify-full&sslmode='].map((q) => [
    q,
    'verify-full',
  ]),
  ...['ssl=false', 'ssl=0', 'sslmode=require&sslmode=disable'].map((q) => [q, 'disable']),
])('%s is sslmode=%s, whatever the environment says', async (query, sslmode) => {
  vi.stubEnv('PGSSLMODE', 'allow');
  expect(await read(`postgres://db/orders?${query}`)).toMatchObject({ sslmode });
});

const withQuery = (query: string) => `postgres://app:MARKER@db/orders?${query}`;

test.each([
  ['mysql://app:MARKER@db/orders', 'is not a PostgreSQL URL'],
  ['"postgres://app:MARKER@db/orders"', 'without quotes'],
  ['URL=postgres://app:MARKER@db/orders', 'is not a PostgreSQL URL'],
  ['host=db password=a MARKER', 'is not a PostgreSQL URL'],
  ["host=db password='MARKER", 'is not a PostgreSQL URL'],
  ['postgres://app:MARKER@db/orders\nsecond line', 'on one line'],
  ['postgres://app:12/MARKER@db/orders', 'percent-encode'],
  ['postgres://app:a@MARKER/b@db/orders', 'percent-encode'],
  ['postgres://app:a@MARKER?b@db/orders', 'percent-encode'],
  ['postgres://app:MARKER%zz@db/orders', 'percent-encode'],
  ['postgres://app:MARKER%00@db/orders', 'a NUL character in password'],
  ['postgres://app:MARKER@db:port/orders', 'check the port'],
  ['postgres://app:MARKER@db/orders&sslmode=require', 'do not begin with "?"'],
  [withQuery('a=1?sslmode=require'), 'not joined by "&"'],
  [withQuery('a=1;sslmode=require'), 'not joined by "&"'],
  [withQuery('a=1&amp;sslmode=require'), 'sets amp;sslmode'],
  [withQuery('host=a,b,c&port=1,2'), '2 of port and 3 of host'],
  [withQuery('hostaddr=MARKER'), 'not an IP address'],
  [withQuery('sslmode=MARKER'), 'unknown sslmode'],
  [withQuery('ssl=constructor'), 'unknown ssl:'],
  [withQuery('ssl={"rejectUnauthorized":true}'), 'unknown ssl:'],
  [withQuery('ssl=true&sslmode=disable'), 'both on and off, with ssl and sslmode'],
  [withQuery('channel_binding=required'), 'unknown channel_binding'],
  [withQuery('require_auth=md5,!none'), 'unknown require_auth'],
  [withQuery('sslfactory=com.example.Factory'), 'unknown sslfactory'],
  [withQuery('host=/run&requirepeer=postgres'), 'sets requirepeer, which the relay cannot follow'],
  ...[
    ...['gssencmode=require', 'sslcertmode=require', 'replication=database', 'min_protocol_version=3.2'],
    ...['scram_client_key=MARKER', 'oauth_client_secret=MARKER', 'sslidentity=a.p12', 'sslhostnameverifier=x'],
    ...['socketFactory=x', 'cloudSqlInstance=x', 'unix_sock=/x', 'sslmod=require', 'slmode=require', 'schemas=a'],
  ].map((query) => [withQuery(query), `sets ${query.split('=')[0]}, which the relay cannot follow`]),
])('refuses %j without quoting it', async (text, why) => {
  const refusal = await read(text).then(() => 'accepted', String);
  expect(refusal).toContain(why);
  expect(refusal).not.toContain('MARKER');
});

test('a demand of the environment is refused like one of the URL', async () => {
  vi.stubEnv('PGGSSENCMODE', 'require');
  await expect(read('postgres://db/orders')).rejects.toThrow('sets gssencmode through the environment');
});

test('any login comes back as it was, percent-encoded or quoted', async () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  const quoted = (value: string) => `'${value.replace(/['\\]/g, '\\$&')}'`;
  const property = fc.asyncProperty(text, fc.oneof(text, fc.string({ minLength: 1 })), async (user, password) => {
    const url = `postgres://${encodeURIComponent(user)}:${encodeURIComponent(password)}@db/orders`;
    for (const form of [url, `password=${quoted(password)} user=${quoted(user)} host=db`]) {
      expect(await read(form)).toMatchObject({ user, password, at: 'db 5432' });
    }
  });
  await fc.assert(property, { seed: 7 });
});
