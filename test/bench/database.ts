// What the benchmark asks of a database. The folders `postgres` and `mysql` answer.
import type { Bench } from './bench.ts';
import type { Dataset } from './datasets.ts';
import type { Shape } from './events.ts';

export const engines = { postgres: 'PostgreSQL', mysql: 'MySQL' };

export type Engine = keyof typeof engines;

/** A server that nothing else uses, so that its CPU and its log belong to the trial at hand. */
export interface Server extends AsyncDisposable {
  readonly engine: Engine;
  readonly version: string;
  /** An administrator's. */
  readonly url: string;
  /** Starts a meter of the whole server. MySQL's `walBytes` are its redo log and its binary log together. */
  meter(): Promise<() => Promise<{ cpuSeconds: number; walBytes: number }>>;
  /** Writes a dataset once, for `copyOf`. */
  seed(bench: Bench, dataset: Dataset): Promise<unknown>;
  /** A fresh copy of a dataset, which leaves the server no work to do in the background. */
  copyOf(bench: Bench, dataset: Dataset): Promise<Database>;
}

/** One trial's database, with its table `outbox_event`. */
export interface Database extends AsyncDisposable {
  readonly url: string;
  count(where: string): Promise<number>;
  /** The server's time, as text that compares with `published_at`. */
  now(): Promise<string>;
  /** The payloads of the first events. */
  payloads(count: number): Promise<string[]>;
  /** A connection of the application's. */
  openWriter(): Promise<Writer>;
  /** Inserts a backlog, and leaves the server as much at rest as `copyOf` does. */
  addBacklog(shape: Shape): Promise<void>;
  /** The primary keys in the order in which the rows lie, and the two updates that take some of them to PUBLISHED. */
  bareUpdates(): Promise<{ keys: unknown[]; publish(keys: unknown[]): Promise<void> }>;
  /** For another subject: the table loses its generated columns, and every index but its primary key. */
  makePlain(): Promise<void>;
  /** Marks the present place in the server's log, for Debezium to read from. */
  markLog(name: string): Promise<LogMark>;
}

export interface Writer {
  /** Commits one event. */
  insert(aggregateId: string, payload: string): Promise<unknown>;
  close(): Promise<void>;
}

export interface LogMark {
  /** Also the name of the connector. */
  readonly name: string;
  /** The connector's settings that are special to this database. */
  readonly settings: object;
  /** Kafka Connect's offset for that place, unless the server remembers it. */
  readonly offset?: object;
  /** For when the connector has been deleted. */
  release?(): Promise<void>;
}

export const copyOf = (bench: Bench, dataset: Dataset): Promise<Database> => bench.server.copyOf(bench, dataset);
