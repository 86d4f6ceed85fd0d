import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { unhurried } from '../../support/private-kafka.ts';
import { kafkaTool } from '../../support/private-servers.ts';
import { kafkaBrokers as brokers } from '../../support/servers.ts';
import { startProxy } from './proxy.ts';
import {
  administer,
  consume,
  createTopic,
  message,
  newTopicName,
  openSink,
  patiently,
  send,
  sendAll,
  texts,
  yes,
} from './support.ts';

const confirmed = { kind: 'CONFIRMED' };
const range = (length) => Array.from({ length }, (_, index) => index);
const HOUR = 3_600_000;

describe('what arrives', () => {
  test.each(['none', 'gzip'])('keys, values and headers, byte for byte, with compression %s', async (compression) => {
    const topic = await createTopic(brokers, 3);
    const text = fc.string({ unit: 'binary', maxLength: 80, size: 'max' }).map((s) => s.replaceAll('\0', ''));
    const header = fc.tuple(text, fc.oneof(text, fc.string({ maxLength: 80, size: 'max' })));
    const value = fc.oneof(text, fc.uint8Array({ maxLength: 300, size: 'max' }).map(Buffer.from));
    const random = fc.sample(fc.tuple(value, fc.array(header, { maxLength: 4 })), { seed: 1, numRuns: 200 });
    // Every width of a record's and a value's length, on both sides of each step.
    const lengths = [...range(70), ...range(30).map((n) => 8170 + n), 300_000];
    const values = [null, 'é', 'ÿ'.repeat(63), Buffer.from(range(256)), ...lengths.map((n) => 'x'.repeat(n))];
    const sent = [...random, ...values.map((one) => [one, []])].map(([value, headers], index) =>
      message(topic, `ключ-${index}`, value, { headers: headers.flat() }),
    );

    const sink = openSink({ brokers, compression });
    for (const outcome of await Promise.all(sent.map((one) => sink.publish([one], yes)))) {
      expect(outcome).toMatchObject(confirmed);
    }

    const byKey = (records) =>
      Object.fromEntries(
        records.map(({ key, value, headers }) => [
          key,
          [value === null ? null : Buffer.from(value).toString('hex'), headers],
        ]),
      );
    const records = await consume(brokers, topic);
    expect(records).toHaveLength(sent.length);
    expect(byKey(records)).toEqual(byKey(sent));
  });

  test('gzip shrinks what goes over the wire', async () => {
    const topic = await createTopic(brokers);
    const proxy = await startProxy(brokers[0]);
    // Past the topic's limit, which applies to the compressed batch, and long enough for a four-byte length.
    const value = 'order '.repeat(400_000);
    await send(openSink({ brokers: [proxy.address], compression: 'gzip' }), topic, 'k', value);
    expect(proxy.produces()[0].bytes.length).toBeLessThan(50_000);
    expect(await texts(brokers, topic)).toEqual([value]);
  });

  test('CloudEvents attributes become ce_ headers, which a row may not set', async () => {
    const topic = await createTopic(brokers);
    const sink = openSink({ brokers });
    const headers = ['content-type', 'application/json'];
    const cloudEvent = ['specversion', '1.0', 'subject', 'bestellung ü'];
    await sink.publish([message(topic, 'k', '{}', { headers, cloudEvent })], yes);
    const [record] = await consume(brokers, topic);
    expect(record.headers).toEqual([...headers, 'ce_specversion', '1.0', 'ce_subject', 'bestellung ü']);
    expect(['ce_id', 'traceparent'].map(sink.reservesHeader)).toEqual([true, false]);
  });

  test("a key lands where Kafka's Java producer puts it", async () => {
    const topic = await createTopic(brokers, 11);
    const random = fc.sample(fc.string({ unit: 'grapheme', maxLength: 12 }), { seed: 2, numRuns: 300 });
    const chosen = ['', 'a', 'ab', 'abc', 'abcd', 'é', 'заказ-7', '注文', '📦', 'x'.repeat(257), '注'.repeat(256)];
    const keys = [...new Set([...chosen, ...random])].filter((key) => !/[\t\r\n]/.test(key));
    vi.stubEnv('KAFKA_JVM_OPTIONS', '-Xmx128m -XX:TieredStopAtLevel=1 -Dfile.encoding=UTF-8');
    await kafkaTool(
      'org.apache.kafka.tools.ConsoleProducer',
      ['--bootstrap-server', brokers.join(), '--topic', topic, '--reader-property', 'parse.key=true'],
      keys.map((key) => `${key}\tjava\n`).join(''),
    ).finally(vi.unstubAllEnvs);
    const sink = openSink({ brokers });
    const outcomes = await Promise.all(keys.map((key) => send(sink, topic, key, 'ours')));

    const records = await consume(brokers, topic);
    const partitionsBy = (writer) =>
      keys.map((key) => records.find((record) => record.key === key && record.text === writer).partition);
    expect(new Set(partitionsBy('java')).size).toBe(11);
    expect(partitionsBy('ours')).toEqual(partitionsBy('java'));
    expect(outcomes.map(({ scope }) => scope)).toEqual(partitionsBy('java').map((number) => `${topic}/${number}`));
  });
});

