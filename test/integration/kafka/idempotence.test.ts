import { describe, expect, test, vi } from 'vitest';
import { describeCode } from '../../../src/sinks/kafka/codes.ts';
import { abandonWhilePacketsDrop, apartFromWarmUp, withoutLateCopies } from '../../support/dropped-packets.ts';
import { kafkaTool } from '../../support/private-servers.ts';
import { kafkaBrokers as brokers } from '../../support/servers.ts';
import { API_VERSIONS, INIT_PRODUCER_ID, METADATA, PRODUCE, stampOf, startProxy, withCode } from './proxy.ts';
import { consume, createTopic, message, openSink, patiently, send, texts, yes } from './support.ts';

const confirmed = { kind: 'CONFIRMED' };
const compacted = { 'cleanup.policy': 'compact' };

/** A sink behind a proxy, and a topic of one partition that holds `warm`. */
async function warm(publishTimeoutMs = 600_000, configs = {}) {
  const topic = await createTopic(brokers, 1, configs);
  const proxy = await startProxy(brokers[0]);
  const sink = openSink({ brokers: [proxy.address] }, { publishTimeoutMs });
  await expect.poll(() => send(sink, topic, 'warm', 'warm'), patiently).toMatchObject(confirmed);
  const stored = async () => apartFromWarmUp(await texts(brokers, topic));
  const stamps = () => proxy.produces().map(stampOf);
  /** As the relay does, since a loaded machine can miss a short timeout. */
  const deliver = (event) => expect.poll(() => sink.publish([event], yes), patiently).toMatchObject(confirmed);
  return { topic, proxy, sink, stored, stamps, deliver };
}

/** Ends a write in doubt at once: its reply is lost, and its retry is refused. */
const inDoubt = ['lose-reply', withCode(29)];

describe('a batch that was stored and never confirmed', () => {
  test('is not stored again when the same event is published later', async () => {
    const { topic, proxy, sink, stored } = await warm();
    const event = message(topic, 'k', 'v');
    proxy.nextProduces(...inDoubt);
    expect(await sink.publish([event], yes)).toMatchObject({ kind: 'AMBIGUOUS' });
    expect(await sink.publish([{ ...event }], yes)).toMatchObject(confirmed);
    expect(await stored()).toEqual(['v']);
  });

  test.each([
    ['another event', { eventId: 'other' }],
    ['a replay', { replays: 1 }],
    ['another value', { value: 'w' }],
    ['another key', { key: 'l' }],
    ['another header', { headers: ['a', 'b'] }],
  ])('does not pass for %s', async (_, change) => {
    const { topic, proxy, sink, stored } = await warm();
    const event = message(topic, 'k', 'v');
    proxy.nextProduces(...inDoubt);
    expect(await sink.publish([event], yes)).toMatchObject({ kind: 'AMBIGUOUS' });
    expect(await sink.publish([{ ...event, ...change }], yes)).toMatchObject(confirmed);
    expect(await stored()).toEqual(['v', change.value ?? 'v']);
  });

  test.each([8, 19, 29, 87])('does not pass for the next, although code %i said that it was refused', async (code) => {
    const { topic, proxy, sink, stored } = await warm();
    proxy.nextProduces(withCode(code), withCode(29));
    expect(await send(sink, topic, 'a', 'first')).not.toMatchObject(confirmed);
    proxy.nextProduces();
    expect(await send(sink, topic, 'b', 'second')).toMatchObject(confirmed);
    expect(await stored()).toEqual(['first', 'second']);
  });

  test('does not pass for its halves, nor one half for the other', async () => {
    const { topic, proxy, sink, stored } = await warm();
    proxy.nextProduces('lose-reply', withCode(10), ...inDoubt);
    const outcomes = await Promise.all([send(sink, topic, 'a', 'a'), send(sink, topic, 'b', 'b')]);
    expect(outcomes).toMatchObject([{ kind: 'AMBIGUOUS' }, confirmed]);
    expect(await stored()).toEqual(['a', 'b', 'a', 'b']);
  });
});

describe('a request that a proxy holds back', () => {
  test.each([1, 8])('is not stored behind its retry, a tombstone and %i more batches', async (more) => {
    const { topic, proxy, deliver } = await warm(3000, compacted);
    proxy.nextProduces('hold');
    await deliver(message(topic, 'k', 'v1'));
    await deliver(message(topic, 'k', null));
    for (let n = 0; n < more; n++) await deliver(message(topic, 'other', 'v'));
    await proxy.release();
    const ofKey = (await consume(brokers, topic)).filter(({ key }) => key === 'k');
    expect(ofKey.map(({ text }) => text)).toEqual(['v1', undefined]);
  });

  test('is not stored behind a batch that took its place', async () => {
    const { topic, proxy, sink, stored, deliver } = await warm(3000, compacted);
    proxy.judge = ({ apiKey }) => (apiKey === PRODUCE ? 'hold' : 'pass');
    expect(await send(sink, topic, 'k', 'held')).toMatchObject({ kind: 'AMBIGUOUS' });
    proxy.nextProduces();
    await deliver(message(topic, 'k', 'later'));
    await proxy.release();
    expect(await stored()).toEqual(['later']);
  });
});

