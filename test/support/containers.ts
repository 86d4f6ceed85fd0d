import { randomBytes } from 'node:crypto';
import { GenericContainer, Wait } from 'testcontainers';
import { freePort } from './ports.ts';

/** The servers of hack/stack, as containers. */
export async function startContainers() {
  const password = randomBytes(12).toString('hex');
  // A broker advertises its address, so its port on the host must be known before it starts.
  const kafkaPort = await freePort();
  const [postgres, mysql, kafka] = await Promise.all([
    new GenericContainer('postgres:18')
      .withEnvironment({ POSTGRES_PASSWORD: password })
      .withCommand(['postgres', '-c', 'wal_level=logical', '-c', 'max_connections=300'])
      .withExposedPorts(5432)
      .withWaitStrategy(Wait.forLogMessage(/ready to accept connections/, 2))
      .start(),
    new GenericContainer('mysql:8.4')
      .withEnvironment({ MYSQL_ROOT_PASSWORD: password })
      .withCommand(['--max-connections=300'])
      .withExposedPorts(3306)
      // The image first runs a server with no port, to make its data.
      .withWaitStrategy(Wait.forLogMessage(/ready for connections.*port: 3306 /))
      .withStartupTimeout(180_000)
      .start(),
    new GenericContainer('apache/kafka:4.4.0')
      .withEnvironment({
        KAFKA_NODE_ID: '1',
        KAFKA_PROCESS_ROLES: 'broker,controller',
        KAFKA_LISTENERS: `PLAINTEXT://:${kafkaPort},CONTROLLER://localhost:9093`,
        KAFKA_ADVERTISED_LISTENERS: `PLAINTEXT://127.0.0.1:${kafkaPort}`,
        KAFKA_CONTROLLER_LISTENER_NAMES: 'CONTROLLER',
        KAFKA_CONTROLLER_QUORUM_VOTERS: '1@localhost:9093',
        KAFKA_NUM_PARTITIONS: '6',
        KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: '1',
        KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: '0',
      })
      .withExposedPorts({ container: kafkaPort, host: kafkaPort })
      .withWaitStrategy(Wait.forLogMessage(/Kafka Server started/))
      .withStartupTimeout(180_000)
      .start(),
  ]);
  return {
    env: {
      DATABASE_URL: `postgres://postgres:${password}@${postgres.getHost()}:${postgres.getMappedPort(5432)}/postgres`,
      MYSQL_URL: `mysql://root:${password}@${mysql.getHost()}:${mysql.getMappedPort(3306)}/mysql`,
      KAFKA_BROKERS: `127.0.0.1:${kafkaPort}`,
    },
    stop: () => Promise.all([postgres.stop(), mysql.stop(), kafka.stop()]),
  };
}