describe('batching', () => {
  test("one tick's calls share one request, with acks=all", async () => {
    const topic = await createTopic(brokers, 6);
    const proxy = await startProxy(brokers[0]);
    const sink = openSink({ brokers: [proxy.address] });
    await Promise.all(range(1000).map((n) => send(sink, topic, `k${n}`, 'v')));
    expect(proxy.produces()).toHaveLength(1);
    const { bytes } = proxy.produces()[0];
    // Behind the header, with its client id, and the null transactional id.
    expect(bytes.readInt16BE(14 + bytes.readInt16BE(12) + 2)).toBe(-1);
    expect(await consume(brokers, topic)).toHaveLength(1000);
  });

  test('a run is written as far as it keeps its key', async () => {
    const topic = await createTopic(brokers);
    const run = ['a', 'a', 'b', 'a'].map((key, index) => message(topic, key, `${index}`));
    expect(await openSink({ brokers }).publish(run, yes)).toEqual({ ...confirmed, count: 2, scope: `${topic}/0` });
    expect(await texts(brokers, topic)).toEqual(['0', '1']);
  });

  test('runs far larger than a batch arrive once and in order, non-ASCII ones too', async () => {
    const topic = await createTopic(brokers, 2);
    const sink = openSink({ brokers });
    const runs = ['x', 'y', '注'].map((key) => range(150).map((n) => message(topic, key, `${n} ${key.repeat(8000)}`)));
    expect(await Promise.all(runs.map((run) => sendAll(sink, run)))).toEqual(runs.map(() => ({ confirmed: 150 })));
    const records = await consume(brokers, topic);
    for (const [{ key }] of runs) {
      const numbers = records.filter((record) => record.key === key).map(({ text }) => Number.parseInt(text, 10));
      expect(numbers).toEqual(range(150));
    }
  });

  test('a run that may not start is left out of its batch', async () => {
    const topic = await createTopic(brokers);
    const sink = openSink({ brokers });
    const outcomes = await Promise.all(
      range(3).map((n) => sink.publish([message(topic, `${n}`, `${n}`)], () => n !== 1)),
    );
    expect(outcomes.map(({ kind }) => kind)).toEqual(['CONFIRMED', 'NOT_STARTED', 'CONFIRMED']);
    expect(await texts(brokers, topic)).toEqual(['0', '2']);
  });
});

