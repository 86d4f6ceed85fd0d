import { setTimeout as sleep } from 'node:timers/promises';
import type { Transition } from '../checker/records.ts';
import type { Mapping } from './application.ts';
import { type Link, type Moment, Network } from './network.ts';
import { eventually, type Sandbox } from './processes.ts';

// biome-ignore lint/suspicious/noExplicitAny: each query has its own columns.
export type Row = Record<string, any>;

export interface Connection {
  query(sql: string): Promise<unknown>;
  end(): Promise<void>;
}

export interface NewEvent {
  readonly id: string;
  readonly aggregate: string;
  readonly type: string;
  readonly payload: string;
}

/** A connection of the application's. */
export interface Writer extends Connection {
  /** Locks the aggregates, and raises each one's version as often as it is named. Gives the new versions. */
  raise(aggregates: readonly string[]): Promise<Map<string, number>>;
  /** Inserts the transaction's receipt, and its events in their order. */
  insert(transaction: number, occurredAt: string, events: readonly NewEvent[]): Promise<void>;
  /** Deletes rows of the application's own table. */
  remove(ids: readonly string[]): Promise<void>;
  /** Whether the statement itself is wrong, which no fault explains. */
  isMistake(error: unknown): boolean;
}

/** The server that the relays are to leave. */
export interface FormerServer {
  relaySessions(): Promise<number>;
  remove(): Promise<void>;
}

/**
 * What the rig asks of a database: a primary whose commits wait for a standby, with the users `relay` and `app`.
 * Relays reach it through `network`, each by an entry of its own in one of two banks.
 */
export abstract class Database {
  readonly network = new Network();
  /** Set if the writers write to a table of their own, which the relay captures. */
  readonly mapping: Mapping | undefined;
  /** The outbox's column with the id that the writer gave. */
  readonly idColumn: string;
  /** Where relays are sent instead of the primary. */
  detour: number | undefined;
  protected readonly sandbox: Sandbox;
  #relays = 0;
  /** The bank of entries that leads to the primary. The other leads to the server before the last move. */
  #bank = 0;
  #formerPort = 0;
  #closedUntil: Promise<unknown> = Promise.resolve();
  #queries = 0;

  abstract readonly primary: { readonly port: number };
  /** Moments in a relay's talk with it. */
  abstract readonly moments: Record<'outcomesSent' | 'committed', Moment>;
  abstract readonly sql: {
    /** The number of a row's event in the ledger. */
    readonly number: string;
    /** Whether a row is DEAD, in a form that an index answers. */
    readonly isDead: string;
    /** The version of the mapping that a copy met. */
    readonly mappingMet: string;
    /** What to count for the relays' sessions, and for those of them that wait for a table. */
    readonly relaySessions: string;
    readonly relaysLockedOut: string;
    /** Statements that lock the outbox until their connection ends, by the name of the mode. */
    readonly tableLocks: Record<string, string>;
    /** A time, given in milliseconds since 1970. */
    time(ms: number): string;
  };
  /** What a client is told when the connections have run out. */
  abstract readonly tooManyConnections: string;

  abstract describe(): Promise<string>;
  abstract url(user: string, port?: number): string;
  abstract connectWriter(): Promise<Writer>;
  abstract connectAdministrator(): Promise<Connection>;
  /** The application's tables, and the audit of the outbox. Runs after the product's migration. */
  abstract addWitnessTables(): Promise<void>;
  /** What the audit has seen since the last call. It may keep some back until the `last`. */
  abstract harvest(last: boolean): Promise<Transition[]>;
  /** Marks an event PUBLISHED by a plain UPDATE, whose commit outlasts a failover. */
  abstract markPublished(id: string): Promise<void>;
  /** Resolves once a commit can be acknowledged. */
  abstract writable(): Promise<void>;
  /** These three resolve with what showed that it happened, once the database is writable again. */
  abstract restart(): Promise<string>;
  abstract crash(): Promise<string>;
  /** The primary stops dead. Its standby is promoted and given a new standby. */
  abstract failOver(): Promise<string>;
  /** The standby becomes the primary, under new URLs. The old primary stays up and writable for the relays alone. */
  abstract move(): Promise<FormerServer>;
  /** Starts both servers, and makes the users and, under a capture, the application's table. */
  protected abstract create(): Promise<void>;
  protected abstract queryOnce(text: string, values: unknown[]): Promise<Row[]>;
  /** Whether a fault explains the error. */
  protected abstract isPassing(error: unknown): boolean;

  constructor(sandbox: Sandbox, mapping?: Mapping) {
    this.sandbox = sandbox;
    this.mapping = mapping;
    this.idColumn = mapping ? 'captured_id' : 'event_id';
  }

  async start(relays: number): Promise<void> {
    await this.create();
    this.#relays = relays;
    for (let entry = 0; entry < 2 * relays; entry++) {
      const bank = Math.floor(entry / relays);
      await this.network.add(() => (bank === this.#bank ? (this.detour ?? this.primary.port) : this.#formerPort));
    }
    this.sandbox.defer(() => this.network.close());
  }

  relayUrl(slot: number): string {
    return this.url('relay', this.network.ports[this.#bank * this.#relays + slot]);
  }

  slotOf(link: Link): number {
    return link.entry % this.#relays;
  }

  /** As the administrator, directly, with `$1` and so on for the values. Waits out whatever fault is in force. */
  query(text: string, values: unknown[] = []): Promise<Row[]> {
    return this.patiently(async () => {
      await this.#closedUntil;
      this.#queries++;
      return this.queryOnce(text, values).finally(() => this.#queries--);
    });
  }

  async count(from: string, values: unknown[] = []): Promise<number> {
    return Number((await this.query(`SELECT count(*) AS n FROM ${from}`, values))[0].n);
  }

  /** Holds back the harness's own queries of the outbox database, while `action` replaces it. */
  async exclusively(action: () => Promise<void>): Promise<void> {
    this.#closedUntil = eventually('queries to end', () => this.#queries === 0, 5).then(action);
    await this.#closedUntil;
  }

  /** The relays' present URLs go on leading to the present primary, and new ones to whichever follows it. */
  protected renewUrls(): void {
    [this.#formerPort, this.#bank] = [this.primary.port, 1 - this.#bank];
  }

  protected async patiently<T>(attempt: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + 180_000;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!this.isPassing(error) || Date.now() > deadline) throw error;
        await sleep(100);
      }
    }
  }
}
