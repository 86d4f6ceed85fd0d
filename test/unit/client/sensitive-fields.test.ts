import { expect, test } from 'vitest';
import { assertNoSensitiveFields } from '../../../src/client/index.ts';
import { canonicalEvent, legacyEvent } from '../../support/client-events.ts';

test.for(['email', 'userEMail', 'Password', 'refresh_token', 'AUTHORIZATION', 'clientSecret', 'rawBody', 'raw_body'])(
  'a field named %s fails, by its path and without its value',
  (name) => {
    const check = () => assertNoSensitiveFields({ payload: { lines: [{ [name]: 'MARKER' }] } });
    expect(check).toThrow(`"payload.lines[].${name}"`);
    expect(check).not.toThrow('MARKER');
  },
);

class Account {
  toJSON() {
    return { token: 't' };
  }
}

test.for([
  ['headers', { ...legacyEvent, headers: { authorization: 'x' } }, 'headers.authorization'],
  ['payloadJson', { payloadJson: '{"\\u0074oken":1}' }, 'payloadJson.token'],
  ['an envelope', { ...canonicalEvent, envelopeBytes: Buffer.from('{"a":{"token":1}}') }, 'envelopeBytes.a.token'],
  ['JSON text', '{"token":1}', '"token"'],
  ['what toJSON gives', { account: new Account() }, 'account.token'],
  ['a field that the test left undefined', { email: undefined }, '"email"'],
])('it looks into %s', ([, event, path]) => {
  expect(() => assertNoSensitiveFields(event)).toThrow(path);
});

test('a path allows one field, and a name allows it anywhere', () => {
  const contact = { email: 'e' };
  const event = { buyer: contact, seller: contact };
  expect(() => assertNoSensitiveFields(event, { allow: ['buyer.email'] })).toThrow(/: "seller.email"\./);
  expect(() => assertNoSensitiveFields(event, { allow: ['email'] })).not.toThrow();
});

test('allowing a field does not allow what is inside it', () => {
  expect(() => assertNoSensitiveFields({ email: { password: 'p' } }, { allow: ['email'] })).toThrow('email.password');
});

test('clean events pass, whatever their values say', () => {
  for (const event of [legacyEvent, canonicalEvent, { payloadJson: null }, { channel: 'email' }]) {
    expect(() => assertNoSensitiveFields(event)).not.toThrow();
  }
});

test('what cannot be checked does not pass', () => {
  expect(() => assertNoSensitiveFields({ envelopeBytes: Buffer.from('<token/>') })).toThrow('is not JSON');
  expect(() => assertNoSensitiveFields(undefined)).toThrow('is undefined');
});

test('a payload of bytes is read as the JSON that it is', () => {
  const bytes = new TextEncoder().encode('{"password":"x"}');
  for (const payload of [bytes, Buffer.from(bytes), bytes.buffer]) {
    expect(() => assertNoSensitiveFields({ payload })).toThrow('"payload.password"');
  }
});

test.for([
  ['payloadBytes', (text) => Buffer.from(text)],
  ['payloadText', (text) => text],
])('%s is read if it is JSON, and otherwise passes only when it is allowed', ([field, encode]) => {
  const check = (text, allow, headers) => () => assertNoSensitiveFields({ [field]: encode(text), headers }, { allow });
  expect(check('{"token":1}', [field])).toThrow(`"${field}.token"`);
  expect(check('<token/>', [])).toThrow(`list "${field}" in allow`);
  expect(check('<token/>', [field])).not.toThrow();
  expect(check('<token/>', [field], { token: 't' })).toThrow('"headers.token"');
});
