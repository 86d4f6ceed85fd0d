import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { type Admin, Kafka, logLevel } from 'kafkajs';
import { onTestFinished, vi } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import type { Message, Sink, SinkContext } from '../../../src/outbox/sink.ts';
import { createKafkaSink } from '../../../src/sinks/kafka/index.ts';
import { kafkaSchema } from '../../../src/sinks/kafka/schema.ts';
import { patience } from '../../support/kcat.ts';
import { unhurried } from '../../support/private-kafka.ts';

export const yes = () => true;
export const patiently = { timeout: 90_000, interval: 100 };
export const newTopicName = () => `sink-${randomUUID()}`;

/** The timeout is long, so that an answer that comes promptly cannot be mistaken for one that waited it out. */
export function openSink(spec: object, context: Partial<SinkContext> = {}): Sink {
  const defaults = { credentials: fileCredentials(undefined), publishTimeoutMs: 600_000 };
  const sink = createKafkaSink(kafkaSchema.parse(spec), { ...defaults, ...context });
  onTestFinished(() => sink.close());
  return sink;
}

export function message(topic: string, key: string, value: Message['value'], rest: Partial<Message> = {}): Message {
  const event = { eventId: randomUUID(), occurredAt: '2026-06-11T09:30:00.123456Z', replays: 0 };
  return { ...event, topic, key, value, headers: [], cloudEvent: null, ...rest };
}

export const send = (sink: Sink, topic: string, key: string, value: Message['value']) =>
  sink.publish([message(topic, key, value)], yes);

/** Publishes a run as the relay does, until it is all confirmed or something fails. */
export async function sendAll(sink: Sink, run: Message[]) {
  let confirmed = 0;
  while (confirmed < run.length) {
    const outcome = await sink.publish(run.slice(confirmed), yes);
    if (outcome.kind !== 'CONFIRMED') return { confirmed, failure: outcome };
    confirmed += outcome.count;
  }
  return { confirmed };
}

/** For setting the stage only, where one of Kafka's own tools would take a JVM's start each time. */
export async function administer<Result>(brokers: string[], work: (admin: Admin) => Promise<Result>) {
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING, connectionTimeout: 30_000 }).admin();
  await admin.connect();
  return work(admin).finally(() => admin.disconnect());
}

export async function createTopic(brokers: string[], numPartitions = 1, configs: Record<string, string> = {}) {
  const topic = newTopicName();
  const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
  await administer(brokers, async (admin) => {
    const topics = [{ topic, numPartitions, replicationFactor: 1, configEntries }];
    await admin.createTopics({ topics, waitForLeaders: false, ...unhurried });
    // Only a partition's leader answers for its offsets.
    await vi.waitFor(() => admin.fetchTopicOffsets(topic), patiently);
  });
  return topic;
}

/** Everything in a topic, by librdkafka, which checks each batch's CRC. */
export async function consume(brokers: string[], topic: string) {
  const settings = [...patience, '-X', 'check.crcs=true', '-X', 'fetch.wait.max.ms=20'];
  const args = ['-b', brokers.join(), '-C', '-t', topic, '-e', '-q', '-J', ...settings];
  // kcat copies bytes into its JSON as they are, and Latin-1 maps each to one character and back.
  const { stdout } = await promisify(execFile)('kcat', args, { encoding: 'latin1', maxBuffer: 2 ** 28 });
  const bytes = (text: string) => Buffer.from(text, 'latin1');
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const { partition, ts, key, payload, headers = [] } = JSON.parse(line);
      const value = payload === null ? null : bytes(payload);
      return {
        partition: partition as number,
        timestamp: ts as number,
        key: bytes(key).toString(),
        value,
        text: value?.toString(),
        headers: (headers as string[]).map((text) => bytes(text).toString()),
      };
    });
}

export const texts = async (brokers: string[], topic: string) =>
  (await consume(brokers, topic)).map(({ text }) => text);
