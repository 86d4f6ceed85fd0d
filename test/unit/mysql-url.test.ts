import { expect, test } from 'vitest';
import { ConfigError } from '../../src/spec/errors.ts';
import { readDatabaseUrl, resolveUrl } from '../../src/stores/mysql/connection/url.ts';

const read = (text) => readDatabaseUrl(text, 'the URL');
const base = 'mysql://app:pl4nted@db/shop';

test.each([
  ['mysql://app:p%40ss%2F%25+w@db/shop', { user: 'app', password: 'p@ss/%+w', host: 'db', port: '3306' }],
  ['\uFEFFMariaDB://app:p#w@@db:3307/my%20shop \r\n', { password: 'p#w@', address: 'db:3307', database: 'my shop' }],
  ['mysql+pymysql://app@[::1]:3307/shop', { host: '::1', address: '[::1]:3307' }],
  ['mysql2://app@db/shop?encoding=utf8&pool=5&serverTimezone=UTC&parseTime=true', { database: 'shop' }],
  ['jdbc:mysql://db/shop?user=app&password=a+b', { user: 'app', password: 'a b' }],
  ['r2dbc:pool:mariadb://app@db/shop', { host: 'db' }],
  ['mysql://app@localhost/shop?socket=(/run/my.sock)', { socket: '/run/my.sock' }],
  ['mysql://app@/shop?unix_socket=/run/my.sock', { socket: '/run/my.sock' }],
  ['mysql://app@%2Frun%2Fmy.sock/shop', { socket: '/run/my.sock' }],
  ['mysql://app:a(b@db/shop', { password: 'a(b' }],
])('%j is read', (text, parts) => {
  expect(read(text)).toMatchObject(parts);
});

test.each([
  ['', undefined],
  ['ssl-mode=REQUIRED', 'REQUIRED'],
  ['sslMode=verify_identity', 'VERIFY_IDENTITY'],
  ['sslmode=verify-full', 'VERIFY_IDENTITY'],
  ['ssl_mode=VERIFY_CA', 'VERIFY_CA'],
  ['useSSL=false', 'DISABLED'],
  ['useSSL=true&requireSSL=true&verifyServerCertificate=true', 'VERIFY_CA'],
  ['useSSL=false&verifyServerCertificate=false', 'DISABLED'],
  ['tls=true', 'VERIFY_IDENTITY'],
  ['tls=skip-verify', 'REQUIRED'],
  ['tls=preferred', 'PREFERRED'],
  ['ssl', 'REQUIRED'],
  ['ssl={"rejectUnauthorized":true}', 'VERIFY_IDENTITY'],
  ['ssl={"rejectUnauthorized":false}', 'REQUIRED'],
  ['sslaccept=strict', 'VERIFY_IDENTITY'],
  ['ssl_verify_identity=true', 'VERIFY_IDENTITY'],
])('?%s means ssl-mode %s', (query, mode) => {
  expect(read(`${base}?${query}`)['ssl-mode']).toBe(mode);
});

test("useSsl means to MariaDB's JDBC driver that the name is checked", () => {
  expect(read('jdbc:mariadb://db/shop?useSsl=true')['ssl-mode']).toBe('VERIFY_IDENTITY');
});

test.each([
  [`${base}?trustCertificateKeyStoreUrl=file:x`, 'sets trustCertificateKeyStoreUrl'],
  [`${base}?tls-version=TLSv1.3`, 'sets tls-version'],
  [`${base}?currentSchema=other`, 'sets currentSchema'],
  [`${base}?read_default_file=/etc/my.cnf`, 'sets read_default_file'],
  [`${base}?mode=REQUIRED`, 'sets mode'],
  [`${base}?tls=custom`, 'unknown tls'],
  [`${base}?ssl=Amazon RDS`, 'unknown ssl'],
  [`${base}?useSSL=false&sslMode=REQUIRED`, 'both on and off'],
  [`${base}?charset=utf8?ssl=true`, 'joined by "&"'],
  ['mysql://app:pl4nted@one,two/shop', 'several hosts'],
  ['mysql://app:pl4nted@db:99999/shop', 'port'],
  ['mysql://app:pl4nted/x@db/shop', 'percent-encode'],
  ['mysql://app:pl4nted%@db/shop', 'percent-encode'],
  ['mysql://app:pl4nted@tcp(db:3306)/shop', 'write mysql://'],
  ['jdbc:mysql:replication://one,two/shop?password=pl4nted', 'with one host'],
  ['mysql+srv://app:pl4nted@db/shop', 'with one host'],
  [`"${base}"`, 'without quotes'],
  [`${base}\n${base}`, 'on one line'],
])('%j is refused, without its password', (text, why) => {
  expect(() => read(text)).toThrow(ConfigError);
  expect(() => read(text)).toThrow(why);
  expect(() => read(text)).not.toThrow('pl4nted');
});

/** Each Secret's name is its value. */
function resolve(references, { purpose = 'relay', schema = 'public', databaseUrl = undefined } = {}) {
  const refs = Object.entries(references).map(([field, name]) => [`${field}SecretRef`, { name, key: 'k' }]);
  const database = { schema, ...Object.fromEntries(refs) };
  return resolveUrl({ database, credentials: { secret: async ({ name }) => name }, databaseUrl, purpose });
}

test('the login references belong to the main URL, and another keeps a login of its own', async () => {
  const refs = { url: base, migrationUrl: 'mysql://root:own@direct/shop', user: 'relay', password: 'rotated' };
  expect(await resolve(refs)).toMatchObject({ host: 'db', user: 'relay', password: 'rotated' });
  expect(await resolve(refs, { purpose: 'migration' })).toMatchObject({ host: 'direct', password: 'own' });
  expect(await resolve(refs, { databaseUrl: 'mysql://other/shop' })).toMatchObject({ host: 'other', user: 'relay' });
});

test('a URL needs a user, and a database unless the resource names one', async () => {
  await expect(resolve({ url: 'mysql://db/shop' })).rejects.toThrow('names no user');
  await expect(resolve({ url: 'mysql://app@db/' })).rejects.toThrow('names no database');
  expect(await resolve({ url: 'mysql://app@db' }, { schema: 'shop' })).toMatchObject({ host: 'db' });
});

test('a migration URL cannot put the table where the relay does not look', async () => {
  const refs = { url: base, migrationUrl: 'mysql://root:x@db/mysql' };
  await expect(resolve(refs, { purpose: 'migration' })).rejects.toThrow('"mysql", and urlSecretRef "shop"');
  expect(await resolve(refs, { purpose: 'migration', schema: 'shop' })).toMatchObject({ user: 'root' });
});
