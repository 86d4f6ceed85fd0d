import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from 'kafkajs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { abandonWhilePacketsDrop, apartFromWarmUp, withoutLateCopies } from '../../support/dropped-packets.ts';
import { createOutbox } from '../../support/outbox.ts';
import { unhurried } from '../../support/private-kafka.ts';
import { kafkaTool } from '../../support/private-servers.ts';
import { scratchFolder } from '../../support/process.ts';
import { until } from '../../support/until.ts';
import { oauthCases } from './oauth.cases.ts';
import { startProxy } from './proxy.ts';
import { MARKER, passwordOf, startSecuredBroker } from './secured-broker.ts';
import { administer, createTopic, newTopicName, openSink, patiently, send, texts } from './support.ts';

const confirmed = { kind: 'CONFIRMED' };
const ref = (key) => ({ name: 'kafka', key });
const tls = { caSecretRef: ref('ca') };
const mtls = { ...tls, certSecretRef: ref('cert'), keySecretRef: ref('key') };
const sasl = (mechanism, username = 'orders') => ({ mechanism, username, passwordSecretRef: ref('password') });

let kafka: Awaited<ReturnType<typeof startSecuredBroker>>;
/** For the tests that read nothing back. */
let scratch: string;
beforeAll(async () => {
  kafka = await startSecuredBroker();
  scratch = await createTopic(kafka.brokers);
});
afterAll(() => kafka?.close());

describe('OAUTHBEARER', () => oauthCases(() => ({ kafka, scratch })));

/** A sink that reads its Secret from files, as in a pod. */
function connect(listener, spec, overrides = {}) {
  const { path, remove } = scratchFolder();
  onTestFinished(remove);
  mkdirSync(`${path}/kafka`);
  const store = (values) => {
    for (const [key, value] of Object.entries(values)) {
      if (value === null) rmSync(`${path}/kafka/${key}`);
      else writeFileSync(`${path}/kafka/${key}`, value);
    }
  };
  const { ca, client } = kafka.certificates;
  store({ ca: ca.cert, ...client, user: 'orders', password: passwordOf(spec.sasl?.username ?? 'orders') });
  store(overrides);
  const sink = openSink({ brokers: [kafka.address(listener)], ...spec }, { credentials: fileCredentials(path) });
  return { sink, store };
}

async function grant(resourceName, ...operations) {
  const rule = { resourceType: AclResourceTypes.TOPIC, resourcePatternType: ResourcePatternTypes.LITERAL, host: '*' };
  const acl = operations.map((name) => ({
    ...rule,
    resourceName,
    principal: name === 'NOTHING' ? 'User:somebody-else' : 'User:orders',
    operation: AclOperationTypes[name] ?? AclOperationTypes.ALL,
    permissionType: AclPermissionTypes.ALLOW,
  }));
  await administer(kafka.brokers, async (admin) => {
    await admin.createAcls({ acl });
    await until('the broker has the ACL', async () => (await admin.describeAcls(acl.at(-1))).resources.length);
  });
}

test.each([
  ['TLS', 'TLS', { tls }],
  ['a client certificate', 'MTLS', { tls: mtls }],
  ['SASL PLAIN', 'SASL', { tls, sasl: sasl('PLAIN') }],
  ['SCRAM-SHA-256', 'SASL', { tls, sasl: sasl('SCRAM-SHA-256') }],
  ['SCRAM-SHA-512', 'SASL', { tls, sasl: sasl('SCRAM-SHA-512') }],
  [
    'a user name from a Secret',
    'SASL',
    { tls, sasl: { mechanism: 'PLAIN', usernameSecretRef: ref('user'), passwordSecretRef: ref('password') } },
  ],
])('publishes with %s', async (name, listener, spec) => {
  const topic = await createTopic(kafka.brokers);
  const { sink } = connect(listener, spec);
  await sink.probe();
  expect(await send(sink, topic, 'k', name)).toMatchObject(confirmed);
  expect(await texts(kafka.brokers, topic)).toEqual([name]);
});

