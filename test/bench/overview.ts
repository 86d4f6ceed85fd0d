// The tables with which docs/performance.md opens. They answer a user's questions from the medians of a few trials.
import { formatNumber } from './chart.ts';
import { table } from './markdown.ts';
import { answerMs } from './replicas.ts';
import { type Results, summaryOf } from './results.ts';

/** The load for which the sizing table gives the costs of a busy relay, in events a second. */
const busyRate = 10_000;

const show = (value: number, unit = '') => (Number.isNaN(value) ? 'not measured' : `${formatNumber(value)}${unit}`);

export function overview(results: Results): Record<string, string> {
  // A missing figure is NaN, which carries through any arithmetic to its cell.
  const median = (figure: string) => (trial: string) => summaryOf(results, trial, figure)?.median ?? Number.NaN;
  const [rate, p50, p99] = ['eventsPerSecond', 'latencyP50Ms', 'latencyP99Ms'].map(median);
  const [ownCpu, databaseCpu] = ['cpuMicrosPerEvent', 'databaseCpuMicrosPerEvent'].map(median);
  const [memory, wal, insert] = ['peakRssMiB', 'walBytesPerEvent', 'insertP50Ms'].map(median);

  const sideBySide = (question: string, name: string, figure: (trial: string) => number, unit = '') => [
    question,
    ...['relay', 'debezium-shipped', 'debezium-tuned'].map((subject) => show(figure(`${name}/${subject}`), unit)),
  ];
  const answers = table(
    ['', 'outbox-relay', 'Debezium as shipped', 'Debezium tuned'],
    [
      sideBySide('**How fast:** draining a backlog', 'drain', rate, ' events/s'),
      ['the same with `reaper.deleteOnPublish`', show(rate('drain/delete'), ' events/s'), '', ''],
      sideBySide('**How late:** commit to consumer at 1,000 events/s, p50', 'latency', p50, ' ms'),
      sideBySide('the same, p99', 'latency', p99, ' ms'),
      sideBySide('**How much memory:** the peak in a drain', 'drain', memory, ' MiB'),
      sideBySide('**What it costs the database:** CPU for each event of a drain', 'drain', databaseCpu, ' µs'),
      sideBySide("WAL for each event, the application's insert included", 'latency', wal, ' bytes'),
      sideBySide("the application's insert and commit, p50", 'latency', insert, ' ms'),
    ],
  );

  const sinks = table(
    ['to', 'events/s', 'peak MiB'],
    Object.entries({
      Kafka: 'small/relay',
      'NATS JetStream': 'nats/relay',
      'Redis Streams': 'redis/relay',
      'a RabbitMQ quorum queue': 'rabbitmq/relay',
      HTTP: 'http/relay',
      'Kafka, with events of 400 KB': 'large/relay',
    }).map(([title, trial]) => [title, show(rate(trial)), show(memory(trial))]),
  );

  const cores = (microsPerEvent: number, eventsPerSecond: number) => show((microsPerEvent * eventsPerSecond) / 1e6);
  const megabytes = (bytesPerEvent: number, eventsPerSecond: number) => show((bytesPerEvent * eventsPerSecond) / 1e6);
  const added = (figure: (trial: string) => number) => figure('latency/relay') - figure('latency/no-reader');
  const idle = (figure: string) => show(median(figure)('idle/relay') / 100);
  const sizing = table(
    ['load', "the relay's cores", "the database's cores", 'WAL, MB/s'],
    [
      ['idle', idle('relayCpuPercent'), idle('databaseCpuPercent'), ''],
      [
        '1,000 events/s, sent as they are committed',
        ...[cores(ownCpu('latency/relay'), 1000), cores(added(databaseCpu), 1000), megabytes(added(wal), 1000)],
      ],
      [
        `each ${formatNumber(busyRate)} events/s of a backlog`,
        ...[ownCpu, databaseCpu].map((cpu) => cores(cpu('drain/relay'), busyRate)),
        megabytes(wal('drain/relay'), busyRate),
      ],
    ],
  );

  const ratio = (what: string, figure: (trial: string) => number, trial: string, other: string) => [
    what,
    show(figure(trial) / figure(other), ' ×'),
  ];
  const losses = table(
    ['comparison', 'measured'],
    [
      ratio("drain rate on MySQL, to Debezium's as shipped", rate, 'mysql-drain/relay', 'mysql-drain/debezium-shipped'),
      ratio("the same, to a tuned Debezium's", rate, 'mysql-drain/relay', 'mysql-drain/debezium-tuned'),
      ratio("database CPU in a drain, to Debezium's", databaseCpu, 'drain/relay', 'drain/debezium-shipped'),
      ratio('WAL, to that of the bare inserts', wal, 'latency/relay', 'latency/no-reader'),
      ratio("the application's insert, to one into a bare table", insert, 'latency/relay', 'latency/no-reader'),
      ratio('rate through 3,000,000 events, to that through 300,000', rate, 'backlog/whole', 'drain/relay'),
      ratio("the relay's CPU for an event to HTTP, to one to Kafka", ownCpu, 'http/relay', 'small/relay'),
      ratio('rate of busy aggregates under an old snapshot, to none', rate, 'snapshot-10/relay', 'small-10/relay'),
    ],
  );
  const scaling = (limit: string, change: string, trial: string, one: string) => [
    ...[limit, change],
    ...[show(rate(one)), show(rate(trial)), show(rate(trial) / rate(one), ' ×')],
  ];
  const waiting = `\`concurrency\`: each request takes ${answerMs} ms`;
  const replicas = table(
    ['the limit', 'the change', 'one relay, events/s', 'after the change', 'ratio'],
    [
      scaling(waiting, 'three replicas', 'concurrency/3-replicas', 'concurrency/1-replica'),
      scaling('the same', 'three times the `concurrency`', 'concurrency/tripled', 'concurrency/1-replica'),
      scaling('CPU, shared with the database', 'three replicas', 'slow-sink/20ms-3-replicas', 'slow-sink/20ms'),
    ],
  );
  return { answers, sinks, sizing, replicas, losses };
}
