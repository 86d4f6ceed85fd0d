import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startTracing } from '../../src/telemetry/tracing.ts';
import { readTopic } from '../support/kcat.ts';
import { createOutbox } from '../support/outbox.ts';
import { until } from '../support/until.ts';
import { startWebhook } from '../support/webhook.ts';

const traceId = '4bf92f3577b34da6a3ce929d0e0e4736';
const parentSpanId = '00f067aa0ba902b7';
const traceparent = `00-${traceId}-${parentSpanId}-01`;

/** An OTLP/HTTP collector on loopback. */
async function startCollector(status = 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}` } };
}

const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]));

/** Makes a relay log a line if it imports any part of OpenTelemetry's SDK. */
async function spyOnImports({ directory }) {
  const file = `${directory}/spy.mjs`;
  await writeFile(
    file,
    `import { registerHooks } from 'node:module';
    registerHooks({ resolve(name, context, next) {
      if (name.startsWith('@opentelemetry/sdk')) console.error('loaded the SDK');
      return next(name, context);
    } });`,
  );
  return { NODE_OPTIONS: `--import=${file}` };
}

test("each try is one span under the row's traceparent, and a stop sends what is buffered", async () => {
  const collector = await startCollector();
  const hook = await startWebhook(({ id }) => (id === 'refused' ? 422 : 200));
  const outbox = await createOutbox({ sinks: [hook.sink()], retry: { baseDelay: '100ms' } });
  const payload = '{"card":"s3cret"}';
  await outbox.insert({ event_id: 'traced', payload, headers: { TraceParent: traceparent, tracestate: 'shop=1' } });
  await outbox.insert({ event_id: 'plain', payload });
  await outbox.insert({ event_id: 'garbled', headers: { traceparent: 'none' } });
  await outbox.insert({ event_id: 'unsampled', headers: { traceparent: traceparent.replace(/1$/, '0') } });
  await outbox.insert({ event_id: 'refused', payload, headers: { traceparent } });
  const relay = await outbox.start({
    env: {
      ...collector.env,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-tenant=shop',
      OTEL_SERVICE_NAME: 'orders-relay',
      OTEL_BSP_SCHEDULE_DELAY: '600000',
    },
  });
  await outbox.reaches('refused', 'DEAD');
  expect(await relay.stop()).toBe(0);

  expect(collector.requests).toMatchObject([{ url: '/v1/traces', headers: { 'x-tenant': 'shop' } }]);
  const body = collector.requests[0].body.toString();
  expect(body).not.toContain('s3cret');
  const [{ resource, scopeSpans }] = JSON.parse(body).resourceSpans;
  expect(plain(resource.attributes)).toMatchObject({
    'service.name': 'orders-relay',
    'outbox.relay': 'default/orders',
  });
  const spans = scopeSpans[0].spans.map((span) => ({ ...span, attributes: plain(span.attributes) }));
  const event = (id: string, outcome: string) => ({ 'messaging.message.id': id, 'outbox.outcome': outcome });
  const [producer, error] = [4, 2];
  expect(spans).toMatchObject([
    {
      name: `publish ${outbox.topic}`,
      kind: producer,
      traceId,
      parentSpanId,
      traceState: 'shop=1',
      attributes: event('traced', 'CONFIRMED'),
    },
    { traceId: expect.not.stringMatching(traceId), attributes: event('plain', 'CONFIRMED') },
    { traceId: expect.not.stringMatching(traceId), attributes: event('garbled', 'CONFIRMED') },
    ...hook.requests
      .filter(({ id }) => id === 'refused')
      .map(() => ({
        parentSpanId,
        attributes: event('refused', 'REJECTED_AFTER_BROKER'),
        status: { code: error, message: expect.stringContaining('422') },
      })),
  ]);
  for (const span of spans) expect(Number(span.startTimeUnixNano) / 1e6).toBeCloseTo(Date.now(), -6);
});

test('the traceparent reaches a Kafka consumer, with the SDK loaded only when it is asked for', async () => {
  const outbox = await createOutbox();
  const spy = await spyOnImports(outbox);
  const publish = async (...ids: string[]) => {
    for (const event_id of ids) await outbox.insert({ event_id, headers: { traceparent } });
  };
  await publish('untraced');
  const untraced = await outbox.start({ env: spy });
  await outbox.drained();
  await untraced.stop();
  expect(untraced.output()).not.toContain('loaded the SDK');

  // The collector refuses, which costs a warning and no event.
  const collector = await startCollector(400);
  await publish('first-of-run', 'second-of-run');
  const traced = await outbox.start({ env: { ...spy, ...collector.env, OTEL_BSP_SCHEDULE_DELAY: '50' } });
  await outbox.drained();
  await until('it warns', () => traced.logs().some(({ msg }) => msg === 'spans could not be exported'));
  expect(await traced.stop()).toBe(0);
  expect(traced.output()).toContain('loaded the SDK');
  expect(collector.requests[0].headers['content-type']).toBe('application/x-protobuf');
  const exported = Buffer.concat(collector.requests.map(({ body }) => body));
  for (const part of [Buffer.from(traceId, 'hex'), 'first-of-run', 'second-of-run'])
    expect(exported.includes(part)).toBe(true);

  expect((await readTopic(outbox.topic)).map(({ headers }) => headers.traceparent)).toEqual(Array(3).fill(traceparent));
});

test.each([
  [{ OTEL_SDK_DISABLED: 'TRUE' }, []],
  [{ OTEL_TRACES_EXPORTER: 'none' }, []],
  [{ OTEL_TRACES_EXPORTER: 'zipkin' }, ['OTEL_TRACES_EXPORTER']],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, ['OTEL_EXPORTER_OTLP_PROTOCOL']],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '127.0.0.1:4318' }, ['OTEL_EXPORTER_OTLP_ENDPOINT']],
])('%j leaves the sink as it is, and warns of %j', async (settings, warnedOf) => {
  const { env } = await startCollector();
  for (const [name, value] of Object.entries({ ...env, ...settings })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const warnings = [];
  const tracing = await startTracing({ metadata: { name: 'orders' } }, { warn: (_, text) => warnings.push(text) });
  const sink = {};
  expect(tracing.traced(sink, { name: 'events' })).toBe(sink);
  expect(warnings).toEqual(warnedOf.map((name) => expect.stringContaining(name)));
});