describe('is UNAVAILABLE, and says why', () => {
  const wrong = () => ({ password: `${MARKER}-wrong` });
  const none = () => ({});
  test.each([
    [
      'another CA',
      'TLS',
      { tls },
      () => ({ ca: kafka.certificates.stranger.cert }),
      /TLS with .* failed: .*certificate/,
    ],
    ['only the public CAs', 'TLS', { tls: {} }, none, /TLS with .* failed: .*certificate/],
    ['a CA that is not PEM', 'TLS', { tls }, () => ({ ca: MARKER }), /holds no certificate/],
    ['a key that is not PEM', 'MTLS', { tls: mtls }, () => ({ key: MARKER }), /holds no private key/],
    ['the wrong key', 'MTLS', { tls: mtls }, () => ({ key: kafka.certificates.ca.key }), /does not belong to the/],
    ['no client certificate', 'MTLS', { tls }, none, /client certificate/],
    ['no TLS', 'TLS', {}, none, /expects TLS: set tls/],
    ['TLS on a plain listener', 'PLAINTEXT', { tls }, none, /has no TLS, remove tls/],
    ['no SASL', 'SASL', { tls }, none, /requires SASL, set sasl/],
    ['SASL on a listener without it', 'TLS', { tls, sasl: sasl('PLAIN') }, none, /does not use SASL/],
    ['another mechanism', 'BRIEF', { sasl: sasl('PLAIN'), allowPlaintext: true }, none, /only: SCRAM-SHA-512/],
    ['no password', 'SASL', { tls, sasl: sasl('PLAIN') }, () => ({ password: null }), /has no key "password"/],
    ...['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'].map((mechanism) => [
      `a wrong ${mechanism} password`,
      'SASL',
      { tls, sasl: sasl(mechanism) },
      wrong,
      new RegExp(`${mechanism} authentication failed for user "orders"`),
    ]),
  ])('with %s', async (_, listener, spec, secrets, cause) => {
    const { sink } = connect(listener, spec, secrets());
    const outcome = await send(sink, scratch, 'k', MARKER);
    expect(outcome).toEqual({ kind: 'UNAVAILABLE', cause: expect.stringMatching(cause) });
    expect(outcome.cause).not.toContain(MARKER);
    await expect(sink.probe()).rejects.toThrow(cause);
  });

  test('with a host name that the certificate lacks', async () => {
    const { sink } = connect('TLS', { tls, brokers: [kafka.address('TLS').replace('127.0.0.1', 'localhost')] });
    const cause = expect.stringContaining('ERR_TLS_CERT_ALTNAME_INVALID');
    expect(await send(sink, scratch, 'k', 'v')).toEqual({ kind: 'UNAVAILABLE', cause });
  });
});

describe('without a restart, picks up', () => {
  test('a new CA and a new client certificate', async () => {
    const { ca, client, stranger } = kafka.certificates;
    const { sink, store } = connect('MTLS', { tls: mtls }, { ca: stranger.cert, ...stranger });
    await expect(sink.probe()).rejects.toThrow(/TLS with .* failed/);
    store({ ca: ca.cert });
    await expect(sink.probe()).rejects.toThrow(/client certificate/);
    store(client);
    expect(await send(sink, scratch, 'k', 'v')).toMatchObject(confirmed);
  });

  test('a new password, once the session ends', async () => {
    const { sink, store } = connect('BRIEF', { sasl: sasl('SCRAM-SHA-512', 'rotating'), allowPlaintext: true });
    expect(await send(sink, scratch, 'k', 'v')).toMatchObject(confirmed);
    await kafkaTool('org.apache.kafka.tools.ConfigCommand', [
      ...['--bootstrap-server', kafka.address(), '--alter', '--entity-type', 'users', '--entity-name', 'rotating'],
      ...['--add-config', 'SCRAM-SHA-512=[password=renewed]'],
    ]);
    const refused = { kind: 'UNAVAILABLE', cause: expect.stringContaining('authentication failed') };
    await expect.poll(() => send(sink, scratch, 'k', 'v'), patiently).toEqual(refused);
    store({ password: 'renewed' });
    expect(await send(sink, scratch, 'k', 'v')).toMatchObject(confirmed);
  });
});

test('outlasts its SASL session, without the broker ending it', async () => {
  const topic = await createTopic(kafka.brokers);
  const proxy = await startProxy(kafka.address('BRIEF'));
  const { sink } = connect('BRIEF', { brokers: [proxy.address], sasl: sasl('SCRAM-SHA-512'), allowPlaintext: true });
  const sent = [];
  while (new Set(proxy.produces().map(({ connection }) => connection)).size < 2) {
    sent.push(`${sent.length}`);
    expect(await send(sink, topic, 'k', sent.at(-1))).toMatchObject(confirmed);
    await setTimeout(10);
  }
  // A request on an expired session would have been dropped and sent again.
  expect(proxy.produces()).toHaveLength(sent.length);
  expect(await texts(kafka.brokers, topic)).toEqual(sent);
});

