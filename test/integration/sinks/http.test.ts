import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import {
  confirmed,
  failed,
  identified,
  message,
  openSink,
  ref,
  send,
  trusting,
} from '../../conformance/sink/direct.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { abandonWhilePacketsDrop, apartFromWarmUp, withoutLateCopies } from '../../support/dropped-packets.ts';
import { keepingAlive } from '../../support/keep-alive.ts';
import { createOutbox } from '../../support/outbox.ts';
import { freePort } from '../../support/ports.ts';
import { until } from '../../support/until.ts';

async function serve(answer = (response, _request) => response.end(), tls = undefined) {
  const requests = [];
  const server = (tls ? https : http).createServer({ ...tls, ...keepingAlive }, async (request, response) => {
    const { url, headers, socket } = request;
    const bytes = await buffer(request);
    const seen = { url, headers, socket, bytes, body: bytes.toString() };
    requests.push(seen);
    answer(response, seen);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, origin: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}` };
}

const sinkTo = (origin: string, settings = {}, secrets = {}, timeoutMs = undefined) =>
  openSink({ http: { url: `${origin}/{topic}`, ...settings } }, secrets, timeoutMs);

test('each status has its outcome, and no cause shows the query, the reason phrase or the body', async () => {
  const { origin, requests } = await serve((response, { url }) =>
    response.writeHead(Number.parseInt(url.slice(1), 10), 'hush', { location: '/200' }).end('hush'),
  );
  const sink = await sinkTo(origin, { url: `${origin}/{topic}?key=hush` });
  const expected = {
    CONFIRMED: [200, 201, 202, 204, 299],
    UNAVAILABLE: [301, 302, 304, 307, 308, 401, 403, 404, 405, 407, 408, 421, 425, 429, 502, 503, 504],
    REJECTED_AFTER_BROKER: [400, 409, 410, 413, 415, 422, 431],
    AMBIGUOUS: [500, 501, 507, 599],
  };
  for (const [kind, statuses] of Object.entries(expected)) {
    for (const status of statuses) {
      const outcome = await send(sink, String(status));
      const rest = { AMBIGUOUS: { outage: false }, REJECTED_AFTER_BROKER: { unexplained: true } }[kind];
      expect(outcome).toEqual(kind === 'CONFIRMED' ? confirmed : failed(kind, new RegExp(`HTTP ${status}`), rest));
      expect(JSON.stringify(outcome)).not.toContain('hush');
    }
  }
  expect(requests).toHaveLength(Object.values(expected).flat().length);
});

test('an interim reply decides nothing', async () => {
  const { origin } = await serve((response, { url }) => {
    response.writeEarlyHints({ link: '</style.css>; rel=preload' });
    response.writeHead(Number(url.slice(1))).end();
  });
  const sink = await sinkTo(origin);
  expect(await send(sink, '200')).toEqual(confirmed);
  expect(await send(sink, '500')).toEqual(failed('AMBIGUOUS', /HTTP 500/, { outage: false }));
});

test('a topic is escaped into its own segment and query value', async () => {
  const { origin, requests } = await serve();
  const sink = await sinkTo(origin, { url: `${origin}/in/{topic}/x?t={topic}` });
  expect(await send(sink, '../é ?#@h/%2e&a=$&')).toEqual(confirmed);
  const escaped = '..%2F%C3%A9%20%3F%23%40h%2F%252e%26a%3D%24%26';
  expect(requests.map(({ url }) => url)).toEqual([`/in/${escaped}/x?t=${escaped}`]);
  expect(await sink.checkTopic('..')).toMatch(/segment/);
  expect(await sink.checkTopic('a.b')).toBeUndefined();
});

test('Retry-After holds back its URL and no other, as seconds or as a date', async () => {
  const inTenMinutes = new Date(Date.now() + 600_000).toUTCString();
  const delays = { '/seconds': '600', '/date': inTenMinutes, '/huge': '9'.repeat(400), '/junk': '-5', '/brief': '1' };
  const { origin, requests } = await serve((response, { url }) =>
    (url in delays ? response.writeHead(429, { 'retry-after': delays[url] }) : response).end(),
  );
  const sink = await sinkTo(origin);
  for (const topic of ['seconds', 'seconds', 'date', 'date']) {
    const { retryAfterMs } = await send(sink, topic);
    expect(retryAfterMs).toBeGreaterThan(500_000);
    expect(retryAfterMs).toBeLessThanOrEqual(600_000);
  }
  expect(requests).toHaveLength(2);
  expect((await send(sink, 'huge')).retryAfterMs).toBe(3_600_000);
  expect(await send(sink, 'junk')).toEqual(failed('UNAVAILABLE', /429/));
  await send(sink, 'brief');
  delete delays['/brief'];
  await until('the pause ends', async () => (await send(sink, 'brief')).kind === 'CONFIRMED');
});

test('concurrency is bounded, and a topic that hangs leaves room for the others', async () => {
  const held = [];
  const { origin } = await serve((response, { url }) => (url === '/slow' ? held.push(response) : response.end()));
  const sink = await sinkTo(origin, { concurrency: 8 });
  let wanted = true;
  const slow = Array.from({ length: 30 }, () => sink.publish([message('slow')], () => wanted));
  await until('the slow topic has its share', () => held.length === 6);
  expect(await Promise.all(Array.from({ length: 30 }, () => send(sink, 'quick')))).toEqual(Array(30).fill(confirmed));
  expect(held).toHaveLength(6);

  wanted = false;
  for (const response of held) response.end();
  expect(await Promise.all(slow)).toEqual([...Array(6).fill(confirmed), ...Array(24).fill({ kind: 'NOT_STARTED' })]);
});

test('connections are kept alive', async () => {
  const { origin, requests } = await serve((response) => response.end('ok'));
  const sink = await sinkTo(origin, { concurrency: 1 });
  for (let i = 0; i < 20; i++) await send(sink, 'a');
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
});

test('a reply without end confirms, and is cut off', async () => {
  const { origin, requests } = await serve((response) => response.write(Buffer.alloc(100_000)));
  const sink = await sinkTo(origin, { concurrency: 1 });
  expect([await send(sink, 'a'), await send(sink, 'a')]).toEqual([confirmed, confirmed]);
  await until('the connection is closed', () => requests[0].socket.destroyed);
});

test('a dropped connection is tried once more, and a refusal after that is still AMBIGUOUS', async () => {
  const script = ['drop', 200, 'drop', 400, 'drop', 'drop'];
  const { origin } = await serve((response) => {
    const step = script.shift();
    return step === 'drop' ? response.destroy() : response.writeHead(step).end();
  });
  const sink = await sinkTo(origin);
  const dropped = failed('AMBIGUOUS', /gave no answer/, { outage: true });
  expect([await send(sink, 'a'), await send(sink, 'a'), await send(sink, 'a')]).toEqual([confirmed, dropped, dropped]);
  expect(script).toEqual([]);
});

test('after one timeout, no other event is sent down a connection as old', async () => {
  const dead = new Set();
  const { origin, requests } = await serve((response, { socket }) => dead.has(socket) || response.end());
  const sink = await sinkTo(origin, {}, {}, 3000);
  await Promise.all(Array.from({ length: 5 }, () => send(sink, 'a')));
  for (const { socket } of requests) dead.add(socket);
  expect(await send(sink, 'a')).toEqual(failed('AMBIGUOUS', /did not answer/, { outage: true }));
  expect(await Promise.all([send(sink, 'a'), send(sink, 'a')])).toEqual([confirmed, confirmed]);
});

test('a probe opens a connection and sends no request', async () => {
  const { origin, requests } = await serve();
  await (await sinkTo(origin)).probe();
  expect(requests).toEqual([]);
  const absent = await sinkTo(`http://127.0.0.1:${await freePort()}`);
  await expect(absent.probe()).rejects.toThrow(/ECONNREFUSED/);
  expect(await send(absent, 'a')).toEqual(failed('UNAVAILABLE', /ECONNREFUSED/));
});

