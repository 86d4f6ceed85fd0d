import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { confirmed, failed, identified, openSink, ref, send, trusting } from '../../conformance/sink/direct.ts';
import { startFaultyProxy } from '../../support/brokers/faulty-proxy.ts';
import { exchange, rabbitmqAdmin } from '../../support/brokers/rabbitmq.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { abandonWhilePacketsDrop, apartFromWarmUp, withoutLateCopies } from '../../support/dropped-packets.ts';
import { freePort } from '../../support/ports.ts';
import { type PrivateRabbitmq, startRabbitmq } from '../../support/private-rabbitmq.ts';
import { until } from '../../support/until.ts';

const password = 'p@ss/w:rd#%é';
const users = ['guest', 'client', 'narrow', 'demoted'];
const everything = { configure: '.*', write: '.*', read: '.*' };
const definitions = {
  vhosts: [{ name: '/' }, { name: 'shop/eu' }],
  users: users.map((name) => ({ name, password: name === 'guest' ? 'guest' : password, tags: [] })),
  permissions: [
    { user: 'guest', vhost: '/', ...everything },
    { user: 'client', vhost: '/', ...everything },
    { user: 'demoted', vhost: '/', ...everything },
    { user: 'client', vhost: 'shop/eu', ...everything },
    { user: 'narrow', vhost: '/', configure: '^$', write: '^amq\\.topic$', read: '^$' },
  ],
  topic_permissions: [{ user: 'narrow', vhost: '/', exchange, write: '\\.open', read: '^$' }],
};

let server: PrivateRabbitmq;
let admin: ReturnType<typeof rabbitmqAdmin>;
let certificates: Awaited<ReturnType<typeof makeCertificates>>;
let tlsPort: number;

