import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDatabaseUrl } from '../../src/stores/postgres/url.ts';

const parse = (text: string) => parseDatabaseUrl(text, 'DATABASE_URL');

test.each([
  [
    'postgresql://app:pw@db.example:6432/orders',
    { host: 'db.example', port: 6432, user: 'app', password: 'pw', database: 'orders' },
  ],
  ['postgres://app@[::1]:5433/orders?sslmode=verify-full', { host: '::1', port: 5433, sslMode: 'verify-full' }],
  ['postgres://app:p@ss@db/orders', { host: 'db', password: 'p@ss' }],
  ['postgres://app@/orders?host=/run/postgresql', { host: '/run/postgresql', user: 'app' }],
  ['postgres://%2Frun%2Fpostgresql/orders', { host: '/run/postgresql' }],
  ['postgres://db/my%20orders%2Feu', { database: 'my orders/eu' }],
  [
    'postgres://db/orders?user=me@corp&password=a+b&connect_timeout=3',
    { user: 'me@corp', password: 'a+b', connectTimeoutMs: 3000 },
  ],
  ['postgres://db/orders?gssencmode=disable&channel_binding=require', { channelBinding: 'require' }],
  ['postgres://app:a b%2F@db/orders', { password: 'a b/' }],
])('reads %s', (text, expected) => {
  expect(parse(text)).toMatchObject(expected);
});

test.each([
  ['jdbc:postgresql://db/orders?password=MARKER', 'is not a PostgreSQL URL'],
  ['host=db password=MARKER', 'is not a PostgreSQL URL'],
  ['"postgres://app:MARKER@db/orders"', 'without quotes'],
  ['postgres://app:MARKER@db/orders\nsecond line', 'on one line'],
  ['postgres://app:12/MARKER@db/orders', 'percent-encode'],
  ['postgres://app:12?MARKER@db/orders', 'percent-encode'],
  ['postgres://app:12#MARKER@db/orders', 'percent-encode'],
  ['postgres://app:MARKER%zz@db/orders', 'percent-encode'],
  ['postgres://app:MARKER@db:port/orders', 'check the port'],
  ['postgres://app:MARKER@one:5432,two:5432/orders', 'several hosts'],
  ['postgres://app:MARKER@db/orders?sslmode=verify_full', 'unknown sslmode'],
  ['postgres://app:MARKER@db/orders?channel_binding=required', 'unknown channel_binding'],
  ['postgres://app:MARKER@db/orders?sslcrl=/crl.pem', 'sets sslcrl, which the relay cannot enforce'],
  ['postgres://app:MARKER@db/orders?gssencmode=require', 'sets gssencmode'],
])('refuses %j without quoting it', (text, why) => {
  expect(() => parse(text)).toThrow(why);
  expect(() => parse(text)).not.toThrow('MARKER');
});

test('any percent-encoded login comes back as it was', () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  const property = fc.property(text, text, (user, password) => {
    expect(parse(`postgres://${encodeURIComponent(user)}:${encodeURIComponent(password)}@db/orders`)).toMatchObject({
      user,
      password,
      host: 'db',
    });
  });
  fc.assert(property, { seed: 7 });
});
