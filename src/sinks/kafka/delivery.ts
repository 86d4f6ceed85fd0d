import type { Message, Outcome } from '../../outbox/sink.ts';
import { lastStart, scopeOf } from './broker.ts';
import type { Cluster, Layout } from './cluster.ts';
import { Fault } from './faults.ts';
import type { Locator } from './locator.ts';
import { estimateBytes, groupBy } from './records.ts';
import { Retry } from './retry.ts';

/** One call of `publish`. */
export interface Job {
  readonly run: readonly Message[];
  readonly keyHash: number;
  readonly mayStart: () => boolean;
  readonly resolve: (outcome: Outcome) => void;
  /** How many messages from the start of the run are being written, and their estimated size. */
  count: number;
  bytes: number;
}

export interface Destination {
  readonly name: string;
  readonly cluster: Cluster;
  readonly locator: Locator;
  /** Told the size of a batch of several messages that the broker found too large. */
  tooLarge(bytes: number): void;
}

/** Jobs that travel as one record batch, so that each is stored whole or not at all. */
export interface Delivery {
  readonly partition: number;
  readonly jobs: readonly Job[];
  /** By `performance.now()`. */
  readonly deadline: number;
  /** What ended the last try that may have been written. */
  readonly doubt?: Fault | undefined;
}

/** Answers every job by the deadline. Resolves to the fault, if it was the partition's and not some message's. */
export async function deliver(topic: Destination, delivery: Delivery): Promise<Fault | undefined> {
  const { partition, jobs, deadline } = delivery;
  const { settings } = topic.cluster;
  const scope = scopeOf({ topic: topic.name, partition });
  const retry = new Retry(deadline, settings);
  let { doubt } = delivery;
  let fault: Fault | undefined;

  do {
    const layout = (fault ? undefined : topic.locator.cached()) ?? (await topic.locator.fresh(deadline));
    if (performance.now() >= lastStart(deadline, settings)) {
      fault ??= layout instanceof Fault ? layout : new Fault(`the publish timeout ran out for ${scope}`);
      break;
    }
    if (layout instanceof Fault) {
      fault = layout;
      continue;
    }
    if (jobs.some((job) => job.keyHash % layout.length !== partition)) {
      return repartition(topic, { ...delivery, doubt }, layout);
    }
    fault = await tryOnce(topic, delivery, layout, fault !== undefined);
    if (!fault) {
      for (const job of jobs) job.resolve({ kind: 'CONFIRMED', count: job.count, scope });
      return undefined;
    }
    if (fault.kind === 'size' || fault.kind === 'content') return bisect(topic, { ...delivery, doubt }, fault);
    if (fault.kind !== 'unwritten') doubt = fault;
    // Doubt costs the rows an attempt, so it is worth all the time there is to turn it into a confirmation.
  } while (await retry.again(doubt && fault.patienceMs > 0 ? Infinity : fault.patienceMs));

  const outcome: Outcome = doubt ? ambiguous(doubt, fault, scope) : { kind: 'UNAVAILABLE', cause: fault.message };
  for (const job of jobs) job.resolve(outcome);
  return fault;
}

async function tryOnce(
  topic: Destination,
  { partition, jobs, deadline }: Delivery,
  layout: Layout,
  troubled: boolean,
): Promise<Fault | undefined> {
  const place = layout[partition];
  if (!place?.leader) return new Fault(`Kafka partition ${scopeOf({ topic: topic.name, partition })} has no leader`);
  const messages: Message[] = [];
  for (const { run, count } of jobs) {
    for (let index = 0; index < count; index++) messages.push(run[index] as Message);
  }
  const cohort = `${troubled ? '' : topic.name} ${place.inSync}`;
  const write = { topic: topic.name, partition, messages, bytes: bytesOf(jobs), deadline, cohort };
  return topic.cluster.broker(place.leader).produce(write);
}

/** The topic gained partitions, or was made anew, since these jobs were queued. */
async function repartition(topic: Destination, delivery: Delivery, layout: Layout): Promise<undefined> {
  const groups = groupBy(delivery.jobs, (job) => job.keyHash % layout.length);
  await Promise.all([...groups].map(([partition, jobs]) => deliver(topic, { ...delivery, partition, jobs })));
}

/** A broker refuses a batch as a whole. Only a message that it refuses alone is to blame. */
async function bisect(topic: Destination, delivery: Delivery, refusal: Fault): Promise<Fault | undefined> {
  const { jobs, doubt, partition } = delivery;
  const first = jobs[0] as Job;
  if (jobs.length === 1 && first.count === 1) {
    const scope = scopeOf({ topic: topic.name, partition });
    first.resolve(doubt ? ambiguous(doubt, refusal, scope) : { kind: 'REJECTED_AFTER_BROKER', cause: refusal.message });
    return undefined;
  }
  if (refusal.kind === 'size') topic.tooLarge(bytesOf(jobs));
  if (jobs.length === 1) {
    // The second half of a run is not tried: it must not be stored unless the first is.
    first.count >>= 1;
    first.bytes = first.run.slice(0, first.count).reduce((sum, message) => sum + estimateBytes(message), 0);
    return deliver(topic, delivery);
  }
  const half = jobs.length >> 1;
  const fault = await deliver(topic, { ...delivery, jobs: jobs.slice(0, half) });
  return (await deliver(topic, { ...delivery, jobs: jobs.slice(half) })) ?? fault;
}

function ambiguous(doubt: Fault, last: Fault, scope: string): Outcome {
  const cause = doubt.message === last.message ? doubt.message : `${doubt.message}; then ${last.message}`;
  return { kind: 'AMBIGUOUS', cause, outage: doubt.kind === 'outage', scope };
}

const bytesOf = (jobs: readonly Job[]): number => jobs.reduce((sum, job) => sum + job.bytes, 0);
