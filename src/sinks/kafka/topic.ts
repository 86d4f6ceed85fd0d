import { setImmediate } from 'node:timers/promises';
import type { Message } from '../../outbox/sink.ts';
import type { Cluster, Layout } from './cluster.ts';
import { type Destination, deliver, type Job } from './delivery.ts';
import { Fault } from './faults.ts';
import { Locator } from './locator.ts';
import { estimateBytes } from './records.ts';
import { Retry } from './retry.ts';

/** Half of a broker's default limit. */
const MAX_BATCH_BYTES = 512 * 1024;
/** How long a lower limit, learnt from a refusal, is kept. */
const LIMIT_MAX_AGE_MS = 5 * 60_000;

/** Queues a topic's jobs by partition, and keeps one batch in flight for each. */
export class Topic implements Destination {
  readonly name: string;
  readonly cluster: Cluster;
  readonly locator: Locator;
  #unplaced: Job[] = [];
  #placing = false;
  /** A partition has a queue here for as long as it is being drained. */
  readonly #queues = new Map<number, Job[]>();
  /** The fault that the topic was last given up on for. It is not waited out a second time. */
  #hopeless: string | undefined;
  #limit = { bytes: MAX_BATCH_BYTES, until: 0 };

  constructor(name: string, cluster: Cluster) {
    this.name = name;
    this.cluster = cluster;
    this.locator = new Locator(cluster, name);
  }

  get idle(): boolean {
    return !this.#placing && this.#queues.size === 0;
  }

  add(job: Job): void {
    this.#unplaced.push(job);
    if (!this.#placing) void this.#place();
  }

  tooLarge(bytes: number): void {
    this.#limit = { bytes: Math.min(this.#batchBytes(), bytes / 2), until: performance.now() + LIMIT_MAX_AGE_MS };
  }

  #batchBytes(): number {
    return performance.now() < this.#limit.until ? this.#limit.bytes : MAX_BATCH_BYTES;
  }

  async #place(): Promise<void> {
    this.#placing = true;
    // The calls of this turn of the event loop go together. Nothing waits for more.
    await setImmediate();
    const layout = this.locator.cached() ?? (await this.#locate());
    const jobs = this.#unplaced;
    this.#unplaced = [];
    this.#placing = false;
    this.#hopeless = layout instanceof Fault ? layout.message : undefined;
    if (layout instanceof Fault) return turnAway(jobs, layout);

    const woken: [number, Job[]][] = [];
    for (const job of jobs) {
      const partition = job.keyHash % layout.length;
      let queue = this.#queues.get(partition);
      if (!queue) {
        queue = [];
        this.#queues.set(partition, queue);
        woken.push([partition, queue]);
      }
      queue.push(job);
    }
    for (const [partition, queue] of woken) void this.#drain(partition, queue);
  }

  async #locate(): Promise<Layout | Fault> {
    const { settings } = this.cluster;
    const deadline = performance.now() + settings.publishTimeoutMs;
    const retry = new Retry(deadline, settings);
    for (;;) {
      const found = await this.locator.fresh(deadline);
      if (!(found instanceof Fault) || found.message === this.#hopeless) return found;
      if (!(await retry.again(found.patienceMs))) return found;
    }
  }

  async #drain(partition: number, queue: Job[]): Promise<void> {
    while (queue.length > 0) {
      const deadline = performance.now() + this.cluster.settings.publishTimeoutMs;
      const jobs = takeBatch(queue, this.#batchBytes());
      const fault = jobs.length > 0 ? await deliver(this, { partition, jobs, deadline }) : undefined;
      if (fault) turnAway(queue.splice(0), fault);
    }
    this.#queues.delete(partition);
  }
}

/** Starts as many jobs as fit, and fixes the prefix that each one writes. An oversized message goes alone. */
function takeBatch(queue: Job[], limit: number): Job[] {
  const batch: Job[] = [];
  let room = limit;
  let taken = 0;
  for (const job of queue) {
    const head = job.run[0] as Message;
    if (batch.length > 0 && job.bytes > room) break;
    taken++;
    if (!job.mayStart()) {
      job.resolve({ kind: 'NOT_STARTED' });
      continue;
    }
    for (let next = job.run[1]; next?.key === head.key; next = job.run[++job.count]) {
      const bytes = job.bytes + estimateBytes(next);
      if (bytes > room) break;
      job.bytes = bytes;
    }
    room -= job.bytes;
    batch.push(job);
  }
  queue.splice(0, taken);
  return batch;
}

/** For jobs of which nothing was written. */
function turnAway(jobs: readonly Job[], fault: Fault): void {
  for (const job of jobs) job.resolve({ kind: 'UNAVAILABLE', cause: fault.message });
}