test('on a compacted topic, a request whose packets were dropped does not outlive a tombstone', async () => {
  const topic = await createTopic(brokers, 1, compacted);
  const { address } = await startProxy(brokers[0]);
  await abandonWhilePacketsDrop({ sink: { kafka: { brokers: [address] } }, port: +address.split(':')[1], topic });
  expect(apartFromWarmUp(await texts(brokers, topic))).toEqual(withoutLateCopies);
});

describe('a refused stamp', () => {
  test.each([45, 47, 59])('with code %i is followed by a new epoch, a new id, and then none', async (code) => {
    const { topic, proxy, sink, stamps } = await warm();
    const [{ id }] = stamps();
    proxy.nextProduces(withCode(code), withCode(code), withCode(code));
    expect(await send(sink, topic, 'k', 'v')).toMatchObject(confirmed);
    expect(stamps().slice(-4)).toEqual([
      { id, epoch: 0, sequence: 1 },
      { id, epoch: 1, sequence: 0 },
      { id: expect.toSatisfy((next) => next > id), epoch: 0, sequence: 0 },
      { id: -1, epoch: -1, sequence: -1 },
    ]);
  });

  test.each([31, 43])('with code %i is followed by none', async (code) => {
    const { topic, proxy, sink, stamps } = await warm();
    proxy.nextProduces(withCode(code));
    expect(await send(sink, topic, 'k', 'v')).toMatchObject(confirmed);
    expect(stamps().at(-1).id).toBe(-1);
  });
});

describe('the producer id', () => {
  const answering = (code) => (reply) => {
    reply.writeInt16BE(code, 12);
    return reply;
  };
  /** Renames the request in the broker's list of those that it serves. */
  const unlisted = (reply) => {
    for (let at = 14; at < reply.length; at += 6) if (reply.readInt16BE(at) === INIT_PRODUCER_ID) reply[at] = 0x7f;
    return reply;
  };

  test.each([
    ['is forbidden', INIT_PRODUCER_ID, answering(31), 1],
    ['is not served', API_VERSIONS, unlisted, 0],
  ])('that %s is done without', async (_, api, change, asked) => {
    const topic = await createTopic(brokers);
    const proxy = await startProxy(brokers[0]);
    proxy.judge = ({ apiKey }) => (apiKey === api ? change : 'pass');
    const sink = openSink({ brokers: [proxy.address] });
    for (const value of ['1', '2']) expect(await send(sink, topic, 'k', value)).toMatchObject(confirmed);
    expect(await texts(brokers, topic)).toEqual(['1', '2']);
    expect(proxy.produces().map((request) => stampOf(request).id)).not.toContainEqual(
      expect.toSatisfy((id) => id >= 0),
    );
    expect(proxy.requests.filter(({ apiKey }) => apiKey === INIT_PRODUCER_ID).length > 0).toBe(asked > 0);
  });

  test('is waited for while the broker loads its ids', async () => {
    const topic = await createTopic(brokers);
    const proxy = await startProxy(brokers[0]);
    let deferrals = 3;
    proxy.judge = ({ apiKey }) => (apiKey === INIT_PRODUCER_ID && deferrals-- > 0 ? answering(14) : 'pass');
    expect(await send(openSink({ brokers: [proxy.address] }), topic, 'k', 'v')).toMatchObject(confirmed);
    expect(stampOf(proxy.produces()[0]).id).toBeGreaterThanOrEqual(0);
  });

  test('is given up after a broker has hung up, once the batch in doubt is settled', async () => {
    const { topic, proxy, sink, stored, stamps } = await warm();
    proxy.nextProduces('lose-reply');
    for (const value of ['1', '2']) expect(await send(sink, topic, 'k', value)).toMatchObject(confirmed);
    const [lost, again, next] = stamps().slice(-3);
    expect([again, next.id > lost.id, next.sequence]).toEqual([lost, true, 0]);
    expect(await stored()).toEqual(['1', '2']);
  });

  test('is not taken to another cluster', async () => {
    const { topic, proxy, sink, stamps } = await warm();
    // The cluster's id follows the one broker's host, port and null rack.
    const renamed = vi.fn((reply) => reply.fill('x', 30 + reply.readInt16BE(20), 34 + reply.readInt16BE(20)));
    proxy.judge = ({ apiKey }) => (apiKey === METADATA ? renamed : 'pass');
    await sink.probe();
    expect(await send(sink, topic, 'k', 'v')).toMatchObject(confirmed);
    expect(stamps().at(-1).id).toBeGreaterThan(stamps()[0].id);
  });
});

test("the table of error codes is the broker's own", async () => {
  const html = await kafkaTool('org.apache.kafka.common.protocol.Errors', []);
  const rows = [...html.matchAll(/<td>(\w+)<\/td><td>(-?\d+)<\/td><td>(True|False)</g)];
  expect(rows.length).toBeGreaterThan(130);
  for (const [, name, code, retriable] of rows) {
    expect(describeCode(+code)).toEqual({ name: `${name} (${code})`, known: true, retriable: retriable === 'True' });
  }
});