beforeAll(async () => {
  certificates = await makeCertificates();
  tlsPort = await freePort();
  server = await startRabbitmq({
    plugins: ['rabbitmq_auth_mechanism_ssl'],
    files: { ca: certificates.ca.cert, ...certificates.broker, 'definitions.json': JSON.stringify(definitions) },
    config: (at) =>
      [
        `load_definitions = ${at}/definitions.json`,
        'max_message_size = 10000',
        'frame_max = 8192',
        `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
        `ssl_options.cacertfile = ${at}/ca`,
        `ssl_options.certfile = ${at}/cert`,
        `ssl_options.keyfile = ${at}/key`,
        'ssl_options.verify = verify_peer',
        'ssl_options.fail_if_no_peer_cert = false',
        'ssl_cert_login_from = common_name',
        'auth_mechanisms.1 = PLAIN',
        'auth_mechanisms.2 = EXTERNAL',
      ].join('\n'),
  });
  admin = rabbitmqAdmin(server.url);
});
afterAll(() => server?.close());

const urlOf = (user: string, port = server.port) => `amqp://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}`;
const open = (url = server.url, settings = {}, secrets = {}, timeoutMs = undefined) =>
  openSink(
    { rabbitmq: { urlSecretRef: ref('url'), exchange, allowPlaintext: true, ...settings } },
    { url, ...secrets },
    timeoutMs,
  );
const bodies = async (queue: string) => (await admin.read(queue)).map(({ content }) => String(content));

/** A sink behind a proxy that counts its connections. */
async function watched(user: string) {
  const proxy = await startFaultyProxy(server.port);
  onTestFinished(proxy.refuse);
  return { proxy, sink: await open(urlOf(user, proxy.port)) };
}

test('a message is persistent, and carries any text in its headers', async () => {
  await admin.create('text');
  const own = { 'content-type': 'application/json', 'event-type': 'a', 'x-correlation-id': 'c', 'é b': ' \r\n\0 ' };
  const sink = await open();
  await send(sink, 'text', { shownId: 'e-1', headers: Object.entries(own).flat() });
  const tooLong = '東'.repeat(96);
  expect(await send(sink, 'text', { shownId: tooLong, headers: ['x-correlation-id', tooLong] })).toEqual(confirmed);
  const [first, second] = (await admin.read('text')).map(({ properties }) => properties);
  expect(first).toMatchObject({
    deliveryMode: 2,
    messageId: 'e-1',
    contentType: 'application/json',
    type: 'a',
    correlationId: 'c',
    headers: own,
  });
  expect(second).toMatchObject({ correlationId: undefined, headers: { 'x-correlation-id': tooLong } });
});

test('each return is charged to its own message', async () => {
  await admin.create('routed', { 'x-queue-type': 'quorum' });
  const sink = await open();
  const topics = Array.from({ length: 600 }, (_, i) => (i % 3 === 0 ? 'unrouted' : 'routed'));
  const outcomes = await Promise.all(topics.map((topic) => send(sink, topic)));
  const returned = failed('UNAVAILABLE', /no queue is bound for routing key "unrouted"/);
  expect(outcomes).toEqual(topics.map((topic) => (topic === 'routed' ? confirmed : returned)));
  expect((await admin.manage((channel) => channel.checkQueue('routed'))).messageCount).toBe(400);
});

test('events that share their shown id are each charged with their own return', async () => {
  await admin.create('shared', { 'x-queue-type': 'quorum' });
  const sink = await open();
  // Past its first 256 keys, a connection puts them all on one channel.
  const topics = Array.from({ length: 900 }, (_, i) => (i % 2 === 0 ? `unbound-${i}` : 'shared'));
  const outcomes = await Promise.all(
    topics.map((topic, i) => send(sink, topic, { shownId: 'same', headers: ['aggregate-id', `a-${i}`] })),
  );
  expect(outcomes.map(({ kind }) => kind)).toEqual(topics.map((to) => (to === 'shared' ? 'CONFIRMED' : 'UNAVAILABLE')));
});

test('a full queue is UNAVAILABLE', async () => {
  await admin.create('full', { 'x-max-length': 1, 'x-overflow': 'reject-publish' });
  const sink = await open();
  expect([await send(sink, 'full'), await send(sink, 'full')]).toEqual([confirmed, failed('UNAVAILABLE', /nack/)]);
});

test('oversized bodies and headers cost their neighbours no duplicate and no connection', async () => {
  await admin.create('sizes');
  const { sink, proxy } = await watched('client');
  const cases = Array.from({ length: 300 }, (_, i) => {
    if (i % 10 === 3) return [{ value: 'x'.repeat(10_001) }, failed('REJECTED_AFTER_BROKER', /size 10001/)];
    if (i % 10 === 6) return [{ headers: ['a', 'x'.repeat(8192)] }, failed('REJECTED_BEFORE_SEND', /8192 of an AMQP/)];
    return [{ value: 'x'.repeat(i * 30), headers: ['a', 'x'.repeat(7000)] }, confirmed];
  });
  const outcomes = await Promise.all(cases.map(([fields]) => send(sink, 'sizes', fields)));
  expect(outcomes).toEqual(cases.map(([, outcome]) => outcome));
  expect(await bodies('sizes')).toHaveLength(240);
  expect(proxy.opened()).toBe(1);
});

test('a forbidden routing key is UNAVAILABLE, and costs the others nothing', async () => {
  await admin.create('keys');
  const { sink, proxy } = await watched('narrow');
  await sink.probe();
  expect(await sink.checkTopic('keys.open')).toBeUndefined();
  const topics = Array.from({ length: 100 }, (_, i) => (i % 5 === 0 ? 'keys.shut' : 'keys.open'));
  const outcomes = await Promise.all(topics.map((topic) => send(sink, topic)));
  expect(outcomes).toEqual(topics.map((to) => (to === 'keys.open' ? confirmed : failed('UNAVAILABLE', /403.*shut/))));
  expect(await bodies('keys')).toHaveLength(80);
  expect(proxy.opened()).toBe(1);
});

test('a right that is withdrawn from one busy key costs another key no duplicate', async () => {
  await admin.create('kept', { 'x-queue-type': 'quorum' });
  await admin.create('withdrawn');
  const { sink, proxy } = await watched('demoted');
  let sent = 0;
  async function round() {
    const topics = Array.from({ length: 40 }, (_, i) => (i % 10 === 9 ? 'withdrawn' : 'kept'));
    const outcomes = await Promise.all(topics.map((topic) => send(sink, topic)));
    expect(outcomes.filter((_, i) => topics[i] === 'kept')).toEqual(Array(36).fill(confirmed));
    sent += 36;
    return outcomes.some(({ cause }) => /403.*withdrawn/.test(cause));
  }
  expect(await round()).toBe(false);
  await server.ctl('set_topic_permissions', 'demoted', exchange, '^kept$', '.*');
  // A channel remembers a right until it has been idle for a while.
  await until('the broker refuses the key', async () => (await round()) || setTimeout(2000, false));
  expect(await bodies('kept')).toHaveLength(sent);
  expect(proxy.opened()).toBe(1);
});

/** A sink that has seen so many keys pass that new ones share a channel. */
async function pastTheKeysTriedAlone(queue: string) {
  await admin.create(queue, { 'x-queue-type': 'quorum' });
  const { sink, proxy } = await watched('narrow');
  const warmUp = () => Promise.all(Array.from({ length: 300 }, (_, i) => send(sink, `${queue}.open.${i}`)));
  await warmUp();
  return { sink, proxy, warmUp };
}

test('the neighbours of a refusal on the shared channel are confirmed, and no second one reaches them', async () => {
  const { sink, proxy, warmUp } = await pastTheKeysTriedAlone('shared');
  for (const key of ['first', 'second']) {
    const outcomes = await Promise.all(
      ['open.a', key, `${key}.too`, 'open.b'].map((end) => send(sink, `shared.${end}`)),
    );
    const refused = failed('UNAVAILABLE', new RegExp(`403.*shared.${key}`));
    expect(outcomes).toEqual([confirmed, refused, refused, confirmed]);
    await warmUp();
  }
  expect(proxy.opened()).toBe(2);
});

test('a neighbour that may be stored, and cannot be tried again, is AMBIGUOUS', async () => {
  const { sink } = await pastTheKeysTriedAlone('doubt');
  sink.rotate('url', `amqp://narrow:wrong@127.0.0.1:${server.port}`);
  const outcomes = ['open.a', 'shut', 'open.b'].map((end) => send(sink, `doubt.${end}`));
  const notStored = await Promise.all(outcomes.slice(1));
  expect(notStored.map(({ kind }) => kind)).toEqual(['UNAVAILABLE', 'UNAVAILABLE']);
  await sink.close();
  // Its confirm may just have beaten the refusal.
  expect([confirmed, failed('AMBIGUOUS', /403/, { outage: true })]).toContainEqual(await outcomes[0]);
});

test('a missing exchange is UNAVAILABLE, before and after use', async () => {
  const sink = await open(server.url, { exchange: 'later' });
  const missing = failed('UNAVAILABLE', /no exchange 'later'/);
  expect(await send(sink, 'a')).toEqual(missing);
  expect(await sink.checkTopic('a')).toMatch(/no exchange 'later'/);
  await admin.create('behind');
  await admin.manage(async (channel) => {
    await channel.assertExchange('later', 'fanout');
    await channel.bindQueue('behind', 'later', '');
  });
  expect(await sink.checkTopic('a')).toBeUndefined();
  expect(await send(sink, 'a')).toEqual(confirmed);
  await admin.manage((channel) => channel.deleteExchange('later'));
  // Nothing tells which of the two met the deletion, so the first may have been stored before it.
  const inDoubt = failed('AMBIGUOUS', /no exchange 'later'/, { outage: true });
  expect(await Promise.all([send(sink, 'a'), send(sink, 'a')])).toEqual([inDoubt, missing]);
  expect(await Promise.all([send(sink, 'a'), send(sink, 'a')])).toEqual([missing, missing]);
});

test('the default exchange routes by queue name', async () => {
  await admin.create('named');
  const sink = await open(server.url, { exchange: '' });
  expect(await send(sink, 'named')).toEqual(confirmed);
  expect([await sink.checkTopic('named'), await sink.checkTopic('absent')]).toEqual([
    undefined,
    expect.stringMatching(/no queue 'absent'/),
  ]);
});

test('a connection lost before the confirm is retried within the publish timeout', async () => {
  await admin.create('lost');
  const { sink, proxy } = await watched('client');
  const lost = proxy.loseRepliesTo('marked');
  const outcome = send(sink, 'lost', { value: 'marked' });
  await lost;
  await proxy.mend();
  expect(await outcome).toEqual(confirmed);
  expect(await bodies('lost')).toContain('marked');
});

test('TLS checks the server, and a client certificate can be the login', async () => {
  await admin.create('secure');
  const { ca, stranger, client } = certificates;
  const url = urlOf('client', tlsPort).replace('amqp:', 'amqps:');
  const strict = { allowPlaintext: false, tls: trusting };
  expect(await send(await open(url, strict, { ca: ca.cert }), 'secure')).toEqual(confirmed);
  await expect((await open(url, strict, { ca: stranger.cert })).probe()).rejects.toThrow(/certificate/);
  await expect((await open(url)).probe()).rejects.toThrow(/certificate/);
  const external = await open(`amqps://127.0.0.1:${tlsPort}`, { tls: identified }, { ...client, ca: ca.cert });
  expect(await send(external, 'secure')).toEqual(confirmed);
});

test('a request that was abandoned under TLS never arrives', async () => {
  await admin.create('late');
  const sink = { rabbitmq: { urlSecretRef: ref('url'), exchange, tls: trusting } };
  const secrets = { url: urlOf('client', tlsPort).replace('amqp:', 'amqps:'), ca: certificates.ca.cert };
  await abandonWhilePacketsDrop({ sink, port: tlsPort, topic: 'late', secrets });
  expect(apartFromWarmUp(await bodies('late'))).toEqual(withoutLateCopies);
});

test('a URL that cannot be used is explained, and never shown', async () => {
  await (await open(`${urlOf('client')}/shop%2Feu`)).probe();
  const at = `127.0.0.1:${server.port}`;
  for (const [url, settings, cause] of [
    [`amqp://client:hush@${at}`, {}, /403 \(ACCESS-REFUSED\)/],
    [`${urlOf('client')}/absent`, {}, /virtual host/],
    [`amqp://client:hush@${at}`, { allowPlaintext: false }, /exposes the password/],
    [`amqp://client:hush@${at}`, { tls: {} }, /tls has no effect/],
    [`amqp://client:hush%@${at}`, {}, /%25/],
    [`amqp://client:1/hush@${at}`, {}, /percent-encoded/],
    [`amqp://client:hush@${at}?verify=verify_none`, {}, /has a query/],
    [`amqp://${at}`, {}, /names no user/],
    ['hush', {}, /must read amqps:/],
  ]) {
    const outcome = await send(await open(url, settings), 'a');
    expect(outcome).toEqual(failed('UNAVAILABLE', cause));
    expect(outcome.cause).not.toContain('hush');
  }
});

test('a blocked connection is UNAVAILABLE until the alarm clears', async () => {
  await admin.create('alarm');
  const sink = await open(server.url, {}, {}, 3000);
  await until('the sink is connected', async () => (await send(sink, 'alarm')).kind === 'CONFIRMED');
  await server.ctl('set_vm_memory_high_watermark', 'absolute', '1');
  const blocked = failed('UNAVAILABLE', /has blocked publishing: "low on memory"/);
  const first = await until('a message meets the alarm', async () => {
    const outcome = await send(sink, 'alarm');
    return outcome.kind !== 'CONFIRMED' && outcome;
  });
  expect(first).toEqual(blocked);
  expect(await send(sink, 'alarm', { value: '1' })).toEqual(blocked);
  await expect(sink.probe()).rejects.toThrow(/has blocked publishing/);

  await server.ctl('set_vm_memory_high_watermark', '0.6');
  await until('publishing resumes', async () => (await send(sink, 'alarm')).kind === 'CONFIRMED');
  expect(await bodies('alarm')).not.toContain('1');
});
