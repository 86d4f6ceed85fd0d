import { appendFile, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Mapping } from './application.ts';
import { type Link, Network } from './network.ts';
import { type Daemon, eventually, freePort, type Sandbox } from './processes.ts';

interface Node {
  readonly data: string;
  readonly port: number;
  daemon: Daemon;
}

// No fault here loses the page cache, so fsync would only cost time. Commits still wait for the standby.
const configuration = `
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
synchronous_standby_names = '*'
wal_retrieve_retry_interval = 200ms
wal_keep_size = 256MB
max_wal_size = 128MB
max_connections = 50
superuser_reserved_connections = 8
autovacuum_naptime = 5s
lc_messages = 'C'
`;

/** PostgreSQL with a synchronous standby. Relays reach it through `network`, each by an entry of its own in one of two banks. */
export class Database {
  readonly network = new Network();
  /** Where relays are sent instead of the primary. */
  detour: number | undefined;
  /** Set if the writers write to a table of their own, which the relay captures. */
  readonly mapping: Mapping | undefined;
  /** The outbox's column with the id that the writer gave. */
  readonly idColumn: string;
  /** SQL for the number of a row's event in the ledger. */
  readonly number: string;
  primary!: Node;
  standby!: Node;
  readonly #sandbox: Sandbox;
  #pool!: pg.Pool;
  #nodes = 0;
  #relays = 0;
  /** The bank of entries that leads to the primary. The other leads to the server before the last move. */
  #bank = 0;
  #formerPort = 0;
  #closedUntil: Promise<unknown> = Promise.resolve();

  constructor(sandbox: Sandbox, mapping?: Mapping) {
    this.#sandbox = sandbox;
    this.mapping = mapping;
    this.idColumn = mapping ? 'captured_id' : 'event_id';
    this.number = `substr(${this.idColumn}, 4)::integer`;
  }

