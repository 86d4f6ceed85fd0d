import { baselineCommit } from './builds.ts';
import { type Results, summaryOf } from './results.ts';
import { cloudSinks, trials } from './trials.ts';
import { atLeast, atMost, type Bound, eitherOf, memoryLimitMiB, under, type Verdict, verdictOf } from './verdicts.ts';

const mysqlBacklogs = {
  'mysql-busy-10': '10 aggregates',
  'mysql-dead-head': 'beside a DEAD head',
  'mysql-backlog': 'ten times the backlog',
};

function highestPeak(results: Results): number {
  const bound = trials.filter(({ name, ours }) => ours && !cloudSinks.includes(name.split('/')[0]));
  const peaks = bound.flatMap(({ name }) => summaryOf(results, name, 'peakRssMiB')?.max ?? []);
  return peaks.length > 0 ? Math.max(...peaks) : Number.NaN;
}

/** Judges each target from the medians. A missing figure is NaN, which carries through to the verdict. */
export function judge(results: Results): Verdict[] {
  const median = (figure: string) => (trial: string) => summaryOf(results, trial, figure)?.median ?? Number.NaN;
  const [rate, p99, memory, cpu] = [
    median('eventsPerSecond'),
    median('latencyP99Ms'),
    median('peakRssMiB'),
    median('cpuPercent'),
  ];
  const ratio = (what: string, value: number, bound?: Bound) => verdictOf(what, value, '×', bound);
  const debezium = (name: string) => [`${name}/debezium-shipped`, `${name}/debezium-batches`];
  const ours = rate('drain/relay');
  const toOurs = (what: string, name: string, bound?: Bound) =>
    ratio(`${what}, to our drain rate`, rate(`${name}/relay`) / ours, bound);
  const toReference = (what: string, name: string) =>
    ratio(`${what}, to the reference query`, rate(`${name}/relay`) / rate(`${name}/reference`), atLeast(50));
  const sameMemory = (what: string, name: string, subject = 'relay') =>
    ratio(`${what}, to our drain's memory`, memory(`${name}/${subject}`) / memory('drain/relay'), atMost(1.1));
  const [databaseCpu, fromFirst] = [median('databaseCpuMicrosPerEvent'), median('eventsPerSecondFromFirst')];
  const toBaseline = (what: string, trial: string, bound: Bound) => {
    const baseline = summaryOf(results, trial, 'databaseCpuMicrosPerEvent', 'baseline')?.median ?? Number.NaN;
    return ratio(`database CPU ${what}, to ${baselineCommit}'s drain`, databaseCpu(trial) / baseline, bound);
  };
  const deleting = rate('drain/delete') / rate('drain/debezium-tuned');
  const replayTime = (trial: string) => median('replaySeconds')(trial) / median('events')(trial);
  const debeziumRate = Math.max(...debezium('drain').map(rate));
  const debeziumP99 = Math.min(...debezium('latency').map(p99));
  // A limit must hold in every run, not in the median one.
  const peak = (...names: string[]) =>
    Math.max(
      ...names.map(
        (name) => summaryOf(results, name.includes('/') ? name : `${name}/relay`, 'peakRssMiB')?.max ?? Number.NaN,
      ),
    );
  const toMysqlDebezium = (what: string, figure: typeof rate, name: string, setting: string, bound?: Bound) =>
    ratio(`MySQL: ${what}`, figure(`mysql-${name}/relay`) / figure(`mysql-${name}/debezium-${setting}`), bound);
  const replicas = ratio(
    '20 ms sink: 3 replicas to 1',
    rate('slow-sink/20ms-3-replicas') / rate('slow-sink/20ms'),
    atLeast(2),
  );
  const alone = ratio(
    '20 ms sink: 1 replica, to its undelayed rate',
    rate('slow-sink/20ms') / rate('slow-sink/no-delay'),
    atLeast(0.8),
  );

  return [
    ratio('drain, to Debezium', ours / debeziumRate, atLeast(1)),
    ratio('the same, as an aim', ours / debeziumRate, atLeast(1.5)),
    ratio('drain, to Debezium as shipped', ours / rate('drain/debezium-shipped'), atLeast(1.2)),
    ratio('drain, to Debezium tuned', ours / rate('drain/debezium-tuned'), atLeast(1)),
    ratio('drain with `deleteOnPublish`, to Debezium tuned', deleting, atLeast(1.2)),
    ratio('the same with `deleteOnPublish`, as an aim', deleting, atLeast(1.5)),
    toBaseline('in a drain', 'drain/relay', atMost(0.7)),
    toBaseline('with `deleteOnPublish`', 'drain/delete', atMost(0.5)),
    verdictOf(
      'database CPU added to the bare inserts at 1,000 events/s',
      databaseCpu('latency/relay') - databaseCpu('latency/no-reader'),
      'µs',
      atMost(150),
    ),
    ratio('drain with no broker, to the ceiling', rate('drain/no-broker') / rate('drain/ceiling'), atLeast(0.85)),
    toOurs('10 aggregates', 'busy-10', atLeast(0.7)),
    toReference('10 aggregates', 'busy-10'),
    toOurs('1 aggregate', 'busy-1', atLeast(0.7)),
    toReference('1 aggregate', 'busy-1'),
    toOurs('beside a DEAD head', 'dead-head', atLeast(0.7)),
    ratio('the same, counted from the first event out', fromFirst('dead-head/relay') / ours, atLeast(0.8)),
    ratio('the same, with our drain rate counted so too', fromFirst('dead-head/relay') / fromFirst('drain/relay')),
    toOurs('beside blocked aggregates', 'blocked', atLeast(0.7)),
    toOurs('ten times the backlog', 'backlog', atLeast(0.8)),
    sameMemory('ten times the backlog', 'backlog'),
    ratio('ten times the backlog, drained to the end, to our drain rate', rate('backlog/whole') / ours, atLeast(0.8)),
    sameMemory('ten times the backlog, drained to the end', 'backlog', 'whole'),
    toOurs('retained rows and the reaper', 'retained', atLeast(0.8)),
    sameMemory('retained rows and the reaper', 'retained'),
    ratio('100,000 events: 10 aggregates to 100,000', rate('small-10/relay') / rate('small/relay'), atLeast(0.5)),
    ratio("p99 latency, to Debezium's", p99('latency/relay') / debeziumP99, under(0.5)),
    ratio('the same beside blocked aggregates', p99('latency-blocked/relay') / debeziumP99, under(0.5)),
    verdictOf('p99 latency, as an aim', p99('latency/relay'), 'ms', atMost(25)),
    ratio("p99 latency, to Debezium's tuned", p99('latency/relay') / p99('latency/debezium-tuned'), atMost(0.8)),
    verdictOf(
      'peak memory, 500-byte events',
      peak(
        ...['drain', 'busy-10', 'busy-1', 'dead-head', 'blocked', 'backlog', 'retained', 'small', 'small-10'],
        ...['beside/down', 'beside/slow', 'snapshot', 'snapshot-10', 'stale'],
      ),
      'MiB',
      atMost(memoryLimitMiB),
    ),
    verdictOf('peak memory, 400 KB events', peak('large'), 'MiB', atMost(memoryLimitMiB)),
    verdictOf('peak memory, hostile rows', peak('hostile'), 'MiB', atMost(memoryLimitMiB)),
    verdictOf(
      'peak memory, any run of ours but those to SQS, SNS, Pub/Sub and Redis',
      highestPeak(results),
      'MiB',
      atMost(memoryLimitMiB),
    ),
    ratio(
      "peak memory, to Debezium's",
      memory('drain/relay') / Math.min(...debezium('drain').map(memory)),
      atMost(1 / 3, '1/3'),
    ),
    verdictOf('idle CPU, relay and database', cpu('idle/relay'), '% of a core', under(2)),
    verdictOf('the same beside blocked aggregates', cpu('idle-blocked/relay'), '% of a core', under(5)),
    ratio(
      "a sink's `concurrency` as the limit: 3 replicas to 1",
      rate('concurrency/3-replicas') / rate('concurrency/1-replica'),
      atLeast(2),
    ),
    ...['http', 'nats', 'rabbitmq'].map((kind) =>
      ratio(`${kind}, to our rate to Kafka`, rate(`${kind}/relay`) / rate('small/relay'), atLeast(0.65)),
    ),
    ...eitherOf(replicas, alone),
    ...['http', 'nats', 'rabbitmq'].flatMap((kind) => [
      ratio(
        `${kind}, to the slower of its bare client and our rate to Kafka`,
        rate(`${kind}/relay`) / Math.min(rate(`${kind}/bare-client`), rate('small/relay')),
        atLeast(0.7),
      ),
      verdictOf(`peak memory, ${kind}`, peak(kind), 'MiB', atMost(memoryLimitMiB)),
    ]),
    ...cloudSinks.flatMap((kind) => [
      ratio(
        `${kind}, to the slower of its bare client and our rate to Kafka`,
        rate(`${kind}/relay`) / Math.min(rate(`${kind}/bare-client`), rate('small/relay')),
        atLeast(0.6),
      ),
      verdictOf(`peak memory, ${kind}`, peak(kind), 'MiB', atMost(200)),
    ]),
    ...['down', 'slow'].map((trouble) =>
      ratio(
        `beside a sink that is ${trouble}, to alone`,
        rate(`beside/${trouble}`) / rate('small/relay'),
        atLeast(0.8),
      ),
    ),
    ratio(
      'a captured one-row commit, to a plain one',
      median('commitMs')('commit/captured') / median('commitMs')('commit/plain'),
      atMost(1.8),
    ),
    ratio(
      'a captured backlog, to our rate on as many events',
      rate('captured/relay') / rate('small/relay'),
      atLeast(0.9),
    ),
    ratio('an old snapshot, to none', rate('snapshot/relay') / rate('small/relay')),
    ratio('the same over 10 aggregates', rate('snapshot-10/relay') / rate('small-10/relay')),
    ratio('stale statistics, to fresh', rate('stale/relay') / rate('small/relay')),
    ratio(
      "a replay's time for each event: 1,000,000 aggregates to 100,000",
      replayTime('replay/1m') / replayTime('replay/100k'),
      atMost(1.5),
    ),
    verdictOf('peak memory, a replay of 1,000,000 aggregates', peak('replay/1m'), 'MiB', atMost(memoryLimitMiB)),
    ratio(
      "the gauges' database CPU: 3,000,000 waiting rows to 300,000",
      median('gaugesCpuMs')('gauges/3m') / median('gaugesCpuMs')('gauges/300k'),
      atMost(1.5),
    ),
    ratio(
      'MySQL: drain with no broker, to the ceiling',
      rate('mysql-drain/no-broker') / rate('mysql-drain/ceiling'),
      atLeast(0.6),
    ),
    ...Object.entries(mysqlBacklogs).map(([name, what]) =>
      ratio(`MySQL: ${what}, to our drain rate`, rate(`${name}/relay`) / rate('mysql-drain/relay'), atLeast(0.7)),
    ),
    toMysqlDebezium("p99 latency, to Debezium's", p99, 'latency', 'shipped', under(0.5)),
    toMysqlDebezium("p99 latency, to Debezium's tuned", p99, 'latency', 'tuned'),
    verdictOf(
      'MySQL: peak memory',
      peak('mysql-drain', ...Object.keys(mysqlBacklogs), 'mysql-latency'),
      'MiB',
      atMost(memoryLimitMiB),
    ),
    toMysqlDebezium('drain, to Debezium', rate, 'drain', 'shipped'),
    toMysqlDebezium('drain, to Debezium tuned', rate, 'drain', 'tuned'),
  ];
}
