import pg from 'pg';
import { DatabaseFault } from '../../outbox/driver.ts';
import { isDirect } from './connect.ts';
import { describeDatabaseError, sqlState } from './errors.ts';

const answerWithinMs = 10_000;

/** Differs between any two servers, a copy and its original included, but also after a restart. */
const thisRun = "concat(extract(epoch FROM pg_postmaster_start_time()), '/', current_database())";

const aboutServer = `
  SELECT ${thisRun} AS run, (SELECT oid FROM pg_database WHERE datname = current_database()) AS database,
    concat(inet_server_addr(), ':', current_setting('port')) AS address, pg_backend_pid() AS pid,
    pg_is_in_recovery() AS standby, current_setting('transaction_read_only')::boolean AS "readOnly"`;

/** What a restart keeps, whereas a new cluster or a promoted standby has its own. A hosted server may refuse either. */
const aboutLineage = [
  'SELECT system_identifier FROM pg_control_system()',
  'SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)',
];

interface Seen {
  readonly run: string;
  readonly database: number;
  readonly address: string;
  readonly pid: number;
  readonly standby: boolean;
  readonly readOnly: boolean;
}

/**
 * Keeps a pool to the first writable database that it reaches. A Secret, a host name, a list of hosts or a proxy can
 * each come to lead to another, while the connections to the first stay up.
 */
export class OneServer {
  /** Grows whenever the server is found to have restarted. */
  restarts = 0;
  #bound: { readonly run: string; readonly database: number; readonly lineage: string } | undefined;
  #left: string | undefined;
  readonly #direct = new Set<pg.Client>();
  readonly #onMoved: (why: string) => void;

  constructor(onMoved: (why: string) => void = () => {}) {
    this.#onMoved = onMoved;
  }

  /** From now on no connection is admitted. Those that are open still serve, to record what was sent. */
  leave(why: string): void {
    if (this.#left !== undefined) return;
    this.#left = why;
    this.#onMoved(why);
  }

  /** Ends a new connection, and throws, unless it leads to the database that the others do. */
  async admit(client: pg.Client): Promise<void> {
    const { stream } = client.connection;
    const timer = setTimeout(() => stream.destroy(new Error('no answer in time')), answerWithinMs);
    try {
      await this.#judge(client);
    } catch (error) {
      void client.end();
      stream.destroy();
      throw new DatabaseFault('CannotConnect', describeDatabaseError(error), { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Judges a connection that was opened for nothing else, and ends it. */
  async probe(client: pg.Client): Promise<void> {
    await this.admit(client);
    this.forget(client);
    void client.end();
    client.connection.stream.destroy();
  }

  /** For a connection that has been admitted, and is ending. */
  forget(client: pg.Client): void {
    this.#direct.delete(client);
  }

  /** What to add to a BEGIN. A pooler may give each transaction to another server, where this then fails. */
  pin(client: pg.Client): string {
    if (this.#direct.has(client) || !this.#bound) return '';
    const same = `${thisRun} = ${pg.escapeLiteral(this.#bound.run)}`;
    return `; SELECT current_setting(CASE WHEN ${same} THEN 'port' ELSE 'outbox_relay.found_another_server' END)`;
  }

  async #judge(client: pg.Client): Promise<void> {
    const { run, database, address, pid, standby, readOnly } = (await ask(client, aboutServer)) as Seen;
    if (standby) throw new Error('the database is a read-only standby: the relay starts once it is promoted');
    if (readOnly) {
      throw new Error('the database is read-only: the relay starts once default_transaction_read_only is off');
    }
    const isKnown = (): boolean => this.#bound?.run === run && this.#bound.database === database;
    if (!isKnown()) {
      const { remoteAddress, remotePort } = client.connection.stream as { remoteAddress?: string; remotePort?: number };
      const facts: unknown[] = [remoteAddress, remotePort, address, database];
      for (const text of aboutLineage) facts.push(await ask(client, text).catch(unlessRefused));
      // Another connection may have got there meanwhile.
      if (!isKnown()) this.#meet({ run, database, lineage: JSON.stringify(facts) });
    }
    if (this.#left !== undefined) throw new Error(this.#left);
    if (isDirect(client, pid)) this.#direct.add(client);
  }

  #meet(server: { run: string; database: number; lineage: string }): void {
    if (this.#left !== undefined) return;
    // No direct connection outlives a restart, so one that is open shows that these are two servers.
    if (this.#bound && (this.#bound.lineage !== server.lineage || this.#direct.size > 0)) {
      this.leave('the database URL has come to lead to another server');
      return;
    }
    if (this.#bound) this.restarts++;
    this.#bound = server;
  }
}

/** Whether this is how a BEGIN with a `pin` fails. */
export const failedPin = (error: unknown): boolean => sqlState(error) === '42704';

/** In a transaction, which a proxy that spreads reads over standbys gives to the primary. */
async function ask(client: pg.Client, text: string): Promise<unknown> {
  const [answer, end] = await Promise.allSettled([client.query(`BEGIN; ${text}`), client.query('COMMIT')]);
  if (answer.status === 'rejected') throw answer.reason;
  if (end.status === 'rejected') throw end.reason;
  return (answer.value as unknown as pg.QueryResult[])[1]?.rows[0];
}

function unlessRefused(error: unknown): null {
  if (!/^(42|0A|55|XX)/.test(sqlState(error) ?? '')) throw error;
  return null;
}
