import { Kafka, logLevel } from 'kafkajs';
import { readTopic } from '../kcat.ts';
import { freePort } from '../ports.ts';
import { startKafka, unhurried } from '../private-kafka.ts';
import { until } from '../until.ts';
import { type Broker, login, loginRef, maxMessageBytes } from './broker.ts';
import { startFaultyProxy } from './faulty-proxy.ts';

export async function kafkaBroker(): Promise<Broker> {
  const [controller, plain, guarded] = [await freePort(), await freePort(), await freePort()];
  const proxy = await startFaultyProxy(guarded);
  const listeners = (port: number) =>
    `CONTROLLER://127.0.0.1:${controller},PLAINTEXT://127.0.0.1:${plain},GUARDED://127.0.0.1:${port}`;
  const module = 'org.apache.kafka.common.security.plain.PlainLoginModule';
  const server = await startKafka({
    listeners: { GUARDED: 'SASL_PLAINTEXT' },
    properties: {
      listeners: listeners(guarded),
      // A client goes where the metadata sends it.
      'advertised.listeners': listeners(proxy.port),
      'controller.quorum.voters': `1@127.0.0.1:${controller}`,
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.guarded.plain.sasl.jaas.config': `${module} required user_${login.user}="${login.password}";`,
      'auto.create.topics.enable': false,
      'message.max.bytes': maxMessageBytes,
      // After a crash, the broker cannot register until its old session has expired.
      'broker.session.timeout.ms': 4000,
      'broker.heartbeat.interval.ms': 500,
    },
  });
  const brokers = [`127.0.0.1:${plain}`];
  const [node] = server.nodes;
  return {
    sink: {
      kafka: {
        brokers: [`127.0.0.1:${proxy.port}`],
        sasl: { mechanism: 'PLAIN', username: login.user, passwordSecretRef: loginRef },
        allowPlaintext: true,
      },
    },
    secret: (password) => password,
    proxy,
    async create(topic) {
      const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING, connectionTimeout: 30_000 }).admin();
      await admin.connect();
      await admin.createTopics({ topics: [{ topic, numPartitions: 3 }], waitForLeaders: false, ...unhurried });
      await until(`${topic} has leaders`, () => admin.fetchTopicOffsets(topic));
      await admin.disconnect();
    },
    read: async (topic) => (await readTopic(topic, brokers)).map(({ value, headers }) => ({ body: value, headers })),
    start: node.start,
    kill: node.kill,
    close: async () => void (await Promise.all([proxy.refuse(), server.close()])),
  };
}