test('requests are signed by the Standard Webhooks scheme, with each key of a rotation', async () => {
  const { origin, requests } = await serve();
  const [old, next] = [randomBytes(32), randomBytes(24)];
  const secret = (key: Buffer) => `whsec_${key.toString('base64')}`;
  const signedBy = (key: Buffer) => {
    const { headers, bytes } = requests.at(-1);
    const content = `${headers['webhook-id']}.${headers['webhook-timestamp']}.`;
    const signature = `v1,${createHmac('sha256', key).update(content).update(bytes).digest('base64')}`;
    return headers['webhook-signature'].split(' ').includes(signature);
  };
  const sink = await sinkTo(origin, { signingSecretRef: ref('sign') }, { sign: secret(old) });
  const before = Math.floor(Date.now() / 1000);
  await send(sink, 'a', { eventId: 'order.1', shownId: 'used before', value: '"é"' });
  expect([signedBy(old), signedBy(next)]).toEqual([true, false]);
  expect(requests[0].headers['webhook-id']).toBe('order%2E1');
  expect(Number(requests[0].headers['webhook-timestamp'])).toSatisfy((at) => at >= before && at <= Date.now() / 1000);
  const bytes = Buffer.from([0xff, 0, 0xc3]);
  await send(sink, 'a', { value: bytes });
  expect([signedBy(old), requests.at(-1).bytes]).toEqual([true, bytes]);

  sink.rotate('sign', `${secret(next)}\n${secret(old)}`);
  await until('the new key signs', async () => (await send(sink, 'a')) && signedBy(next));
  expect(signedBy(old)).toBe(true);
});