test('a missing, a forbidden and a deleted topic wait, while another flows', async () => {
  const missing = newTopicName();
  const [healthy, hidden, readOnly, deleted] = await Promise.all([1, 2, 3, 4].map(() => createTopic(kafka.brokers)));
  await grant(hidden, 'NOTHING');
  await grant(readOnly, 'READ');
  const { sink } = connect('SASL', { tls, sasl: sasl('SCRAM-SHA-512') });
  expect(await send(sink, deleted, 'k', 'v')).toMatchObject(confirmed);
  await administer(kafka.brokers, async (admin) => {
    await admin.deleteTopics({ topics: [deleted], ...unhurried });
    await until('the topic is gone', async () => !(await admin.listTopics()).includes(deleted));
  });

  const wave = () => Promise.all([healthy, missing, hidden, readOnly, deleted].map((to) => send(sink, to, 'k', 'v')));
  const unavailable = (cause) => ({ kind: 'UNAVAILABLE', cause: expect.stringMatching(cause) });
  // The first write to the deleted topic went by the cached layout, so it may be in doubt.
  expect((await wave())[4]).toMatchObject({ cause: expect.stringContaining('does not exist') });
  expect(await wave()).toMatchObject([
    confirmed,
    unavailable(`"${missing}" does not exist, and auto-creation is off`),
    unavailable(`TOPIC_AUTHORIZATION_FAILED .* "${hidden}"`),
    unavailable('lacks the Write right'),
    unavailable(`"${deleted}" does not exist`),
  ]);
  expect(await Promise.all([healthy, missing, hidden].map(sink.checkTopic))).toEqual([
    undefined,
    expect.stringContaining('does not exist'),
    expect.stringContaining('not authorized'),
  ]);

  for (const topic of [hidden, readOnly]) await grant(topic, 'WRITE');
  const topics = [missing, deleted].map((topic) => ({ topic }));
  await administer(kafka.brokers, (admin) => admin.createTopics({ topics, waitForLeaders: false, ...unhurried }));
  await expect.poll(wave, patiently).toMatchObject(Array(5).fill(confirmed));
});

test('a relay shows no password or payload, whatever Kafka refuses', async () => {
  const [open, forbidden] = [await createTopic(kafka.brokers), await createTopic(kafka.brokers)];
  await grant(forbidden, 'READ');
  const secured = { brokers: [kafka.address('SASL')], tls, sasl: sasl('PLAIN') };
  const outbox = await createOutbox(
    { sinks: [{ name: 'events', kafka: secured }], routing: { legacy: { topic: '{eventType}' } } },
    { secrets: { 'kafka/ca': kafka.certificates.ca.cert, 'kafka/password': `${MARKER}-wrong` } },
  );
  const relay = await outbox.start({ ready: false, env: { LOG_LEVEL: 'trace', KAFKAJS_LOG_LEVEL: 'debug' } });
  const shown = [];
  async function look() {
    for (const path of ['/status', '/metrics', '/readyz']) shown.push(await (await relay.get(path)).text());
    return shown.join();
  }
  await until('the status names the refusal', async () => (await look()).includes('authentication failed'));
  await outbox.writeSecret('kafka/password', passwordOf('orders'));

  const cases = [
    [open, 1, 'PUBLISHED', null],
    [open, 200_000, 'DEAD', 'MESSAGE_TOO_LARGE'],
    ['not legal', 1, 'DEAD', 'not a legal Kafka topic name'],
    [forbidden, 1, 'FAILED', 'TOPIC_AUTHORIZATION_FAILED'],
    [newTopicName(), 1, 'FAILED', 'does not exist'],
  ];
  for (const [index, [topic, repeats, status, cause]] of cases.entries()) {
    const payload = JSON.stringify(MARKER.repeat(repeats));
    const id = await outbox.insert({ aggregate_id: `${index}`, event_type: topic, payload });
    const { last_error } = await outbox.reaches(id, status);
    expect(last_error).toEqual(cause && expect.stringContaining(cause));
    shown.push(last_error);
    await look();
  }

  expect(await relay.stop()).toBe(0);
  expect(await texts(kafka.brokers, open)).toEqual([expect.stringContaining(MARKER)]);
  expect(relay.output()).toContain('MESSAGE_TOO_LARGE');
  expect(shown.join() + relay.output()).not.toContain(MARKER);
});

test('a request that was abandoned under TLS never arrives', async () => {
  const topic = await createTopic(kafka.brokers, 1, { 'cleanup.policy': 'compact' });
  const address = kafka.address('TLS');
  const sink = { kafka: { brokers: [address], tls } };
  const secrets = { ca: kafka.certificates.ca.cert };
  await abandonWhilePacketsDrop({ sink, port: Number(address.split(':')[1]), topic, secrets, secretName: 'kafka' });
  expect(apartFromWarmUp(await texts(kafka.brokers, topic))).toEqual(withoutLateCopies);
});