describe('a refused message', () => {
  test('is blamed alone, and nothing behind it is written', async () => {
    const topic = await createTopic(brokers, 1, { 'max.message.bytes': '10000' });
    const sink = openSink({ brokers });
    const runs = range(40).map((key) =>
      range(5).map((n) => message(topic, `${key}`, key === 17 && n === 3 ? 'x'.repeat(20_000) : `${n}`)),
    );
    const results = await Promise.all(runs.map((run) => sendAll(sink, run)));

    const failure = { kind: 'REJECTED_AFTER_BROKER', cause: expect.stringContaining('MESSAGE_TOO_LARGE') };
    expect(results).toEqual(range(40).map((key) => (key === 17 ? { confirmed: 3, failure } : { confirmed: 5 })));
    const records = await consume(brokers, topic);
    for (const key of range(40)) {
      const numbers = records.filter((record) => record.key === `${key}`).map(({ text }) => Number(text));
      expect(numbers).toEqual(range(key === 17 ? 3 : 5));
    }
  });

  test.each(range(6))('in place %i of a run leaves just the messages before it stored', async (place) => {
    const topic = await createTopic(brokers, 1, { 'max.message.bytes': '10000' });
    const run = range(6).map((n) => message(topic, 'k', n === place ? 'x'.repeat(20_000) : `${n}`));
    expect(await sendAll(openSink({ brokers }), run)).toMatchObject({
      confirmed: place,
      failure: { kind: 'REJECTED_AFTER_BROKER' },
    });
    expect(await texts(brokers, topic)).toEqual(range(place).map(String));
  });

  test("is nobody, when only the batch was too large; and the topic's limit is remembered", async () => {
    const topic = await createTopic(brokers, 1, { 'max.message.bytes': '10000' });
    const proxy = await startProxy(brokers[0]);
    const sink = openSink({ brokers: [proxy.address] });
    const wave = () => Promise.all(range(100).map((n) => send(sink, topic, `${n}`, 'x'.repeat(1000))));
    for (const outcome of await wave()) expect(outcome).toMatchObject(confirmed);
    proxy.requests.length = 0;
    for (const outcome of await wave()) expect(outcome).toMatchObject(confirmed);
    expect(Math.max(...proxy.produces().map(({ bytes }) => bytes.length))).toBeLessThan(10_200);
    expect(await consume(brokers, topic)).toHaveLength(200);
  });

  test.each(['', '.', '..', 'a b', 'a/b', 'ü', 'a\n', 'x'.repeat(250), '__consumer_offsets'])(
    'is never sent, with the topic name %j',
    async (topic) => {
      const proxy = await startProxy(brokers[0]);
      const sink = openSink({ brokers: [proxy.address] });
      const cause = expect.stringMatching(/^.*(not a legal Kafka topic name|the broker's own).*$/);
      expect(await send(sink, topic, 'k', 'v')).toEqual({ kind: 'REJECTED_BEFORE_SEND', cause });
      expect(await sink.checkTopic(topic)).toEqual(cause);
      expect(proxy.requests).toEqual([]);
    },
  );

  test('is never sent, if the broker would hang up on its size', async () => {
    expect(await send(openSink({ brokers }), 'any', '', Buffer.allocUnsafe(100_000_001))).toEqual({
      kind: 'REJECTED_BEFORE_SEND',
      cause: 'the message has 100000001 bytes; the limit is 100000000',
    });
  });
});

describe('topics', () => {
  const recreateWithOnePartition = (topic: string) =>
    administer(brokers, async (admin) => {
      await admin.deleteTopics({ topics: [topic], ...unhurried });
      await admin.createTopics({ topics: [{ topic, numPartitions: 1 }], waitForLeaders: false, ...unhurried });
      await expect.poll(() => admin.fetchTopicOffsets(topic), patiently).toHaveLength(1);
    });

  test('a missing one is created, but not by checkTopic or with autoCreateTopics off', async () => {
    const [created, left] = [newTopicName(), newTopicName()];
    const [sink, strict] = [openSink({ brokers }), openSink({ brokers, autoCreateTopics: false })];
    const cause = `Kafka topic "${left}" does not exist, and auto-creation is off`;
    expect(await sink.checkTopic(left)).toBeUndefined();
    expect(await strict.checkTopic(left)).toBe(cause);
    expect(await send(strict, left, 'k', 'v')).toEqual({ kind: 'UNAVAILABLE', cause });

    await expect.poll(() => send(sink, created, 'k', 'v'), patiently).toMatchObject(confirmed);
    expect(await texts(brokers, created)).toEqual(['v']);
    expect(await administer(brokers, (admin) => admin.listTopics())).not.toContain(left);
  });

  test('added partitions are noticed', async () => {
    const topic = await createTopic(brokers, 1);
    const sink = openSink({ brokers });
    expect(await send(sink, topic, 'abc', 'v')).toMatchObject({ scope: `${topic}/0` });
    await administer(brokers, (admin) =>
      admin.createPartitions({ topicPartitions: [{ topic, count: 4 }], ...unhurried }),
    );
    await expect.poll(() => send(sink, topic, 'abc', 'v'), patiently).toMatchObject({ scope: `${topic}/3` });
  });

  test('one that is made anew with fewer partitions takes the very next message', async () => {
    const topic = await createTopic(brokers, 4);
    const sink = openSink({ brokers, autoCreateTopics: false });
    expect(await send(sink, topic, 'abc', 'old')).toMatchObject({ scope: `${topic}/3` });
    await recreateWithOnePartition(topic);
    expect(await send(sink, topic, 'abc', 'new')).toMatchObject({ ...confirmed, scope: `${topic}/0` });
    expect(await texts(brokers, topic)).toEqual(['new']);
  });

  // A broker keeps one batch per partition from a request, and its code 0 would pass for all of them.
  test('batches that come to share a partition are each stored', async () => {
    const topic = await createTopic(brokers, 6);
    const sink = openSink({ brokers, autoCreateTopics: false });
    await send(sink, topic, 'abc', 'old');
    await recreateWithOnePartition(topic);
    const keys = range(60).map(String);
    const outcomes = await Promise.all(keys.map((key) => send(sink, topic, key, key)));
    for (const outcome of outcomes) expect(outcome).toMatchObject({ ...confirmed, scope: `${topic}/0` });
    expect((await texts(brokers, topic)).toSorted()).toEqual(keys.toSorted());
  });
});

describe('the clock', () => {
  test('stamps a record with the time of sending, so that retention spares an old event', async () => {
    const topic = await createTopic(brokers);
    const before = Date.now();
    await openSink({ brokers }).publish([message(topic, 'k', 'v', { occurredAt: '2001-01-01T00:00:00.000000Z' })], yes);
    const [{ timestamp }] = await consume(brokers, topic);
    expect(timestamp).toBeGreaterThanOrEqual(before);
    expect(timestamp).toBeLessThanOrEqual(Date.now());
  });

  test('is blamed, and not the message, when the broker refuses the timestamp', async () => {
    const topic = await createTopic(brokers);
    let error = 2 * HOUR;
    const sink = openSink({ brokers }, { now: () => Date.now() + error });
    const cause = expect.stringMatching(/INVALID_TIMESTAMP.*check the clocks/);
    expect(await send(sink, topic, 'k', 'refused')).toEqual({ kind: 'UNAVAILABLE', cause });
    for (error of [0.99 * HOUR, -HOUR]) expect(await send(sink, topic, 'k', 'taken')).toMatchObject(confirmed);
    expect(await texts(brokers, topic)).toEqual(['taken', 'taken']);
  });
});