test("a relay whose clock is an hour wrong signs, and reads Retry-After, by the database's", async () => {
  const { origin, requests } = await serve((response) =>
    response.writeHead(429, { 'retry-after': new Date(Date.now() + 600_000).toUTCString() }).end(),
  );
  const outbox = await createOutbox(
    { sinks: [{ name: 'hook', http: { url: origin, signingSecretRef: ref('sign') } }] },
    { secrets: { 'secret/sign': randomBytes(32).toString('base64') } },
  );
  const preload = `--import=${new URL('../../chaos/rig/wrong-clock.js', import.meta.url)}`;
  await outbox.start({ env: { NODE_OPTIONS: preload, CLOCK_OFFSET_MS: '3600000' } });
  const { next_attempt_at } = await outbox.reaches(await outbox.insert(), 'FAILED');
  expect(Math.abs(requests[0].headers['webhook-timestamp'] * 1000 - Date.now())).toBeLessThan(300_000);
  expect(next_attempt_at - Date.now()).toBeGreaterThan(300_000);
});

test("a Secret that cannot be used is the sink's fault, and is not shown", async () => {
  const { origin, requests } = await serve();
  const header = { headers: [{ name: 'X-Key', valueSecretRef: ref('value') }], allowPlaintext: true };
  for (const [settings, secrets, cause] of [
    [header, { value: 'hush\nhush' }, /header "X-Key" holds a control character/],
    [header, {}, /Secret "secret" is missing/],
    [{ signingSecretRef: ref('value') }, { value: 'hush' }, /must be "whsec_"/],
  ]) {
    const sink = await sinkTo(origin, settings, secrets);
    const outcome = await send(sink, 'a');
    expect(outcome).toEqual(failed('UNAVAILABLE', cause));
    expect(outcome.cause).not.toContain('hush');
    await expect(sink.probe()).rejects.toThrow(cause);
  }
  expect(requests).toEqual([]);
});

test("the sink's own headers are sent, and closed to rows", async () => {
  const { origin, requests } = await serve();
  const sink = await sinkTo(origin, { headers: [{ name: 'X-Tenant', value: 'shop' }] });
  await send(sink, 'a');
  expect(requests[0].headers['x-tenant']).toBe('shop');
  expect(['x-tenant', 'traceparent'].map(sink.reservesHeader)).toEqual([true, false]);
});

test('TLS checks the server, presents a client certificate, and picks up a rotated CA', async () => {
  const { ca, stranger, broker, client } = await makeCertificates();
  const { origin, requests } = await serve(undefined, {
    ...broker,
    ca: ca.cert,
    requestCert: true,
    rejectUnauthorized: true,
  });
  await expect((await sinkTo(origin)).probe()).rejects.toThrow(/certificate/);
  const anonymous = await sinkTo(origin, { tls: trusting }, { ca: ca.cert });
  expect(await send(anonymous, 'a')).toEqual(failed('UNAVAILABLE', /certificate required/));

  const sink = await sinkTo(origin, { tls: identified }, { ...client, ca: stranger.cert });
  expect(await send(sink, 'a')).toEqual(failed('UNAVAILABLE', /certificate/));
  sink.rotate('ca', ca.cert);
  expect(await send(sink, 'a')).toEqual(confirmed);
  expect(requests.map(({ socket }) => socket.getPeerCertificate().subject.CN)).toEqual(['client']);
});

test('a request that was abandoned under TLS never arrives', async () => {
  const { ca, broker } = await makeCertificates();
  const { origin, requests } = await serve(undefined, broker);
  const sink = { http: { url: origin, tls: trusting } };
  await abandonWhilePacketsDrop({ sink, port: Number(new URL(origin).port), topic: 'a', secrets: { ca: ca.cert } });
  expect(apartFromWarmUp(requests.map(({ body }) => body))).toEqual(withoutLateCopies);
});

test("a probe's connection and an idle one are closed without a reset", async () => {
  const endings = [];
  const server = createServer((socket) => {
    socket.on('data', () => socket.write('HTTP/1.1 204 No Content\r\nKeep-Alive: timeout=3\r\n\r\n'));
    socket.on('end', () => endings.push('closed')).on('error', ({ code }) => endings.push(code));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const sink = await sinkTo(`http://127.0.0.1:${server.address().port}`);
  await sink.probe();
  expect(await send(sink, 'a')).toEqual(confirmed);
  await until('both connections have ended', () => endings.length === 2);
  expect(endings).toEqual(['closed', 'closed']);
});
