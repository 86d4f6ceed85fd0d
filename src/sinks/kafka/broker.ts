import { groupBy } from '../../outbox/group-by.ts';
import { type Address, type Connection, nameOf } from './connection.ts';
import { asFault, closedFault, Fault, produceFault } from './faults.ts';
import { produceCall } from './kafkajs.ts';
import { Pool } from './pool.ts';
import { type Batch, encodeProduce } from './records.ts';
import { hangUpFault, RequestSize } from './request-size.ts';
import { lastStart, type Settings } from './settings.ts';
import { Writer } from './writer.ts';

export interface Write extends Batch {
  readonly bytes: number;
  /** By `performance.now()`. */
  readonly deadline: number;
  /**
   * Names the writes that would be slow together.
   *
   * A reply waits for the slowest partition in its request, and a connection for its one request. So only writes of
   * one cohort share a request, as long as there are connections enough, and they are given few of those.
   */
  readonly cohort: string;
}

interface Entry extends Write {
  expiry: NodeJS.Timeout;
  settled: boolean;
  settle(fault: Fault | undefined): void;
}

const MAX_REQUESTS = 8;
const MAX_REQUESTS_PER_COHORT = 2;

const spareWriters: Writer[] = [];

/** Gathers the batches for one broker into Produce requests. */
export class Broker {
  readonly pool: Pool;
  readonly #settings: Settings;
  readonly #size: RequestSize;
  /** The cohorts in each open request. */
  readonly #requests = new Set<Set<string>>();
  /** Not a Set: V8 chains a Set's discarded tables, which would carry every message into the old generation. */
  #waiting: Entry[] = [];
  #scheduled = false;
  #throttle: NodeJS.Timeout | undefined;

  constructor(address: Address, settings: Settings, onHangUp: () => void) {
    this.pool = new Pool(address, settings, onHangUp);
    this.#settings = settings;
    this.#size = new RequestSize(address, settings.spec.maxRequestBytes);
  }

  get idle(): boolean {
    return this.pool.empty && this.#waiting.length === 0 && this.#throttle === undefined;
  }

