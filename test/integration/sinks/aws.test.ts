// What no emulator does: throttling, KMS errors, batches that fail in part, and requests that are lost.
import { describe, expect, onTestFinished, test } from 'vitest';
import { checkSinks } from '../../../src/admin/doctor-sinks.ts';
import { sinkSchema } from '../../../src/spec/sinks.ts';
import { confirmed, failed, message, openSink, send } from '../../conformance/sink/direct.ts';
import { awsSinkAt, startGate } from '../../support/aws/gate.ts';
import { denied, memoryBackend, missing } from '../../support/aws/memory.ts';
import { batchReply, type Call, refusalReply } from '../../support/aws/wire.ts';
import { login, loginRef } from '../../support/brokers/broker.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { setVariables } from '../../support/environment.ts';
import { roleKeys, startPodIdentity } from '../../support/pod-identity.ts';
import { skippableClock } from '../../support/skippable-clock.ts';

const accept = (call: Call) => batchReply(call, []);
const throttled = {
  sqs: ['RequestThrottled', 'ThrottlingException', 'KmsThrottled'],
  sns: ['Throttled', 'KMSThrottling'],
};

describe.each(['sqs', 'sns'] as const)('%s', (kind) => {
  async function serve(
    backend,
    { name = undefined, more = {}, tls = undefined, secrets = {}, secret = undefined } = {},
  ) {
    const calls: Call[] = [];
    const gate = await startGate((call, request) => backend(call, calls.push(call), request), { tls, secret });
    onTestFinished(async () => {
      await gate.kill();
      expect(gate.breaches).toEqual([]);
    });
    const spec = awsSinkAt(kind, gate.origin, name, {
      ...(kind === 'sns' && { checkSubscriptions: false }),
      ...more,
    });
    const sink = await openSink(spec, { [loginRef.key]: login.password, ...secrets }, undefined, loginRef.name);
    const sendAll = (values: string[]) => Promise.all(values.map((value) => send(sink, 'a', { value, key: value[0] })));
    return { sink, calls, sendAll, bodies: () => calls.map(({ entries }) => entries.map(({ body }) => body)) };
  }

  test('batches are full, stay within the limits, and take one event of a run', async () => {
    const { sink, calls, sendAll } = await serve(accept);
    const run = (key) => ['first', 'second'].map((value) => message('a', { key: `k${key}`, value }));
    const outcomes = await Promise.all(Array.from({ length: 25 }, (_, key) => sink.publish(run(key), () => true)));
    expect(outcomes).toEqual(Array(25).fill(confirmed));
    expect(calls.map(({ entries }) => entries.length).sort()).toEqual([10, 10, 5]);
    expect(new Set(calls.splice(0).flatMap(({ entries }) => entries.map(({ body }) => body)))).toEqual(
      new Set(['first']),
    );

    const large = [100_000, 100_000, 100_000, 1_048_576, 10].map((length) => 'x'.repeat(length));
    expect(await sendAll(large)).toEqual(Array(5).fill(confirmed));
    expect(calls.map(({ entries }) => entries.length).sort()).toEqual([1, 1, 1, 2]);
  });

  test('large messages go a few at a time, and hold up no other destination', async () => {
    const { promise: released, resolve: release } = Promise.withResolvers();
    const { sink } = await serve((call) => (call.name === 'a.fifo' ? released.then(() => accept(call)) : accept(call)));
    let started = 0;
    const large = () => sink.publish([message('a', { value: 'x'.repeat(300_000) })], () => ++started > 0);
    const outcomes = Promise.all(Array.from({ length: 8 }, large));
    expect([await send(sink, 'b'), started]).toEqual([confirmed, 4]);
    release(undefined);
    expect(await outcomes).toEqual(Array(8).fill(confirmed));
  });

  test('each entry of a batch has its own outcome, and only those that may pass are sent again', async () => {
    const fates = {
      stored: undefined,
      large: { code: 'InvalidParameter', message: 'Invalid parameter: Message too long' },
      odd: { code: 'InvalidParameterValue', message: 'Value private is invalid' },
      kms: { code: 'KMS.DisabledException' },
      forgotten: null,
      unlucky: { code: 'InternalError', status: 500 },
    };
    const { sendAll, bodies } = await serve((call, nth) =>
      batchReply(call, nth === 1 ? call.entries.map(({ body }) => fates[body]) : []),
    );
    const outcomes = await sendAll(Object.keys(fates));
    expect(outcomes).toEqual([
      confirmed,
      failed('REJECTED_AFTER_BROKER', /too large/),
      failed('REJECTED_AFTER_BROKER', /InvalidParameterValue/, { unexplained: true }),
      failed('UNAVAILABLE', /KMS key/),
      failed('AMBIGUOUS', /left the message out/, { outage: false }),
      confirmed,
    ]);
    expect(bodies()).toEqual([Object.keys(fates), ['unlucky']]);
    expect(JSON.stringify(outcomes)).not.toContain('private');
  });

  test('a batch that is refused whole costs only the message that caused it', async () => {
    const { sendAll } = await serve((call) =>
      call.entries.some(({ body }) => body === 'bad')
        ? refusalReply(kind, { code: 'InvalidMessageContents' })
        : accept(call),
    );
    const refused = failed('REJECTED_AFTER_BROKER', /InvalidMessageContents/, { unexplained: true });
    expect(await sendAll(['one', 'bad', 'two'])).toEqual([confirmed, refused, confirmed]);
  });

  test('a lower maximum of its own refuses only what is over it alone', async () => {
    const service = memoryBackend(() => {});
    service.create('a.fifo', 1024);
    const { sendAll } = await serve(service.backend, { more: kind === 'sns' ? { checkSubscriptions: true } : {} });
    const outcomes = await sendAll([1024, 1025, 1024].map((length) => 'x'.repeat(length)));
    expect(outcomes).toEqual([confirmed, failed('REJECTED_AFTER_BROKER', /MaximumMessageSize/), confirmed]);
  });

  test("what is not the event's fault is UNAVAILABLE, for a request and for an entry", async () => {
    const refusals = [
      ...throttled[kind].map((code) => [{ code }, /throttles/]),
      ...['KMS.AccessDeniedException', 'KMSDisabled', 'KmsNotFound'].map((code) => [{ code }, /KMS key/]),
      ...['InvalidClientTokenId', 'ExpiredToken'].map((code) => [{ code, status: 403 }, /authenticate/]),
      [denied[kind], new RegExp(`allow it ${kind}:`)],
      [missing[kind], /does not exist/],
    ];
    const { sink } = await serve((call) => {
      const [refusal] = refusals[call.name.match(/\d+/)[0]];
      return call.name.startsWith('entry') ? batchReply(call, [refusal]) : refusalReply(kind, refusal);
    });
    const both = refusals.flatMap(([, cause], index) => ['whole', 'entry'].map((way) => [way + index, cause]));
    const outcomes = await Promise.all(both.map(([topic]) => send(sink, topic)));
    expect(outcomes).toEqual(both.map(([, cause]) => failed('UNAVAILABLE', cause)));
  });

  test('throttling that passes is not reported', async () => {
    const { sink, calls } = await serve((call, nth) =>
      nth < 3 ? refusalReply(kind, { code: throttled[kind][0] }) : accept(call),
    );
    expect([await send(sink, 'a'), calls.length]).toEqual([confirmed, 3]);
  });

  test('no retry starts with little time left', async () => {
    const skip = skippableClock();
    const { sink, calls } = await serve(() => {
      skip(500_000);
      return refusalReply(kind, { code: throttled[kind][0] });
    });
    expect([await send(sink, 'a'), calls.length]).toEqual([failed('UNAVAILABLE', /throttles/), 1]);
  });

  test('a try that may have been stored is not hidden by a later refusal', async () => {
    const refusal = refusalReply(kind, { code: 'BatchRequestTooLong' });
    const { sink, calls } = await serve((_, nth) => (nth === 1 ? undefined : refusal));
    expect(await send(sink, 'a')).toEqual(failed('AMBIGUOUS', /no answer/, { outage: true }));
    expect(calls).toHaveLength(2);
    expect(calls[1].entries).toEqual(calls[0].entries);
  });

  test('a failing server gets three tries, and what it says is not shown', async () => {
    const page = (status) => ({ status, headers: {}, body: '<html>private' });
    for (const status of [502, 200]) {
      const { sink, calls } = await serve(() => page(status));
      const outcome = await send(sink, 'a');
      expect(outcome.kind).toBe('AMBIGUOUS');
      expect(outcome.cause).not.toContain('private');
      if (status === 502) expect(calls).toHaveLength(3);
    }
  });

  test('a key that cannot be read is UNAVAILABLE, and nothing is sent', async () => {
    const aws = {
      region: 'us-east-1',
      accessKeyIdSecretRef: loginRef,
      secretAccessKeySecretRef: { name: 'no', key: 'k' },
    };
    const { sink, calls } = await serve(accept, { more: { aws } });
    expect([await send(sink, 'a'), calls]).toEqual([failed('UNAVAILABLE', /Secret "no" is missing/), []]);
  });

  test("without a key, it signs as the pod's role", async () => {
    setVariables((await startPodIdentity()).irsa);
    const tokens = [];
    const backend = (call, _, { headers }) => tokens.push(headers['x-amz-security-token']) && accept(call);
    const { sink } = await serve(backend, { more: { aws: { region: 'us-east-1' } }, secret: roleKeys.secretAccessKey });
    expect([await send(sink, 'a'), tokens]).toEqual([confirmed, [roleKeys.sessionToken]]);
  });

  test('doctor says to create the one destination that a sink names, if that is missing', async () => {
    const { sink } = await serve(() => refusalReply(kind, missing[kind]), { name: 'orders.fifo' });
    const spec = { sinks: [{ name: 'aws' }], routing: { legacy: { rules: [], topic: 'a' }, canonical: {} } };
    const findings = await checkSinks({ resource: { spec }, createSink: async () => sink }, []);
    expect(findings).toEqual([expect.objectContaining({ fix: expect.stringMatching(/^create it/) })]);
  });

  test('a role that may only send passes the probe', async () => {
    const { sink } = await serve(() => refusalReply(kind, denied[kind]));
    expect([await sink.probe(), await sink.checkTopic('a')]).toEqual([undefined, undefined]);
  });

  if (kind === 'sns') {
    test('a role that may not see the subscriptions is told the mends', async () => {
      const { sink } = await serve(() => refusalReply(kind, denied[kind]), { more: { checkSubscriptions: true } });
      expect(await send(sink, 'a')).toEqual(failed('UNAVAILABLE', /ListSubscriptions.*checkSubscriptions: false/));
    });
  }

  test("a server's certificate is verified", async () => {
    const { ca, stranger, broker } = await makeCertificates();
    const more = { tls: { caSecretRef: { ...loginRef, key: 'ca' } } };
    const { sink } = await serve(accept, { tls: broker, more, secrets: { ca: stranger.cert } });
    expect(await send(sink, 'a')).toEqual(failed('UNAVAILABLE', /cannot connect.*certificate/));
    sink.rotate('ca', ca.cert);
    expect([await send(sink, 'a'), await send(sink, 'a')]).toEqual([confirmed, confirmed]);
  });

  test('one that keeps no order is refused, unless the resource says that none is needed', () => {
    const parse = (name, more = {}) => sinkSchema.safeParse({ name: 'a', ...awsSinkAt(kind, 'https://a', name, more) });
    for (const name of ['orders', '{topic}']) {
      expect(parse(name).error.message).toMatch(/keeps no order.*ordered: false/);
      expect(parse(name, { ordered: false }).success).toBe(true);
    }
  });
});