  async start(relays: number): Promise<void> {
    const data = await this.#folder();
    await this.tool('initdb', ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '-N']);
    await appendFile(join(data, 'postgresql.conf'), configuration);
    this.#use(this.#launch(data, await freePort()));
    for (const role of ['relay', 'app']) await this.query(`CREATE ROLE ${role} LOGIN`, [], 'postgres');
    await this.query('CREATE DATABASE outbox OWNER relay', [], 'postgres');
    await this.#addStandby();
    this.#relays = relays;
    for (let entry = 0; entry < 2 * relays; entry++) {
      const bank = Math.floor(entry / relays);
      await this.network.add(() => (bank === this.#bank ? (this.detour ?? this.primary.port) : this.#formerPort));
    }
    this.#sandbox.defer(() => {
      this.network.close();
      void this.#pool.end();
    });
  }

  /** The application's tables, and the audit of the outbox. Runs after the product's migration. */
  async addWitnessTables(): Promise<void> {
    const sql = await readFile(new URL('witness.sql', import.meta.url), 'utf8');
    // A row that the capture has kept is DEAD from its insert, by no verdict of a relay.
    await this.query(
      sql.replace(':number', this.number).replace(':judged', this.mapping ? 'unmapped IS NULL' : 'true'),
    );
    if (!this.mapping) await this.query('GRANT INSERT ON outbox_event TO app');
  }

  url(user: string, port = this.primary.port, database = 'outbox'): string {
    return `postgres://${user}@127.0.0.1:${port}/${database}`;
  }

  relayUrl(slot: number): string {
    return this.url('relay', this.network.ports[this.#bank * this.#relays + slot]);
  }

  slotOf(link: Link): number {
    return link.entry % this.#relays;
  }

  async connect(user: string, database?: string): Promise<pg.Client> {
    const client = new pg.Client(this.url(user, this.primary.port, database)).on('error', () => {});
    await client.connect();
    return client;
  }

  /** As the superuser, directly. Waits out whatever fault is in force. */
  async query(text: string, values: unknown[] = [], database?: string): Promise<pg.QueryResultRow[]> {
    const deadline = Date.now() + 180_000;
    for (;;) {
      try {
        if (database === undefined) {
          await this.#closedUntil;
          return (await this.#pool.query(text, values)).rows;
        }
        const client = await this.connect('postgres', database);
        await client.query('SET synchronous_commit = local');
        return (await client.query(text, values).finally(() => client.end())).rows;
      } catch (error) {
        const passing = !(error instanceof pg.DatabaseError) || /^(08|53|55|57|3D)/.test(error.code ?? '');
        if (!passing || Date.now() > deadline) throw error;
        await sleep(100);
      }
    }
  }

  /** Holds back the harness's own queries of the outbox database, while `action` replaces it. */
  async exclusively(action: () => Promise<void>): Promise<void> {
    this.#closedUntil = eventually('queries to end', () => this.#pool.idleCount === this.#pool.totalCount, 5).then(
      action,
    );
    await this.#closedUntil;
  }

  async count(from: string, values: unknown[] = []): Promise<number> {
    return (await this.query(`SELECT count(*)::int AS n FROM ${from}`, values))[0]?.n;
  }

  tool(name: string, args: string[]): Promise<string> {
    return this.#sandbox.run(name, args, { unprivileged: true });
  }

  /** Resolves once a commit can be acknowledged. */
  async writable(): Promise<void> {
    await eventually('the standby', () => this.count("pg_stat_replication WHERE sync_state = 'sync'"));
  }

  async restart(): Promise<void> {
    await this.primary.daemon.stop('SIGINT');
    this.primary = this.#launch(this.primary.data, this.primary.port);
    await this.writable();
  }

  /** The primary stops dead, with no checkpoint and no goodbye. Its standby is promoted and given a new standby. */
  async failOver(): Promise<void> {
    const old = this.primary;
    await old.daemon.stop('SIGQUIT');
    this.#use(this.standby);
    await this.query('SELECT pg_promote(true, 180)');
    await this.#addStandby();
    await rm(old.data, { recursive: true });
  }

  /** The standby becomes the primary, under new URLs. The old primary stays up and writable for the relays alone. */
  async move() {
    const old = this.primary;
    const onOld = async (text: string) => {
      const client = new pg.Client(this.url('postgres', old.port, 'postgres')).on('error', () => {});
      await client.connect();
      return (await client.query(text).finally(() => client.end())).rows;
    };
    await this.exclusively(async () => {
      await onOld('ALTER ROLE app NOLOGIN');
      await onOld("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'app'");
      [this.#formerPort, this.#bank] = [old.port, 1 - this.#bank];
      this.#use(this.standby);
      await this.query('SELECT pg_promote(true, 180)', [], 'postgres');
    });
    await onOld("ALTER SYSTEM SET synchronous_standby_names = ''");
    await onOld('SELECT pg_reload_conf()');
    await this.#addStandby();
    await this.query('ALTER ROLE app LOGIN');
    return {
      relaySessions: async () => (await onOld("SELECT FROM pg_stat_activity WHERE usename = 'relay'")).length,
      async remove() {
        await old.daemon.stop('SIGQUIT');
        await rm(old.data, { recursive: true });
      },
    };
  }

  /** PgBouncer in transaction mode, with fewer server connections than the relays have clients. */
  async startPooler(): Promise<{ port: number; daemon: Daemon }> {
    const port = await freePort();
    const [file, users] = ['pgbouncer.ini', 'pgbouncer.users'].map((name) => join(this.#sandbox.folder, name));
    await writeFile(users, '"relay" ""\n"postgres" ""\n');
    await writeFile(
      file,
      `[databases]
outbox = host=127.0.0.1 port=${this.primary.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = ${users}
stats_users = postgres
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`,
    );
    const daemon = this.#sandbox.start('pgbouncer', 'pgbouncer', [file], { unprivileged: true });
    await eventually('PgBouncer', () => daemon.output().includes('process up'));
    return { port, daemon };
  }

  async #addStandby(): Promise<void> {
    const data = await this.#folder();
    await this.tool('pg_basebackup', ['-d', this.url('postgres'), '-D', data, '-R', '-N', '-c', 'fast']);
    this.standby = this.#launch(data, await freePort());
    await this.writable();
  }

  #folder(): Promise<string> {
    return this.#sandbox.unprivilegedFolder(`postgres-${this.#nodes++}`);
  }

  #launch(data: string, port: number): Node {
    const options = { unprivileged: true, lastSignal: 'SIGQUIT' } as const;
    const daemon = this.#sandbox.start(`postgres-${port}`, 'postgres', ['-D', data, '-p', String(port)], options);
    return { data, port, daemon };
  }

  #use(node: Node): void {
    void this.#pool?.end();
    this.primary = node;
    this.#pool = new pg.Pool({ connectionString: this.url('postgres'), max: 3, options: '-c synchronous_commit=local' })
      .on('error', () => {})
      .on('connect', (client) => client.on('error', () => {}));
  }
}