  /** One try. Resolves by the deadline: to nothing if the partition answered code 0, and otherwise to the fault. */
  produce(write: Write): Promise<Fault | undefined> {
    if (this.#settings.closed.aborted) return Promise.resolve(closedFault());
    return new Promise((resolve) => {
      const entry: Entry = {
        ...write,
        expiry: setTimeout(() => this.#expire(entry), this.#waitMs(write)),
        settled: false,
        settle: (fault) => {
          clearTimeout(entry.expiry);
          entry.settled = true;
          resolve(fault);
        },
      };
      this.#waiting.push(entry);
      this.#schedule();
    });
  }

  close(): void {
    clearTimeout(this.#throttle);
    for (const entry of this.#waiting.splice(0)) entry.settle(closedFault());
    this.pool.close();
  }

  #waitMs({ deadline }: Write): number {
    return Math.max(1, lastStart(deadline, this.#settings) - performance.now());
  }

  #expire(entry: Entry): void {
    this.#waiting = this.#waiting.filter((other) => other !== entry);
    const why = this.#throttle ? 'is holding this client to its quota' : 'had no connection ready in time';
    entry.settle(new Fault(`Kafka broker ${nameOf(this.pool.address)} ${why}`));
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting.length === 0) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      while (!this.#throttle && this.#requests.size < MAX_REQUESTS) {
        const entries = this.#nextRequest();
        if (entries.length === 0) break;
        void this.#request(entries);
      }
    });
  }

  #nextRequest(): Entry[] {
    const open = [...this.#requests];
    const groups = [...groupBy(this.#waiting, (entry) => entry.cohort)]
      .filter(([cohort]) => open.filter((cohorts) => cohorts.has(cohort)).length < MAX_REQUESTS_PER_COHORT)
      .map(([, entries]) => entries);
    const share = Math.ceil(groups.length / (MAX_REQUESTS - open.length));
    const taken = new Map<string, Entry>();
    let bytes = 0;
    for (const entry of groups.slice(0, share).flat()) {
      if (taken.size > 0 && bytes + entry.bytes > this.#size.target) break;
      // A broker keeps only one batch per partition from a request, and its code 0 would pass for both.
      if (taken.has(scopeOf(entry))) continue;
      taken.set(scopeOf(entry), entry);
      bytes += entry.bytes;
    }
    this.#waiting = this.#waiting.filter((entry) => taken.get(scopeOf(entry)) !== entry);
    return [...taken.values()];
  }

  async #request(entries: Entry[]): Promise<void> {
    const cohorts = new Set(entries.map((entry) => entry.cohort));
    this.#requests.add(cohorts);
    try {
      await this.pool.use((connection) => this.#exchange(connection, entries));
    } catch (error) {
      for (const entry of entries) entry.settle(asFault(error));
    }
    this.#requests.delete(cohorts);
    this.#schedule();
  }

  /** Entries that it leaves for another request are removed from `entries`. */
  async #exchange(connection: Connection, entries: Entry[]): Promise<void> {
    // The settings were good enough to read metadata.
    connection.hangUpHint = undefined;
    for (const entry of entries.splice(0)) {
      clearTimeout(entry.expiry);
      // The timer may not have had its turn, if this process was paused.
      if (performance.now() > lastStart(entry.deadline, this.#settings)) this.#expire(entry);
      if (!entry.settled) entries.push(entry);
    }
    const [first] = entries;
    if (!first) return;
    const { publishTimeoutMs, codec, now } = this.#settings;
    // Half the time, so that a silent connection leaves room for a try on a new one.
    const left = Math.min(...entries.map((entry) => entry.deadline)) - performance.now();
    const timeoutMs = Math.max(1, Math.min(left, publishTimeoutMs / 2));

    const writer = spareWriters.pop() ?? new Writer();
    // The broker gives up first, so that its reply tells the stored partitions from the slow one.
    const options = { timeoutMs: timeoutMs * 0.9, timestamp: Math.floor(now()), codec };
    let body = encodeProduce(writer, entries, options);
    while (!this.#size.fits(body, bytesOf(entries))) {
      if (entries.length === 1) {
        const refusal = this.#size.refusal(body, first.messages.length);
        if (refusal) return first.settle(refusal);
        break;
      }
      this.#putBack(entries.splice(entries.length >> 1));
      body = encodeProduce(writer, entries, options);
    }
    const reply = await connection.send(produceCall(body), timeoutMs).catch((error) => {
      const { message } = asFault(error);
      throw connection.hungUp ? hangUpFault(message, body) : new Fault(message, { kind: 'outage' });
    });
    if (spareWriters.length < 4 && writer.buffer.length <= 4 * 1024 * 1024) spareWriters.push(writer);
    if (reply.clientSideThrottleTime) this.#pause(reply.clientSideThrottleTime);

    const codes = new Map<string, number>();
    for (const { topicName: topic, partitions } of reply.topics) {
      for (const { partition, errorCode } of partitions) codes.set(scopeOf({ topic, partition }), errorCode);
    }
    for (const entry of entries) {
      const scope = scopeOf(entry);
      const code = codes.get(scope);
      if (code === undefined) entry.settle(new Fault(`Kafka's reply left out ${scope}`, { kind: 'outage' }));
      else entry.settle(code === 0 ? undefined : produceFault(code, scope));
    }
  }

  #putBack(entries: Entry[]): void {
    for (const entry of entries) entry.expiry = setTimeout(() => this.#expire(entry), this.#waitMs(entry));
    this.#waiting.unshift(...entries);
    this.#schedule();
  }

  /** The broker mutes only the connection that went over a quota, and trusts the client to rest the others. */
  #pause(ms: number): void {
    if (this.#settings.closed.aborted) return;
    clearTimeout(this.#throttle);
    this.#throttle = setTimeout(() => {
      this.#throttle = undefined;
      this.#schedule();
    }, ms);
  }
}

export const bytesOf = (parts: readonly { bytes: number }[]): number =>
  parts.reduce((sum, part) => sum + part.bytes, 0);

export const scopeOf = ({ topic, partition }: Pick<Batch, 'topic' | 'partition'>): string => `${topic}/${partition}`;
