/** What differs between the servers. */
export interface Flavour {
  readonly mariadb: boolean;
  /** As 80402 stands for 8.4.2. */
  readonly version: number;
  readonly skipLocked: boolean;
}

export interface Statement {
  readonly sql: string;
  /** Its rows are arrays, which cost less than objects. */
  readonly asArrays?: boolean;
}

/** The rows of a query, or the number of rows that a change matched, whether or not it altered them. */
export interface Result {
  readonly rows: unknown[];
  readonly matched: number;
}

/**
 * Every session is in READ COMMITTED, utf8mb4, UTC and a strict `sql_mode` of our own. A DATETIME is read as text, a
 * binary value as a Buffer, and an integer as a number if that is exact, or else as text. A DECIMAL, such as any SUM, and
 * JSON are text. A Buffer keeps all that arrived with it in memory, so copy one that is to last. Errors have messages
 * that are fit to show, and `errorNumber` tells them apart.
 */
export interface Queryable {
  query<Row = Record<string, unknown>>(sql: string): Promise<Row[]>;
  /** Gives the number of rows that matched. */
  change(sql: string): Promise<number>;
  /** Sends the statements in one round trip. The first that fails is the last that runs. */
  batch(statements: readonly Statement[]): Promise<Result[]>;
}

/**
 * One connection, in autocommit mode. It waits 30 s for a lock, and writes nothing on a read-only server, whatever its
 * rights. It throws DatabaseFaults, or the reason of its signal.
 */
export interface Session extends Queryable {
  readonly flavour: Flavour;
  /** Commits if the work returns, and rolls back if it throws. */
  transaction<T>(work: () => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** A statement that the server has stopped, or that it never answered. */
export class TimedOut extends Error {}
/** A wait for a row or a table that ran out. */
export class LockTimedOut extends Error {}
/** The server has rolled the whole transaction back, so it can be tried again. */
export class Deadlocked extends Error {}

/** A transaction of the relay's. It begins with its first statement, in the same round trip. */
export interface Transaction extends Queryable {
  /** Like `batch`, and commits in the same round trip. */
  finish(statements: readonly Statement[]): Promise<Result[]>;
}

/**
 * The relay's connections, all to one writable server. Outside `transaction` each statement commits by itself. It also
 * throws the three errors above, and RowRefused for bad data, a constraint or a trigger's signal. It waits a second
 * for a row, and nearly the whole limit for a table or an advisory lock.
 */
export interface Database extends Queryable {
  flavour(): Promise<Flavour>;
  /** The same, with another limit on each round trip. */
  within(timeoutMs: number): Queryable;
  /**
   * Commits if the work returns, and rolls back if it throws. If the relay freezes meanwhile, the server soon ends the
   * connection, and with it its locks. With `lock`, which is SQL for a name, it holds that advisory lock throughout.
   * The work can go on after an error that undid only its statement. After any other, each further call throws it.
   */
  transaction<T>(
    work: (transaction: Transaction) => Promise<T>,
    options?: { readonly timeoutMs?: number; readonly lock?: string },
  ): Promise<T>;
  /** Grows whenever a connection is lost, after which the server may have restarted. It is never another one. */
  readonly losses: number;
  close(): Promise<void>;
}

/** The ways to a MySQL. */
export interface Server {
  createPool(defaultTimeoutMs: number, onMoved?: (why: string) => void): Database;
  /** With the relay's login, or with the one that migrates. The signal ends the connection. */
  openSession(purpose: 'command' | 'migration', signal?: AbortSignal): Promise<Session>;
}
