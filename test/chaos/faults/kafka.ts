import { setTimeout as sleep } from 'node:timers/promises';
import type { KafkaCluster } from '../brokers/kafka.ts';
import { within } from '../rig/processes.ts';
import { ambush, type Fault, patienceMs, recordedCause, type World } from './fault.ts';
import { writeSent } from './sink.ts';

const clusterOf = (world: World) => world.broker as KafkaCluster;

export const kafkaFaults: Fault[] = [
  {
    name: 'broker-killed',
    layer: 'sink',
    weight: 1,
    // Its partitions change leader when it dies, and again when it is back.
    tries: 2,
    only: 'kafka',
    async inject(world, random, span) {
      const cluster = clusterOf(world);
      const node = random.between(1, 2);
      const led = (await cluster.partitions()).filter(({ leader }) => leader === node).length;
      const sent = writeSent(world);
      let killing: Promise<void> | undefined;
      await ambush(
        cluster.network,
        (link, ...rest) => link.entry === node && sent(link, ...rest),
        () => {
          span.start = Date.now();
          killing = sleep(1).then(() => cluster.kill([node]));
        },
      );
      if (!killing) return false;
      await killing;
      await cluster.agreed('new leaders', (all) => all.every(({ leader, inSync }) => leader !== node && inSync === 2));
      // Two brokers are enough, so the relay may not wait for the third.
      span.mended = Date.now();
      await cluster.revive();
      span.end = Date.now();
      return `broker ${node} was killed in mid-write, and ${led} partitions found new leaders`;
    },
  },
  {
    name: 'leaders-moved',
    layer: 'sink',
    weight: 5,
    tries: 1,
    only: 'kafka',
    async inject(world) {
      const cluster = clusterOf(world);
      const before = await cluster.partitions();
      const topics = [...new Set(before.map(({ topic }) => topic))].map((topic) => ({
        topic,
        partitionAssignment: before
          .filter((partition) => partition.topic === topic)
          .map(({ partition, replicas }) => ({ partition, replicas: [...replicas.slice(1), replicas[0]] })),
      }));
      let writes = 0;
      const sent = writeSent(world);
      const untap = cluster.network.tap((...chunk) => void (sent(...chunk) && writes++));
      await cluster.admin((admin) => admin.alterPartitionReassignments({ topics }));
      await cluster.agreed('the leaders to move', (all) =>
        before.every((old) =>
          all.some((p) => p.topic === old.topic && p.partition === old.partition && p.leader === old.replicas[1]),
        ),
      );
      untap();
      return writes > 0 && `${before.length} leaders moved amid ${writes} writes`;
    },
  },
  {
    name: 'too-few-replicas',
    layer: 'sink',
    weight: 0.6,
    // Two brokers hand over their partitions, and both take them back.
    tries: 4,
    only: 'kafka',
    async inject(world, _random, span) {
      const cluster = clusterOf(world);
      await cluster.kill([1, 2], 'SIGTERM');
      await cluster.agreed('one replica to be left', (all) => all.every(({ inSync }) => inSync < 2));
      const since = Date.now();
      const cause = await within(patienceMs, async () => {
        const recorded = await recordedCause(world, since);
        return /replica/i.test(recorded ?? '') && recorded;
      });
      span.mended = await cluster.revive();
      span.end = Date.now();
      return cause;
    },
  },
  {
    name: 'partitions-added',
    layer: 'sink',
    weight: 0.7,
    tries: 0,
    only: 'kafka',
    async inject(world, random) {
      const cluster = clusterOf(world);
      const topic = random.pick(['orders', 'payments']);
      const count = (await cluster.partitions()).filter((partition) => partition.topic === topic).length + 1;
      await cluster.admin((admin) => admin.createPartitions({ topicPartitions: [{ topic, count }] }));
      await cluster.agreed('the new partition', (all) => all.filter((p) => p.topic === topic).length === count);
      return `${topic} has ${count} partitions`;
    },
  },
];
