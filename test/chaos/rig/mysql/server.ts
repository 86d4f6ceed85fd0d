import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import { repositoryRoot } from '../../../support/tools.ts';
import type { Row } from '../database.ts';
import { type Daemon, eventually, freePort, type Sandbox } from '../processes.ts';

const password = 'chaos';

const flags = [
  // The proxies read what passes.
  'tls-version=',
  'character-set-server=utf8mb4',
  'max-connections=60',
  'log-bin-trust-function-creators',
  // No fault here loses the page cache, so fsync would only cost time.
  'sync-binlog=0',
  'innodb-flush-log-at-trx-commit=2',
  'innodb-flush-method=nosync',
  // A commit is neither seen nor acknowledged until the replica has it, however long that takes.
  'plugin-load=semisync_source.so;semisync_replica.so;mysql_clone.so',
  'rpl-semi-sync-source-enabled',
  'rpl-semi-sync-source-timeout=3600000',
  'rpl-semi-sync-replica-enabled',
  'gtid-mode=ON',
  'enforce-gtid-consistency',
  'log-replica-updates=OFF',
  'replica-parallel-workers=0',
  'skip-replica-start',
  // Neither is read, and they take time at each start and statement.
  'performance-schema-instrument=%=OFF',
  'performance-schema-instrument=error=ON',
];

/** The rig's own sessions are proof against `odd-defaults`. */
const sessionSettings = `SET autocommit = 1, sql_mode = 'STRICT_ALL_TABLES', transaction_isolation = 'REPEATABLE-READ',
  completion_type = 'NO_CHAIN', sql_safe_updates = 0, sql_select_limit = 18446744073709551615, wait_timeout = 28800,
  lock_wait_timeout = 180, innodb_lock_wait_timeout = 180`;

/** One mysqld. */
export class Server {
  readonly port: number;
  daemon!: Daemon;
  readonly #sandbox: Sandbox;
  readonly #folder: string;
  #idle: mysql.Connection[] = [];

  private constructor(sandbox: Sandbox, port: number) {
    this.port = port;
    this.#sandbox = sandbox;
    this.#folder = join(sandbox.folder, `mysql-${port}`);
  }

  /** An empty server, or a read-only copy of another. */
  static async create(sandbox: Sandbox, original?: Server): Promise<Server> {
    const server = new Server(sandbox, await freePort());
    const file = (name: string) => join(server.#folder, name);
    await mkdir(server.#folder);
    await writeFile(file('password'), password);
    if (original) {
      await original.query(`CLONE LOCAL DATA DIRECTORY = ${mysql.escape(file('data'))}`);
      await writeFile(file('initialised'), '');
    }
    await server.start(original ? ['--read-only'] : []);
    return server;
  }

  async start(more: string[] = []): Promise<void> {
    const args = [this.#folder, '127.0.0.1', `${this.port}`, ...flags.map((flag) => `--${flag}`), ...more];
    this.daemon = this.#sandbox.start(`mysql-${this.port}`, `${repositoryRoot}hack/lib/mysql`, args);
    await eventually('MySQL to start', () => {
      if (this.daemon.child.exitCode !== null) throw new Error(`MySQL did not start:\n${this.daemon.output()}`);
      return this.query('SELECT 1').catch(() => false);
    });
  }

  async remove(): Promise<void> {
    await this.daemon.stop('SIGKILL');
    await rm(this.#folder, { recursive: true });
  }

  async connect(user: 'admin' | 'app', database?: string): Promise<mysql.Connection> {
    const connection = await mysql.createConnection({
      ...{ socketPath: join(this.#folder, 'socket'), user, password: user === 'admin' ? password : '', database },
      ...{ charset: 'utf8mb4', multipleStatements: true, decimalNumbers: true, connectTimeout: 60_000 },
    });
    connection.on('error', () => {});
    await connection.query(sessionSettings);
    return connection;
  }

  /** As the administrator, on a connection of its own. */
  async query(sql: string): Promise<Row[]> {
    const connection = await this.connect('admin');
    return (await connection.query<Row[]>(sql).finally(() => connection.destroy()))[0];
  }

  /** The same in the outbox's database, on a connection that is kept. It holds no lock on a gap. */
  async queryOutbox(sql: string): Promise<Row[]> {
    const kept = this.#idle.pop();
    const connection = kept ?? (await this.connect('admin', 'outbox'));
    try {
      if (!kept) await connection.query("SET transaction_isolation = 'READ-COMMITTED'");
      const [rows] = await connection.query<Row[]>(sql);
      this.#idle.push(connection);
      return rows;
    } catch (error) {
      for (const each of [connection, ...this.#idle.splice(0)]) each.destroy();
      throw error;
    }
  }

  async sessionsOf(user: string): Promise<number[]> {
    const rows = await this.query(`SELECT id AS id FROM performance_schema.processlist WHERE user = '${user}'`);
    return rows.map(({ id }) => id);
  }

  /** Gives how many of the user's sessions were still there to be hit. */
  async kill(what: 'CONNECTION' | 'QUERY', user: string): Promise<number> {
    const kills = (await this.sessionsOf(user)).map((id) => this.query(`KILL ${what} ${id}`));
    return (await Promise.allSettled(kills)).filter(({ status }) => status === 'fulfilled').length;
  }

  /** How often it has answered the relays with one of these errors, since it started. */
  async errorsOfRelays(...names: string[]): Promise<number> {
    const [{ raised }] = await this.query(
      `SELECT COALESCE(SUM(sum_error_raised), 0) AS raised FROM performance_schema.events_errors_summary_by_user_by_error
       WHERE user = 'relay' AND error_name IN (${mysql.escape(names)})`,
    );
    return raised;
  }

  async follow(source: Server): Promise<void> {
    await this.query(
      `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${source.port}, SOURCE_USER = 'replica',
         SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 86400;
       START REPLICA`,
    );
  }

  /** Applies all that it has received, which is every commit that anyone has seen, and forgets its source. */
  async stopFollowing(): Promise<void> {
    await this.query('STOP REPLICA IO_THREAD');
    const [{ late }] = await this.query(
      `SELECT WAIT_FOR_EXECUTED_GTID_SET(received_transaction_set, 180) AS late
       FROM performance_schema.replication_connection_status`,
    );
    if (late !== 0) throw new Error(`the replica did not catch up:\n${this.daemon.output()}`);
    await this.query('STOP REPLICA; RESET REPLICA ALL');
  }
}
