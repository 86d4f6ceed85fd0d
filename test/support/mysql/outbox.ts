import mysql from 'mysql2/promise';
import { onTestFinished } from 'vitest';
import { fileCredentials } from '../../../src/cli/credentials.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { loadDriver } from '../../../src/stores/index.ts';
import { createOutbox, uniqueName } from '../outbox.ts';
import { statusWaits } from '../status-waits.ts';

/** An administrator's URL. */
export function sharedMysql(): string {
  if (!process.env.MYSQL_URL) throw new Error('MYSQL_URL is not set. Run under vitest, or after: hack/stack up mysql');
  return process.env.MYSQL_URL;
}

const settings = {
  charset: 'utf8mb4',
  timezone: 'Z',
  supportBigNumbers: true,
  multipleStatements: true,
  allowPublicKeyRetrieval: true,
};

/** A connection that is not the product's. `rows` resolves to the rows. */
export async function connectTo(url: string) {
  const connection = await mysql.createConnection({ uri: url, ...settings });
  connection.on('error', () => {});
  const rows = async (sql: string, values?: unknown[]) => (await connection.query(sql, values))[0];
  return Object.assign(connection, { rows });
}

/** A new, empty database. It is dropped when the test ends, with the sessions that still use it. */
export async function createMysqlDatabase({ server = sharedMysql(), cleanUp = onTestFinished } = {}) {
  const name = uniqueName('test');
  const first = await connectTo(server);
  await first.query(`CREATE DATABASE ${name}`).finally(() => first.end());
  const url = Object.assign(new URL(server), { pathname: name }).href;
  const pool = mysql.createPool({ uri: url, ...settings });
  const users: string[] = [];
  const query = async (sql: string, values?: unknown[]) => (await pool.query(sql, values))[0];
  cleanUp(async () => {
    const last = await connectTo(server);
    for (const { id } of await last.rows('SELECT id AS id FROM information_schema.processlist WHERE db = ?', [name])) {
      await last.query(`KILL ${id}`).catch(() => {});
    }
    await pool.end().catch(() => {});
    for (const user of users) await last.query(`DROP USER IF EXISTS ${user}`);
    await last.query(`DROP DATABASE IF EXISTS ${name}`).finally(() => last.end());
  });
  return {
    name,
    url,
    pool,
    query,
    /** A session of its own, for transactions. */
    connect: () => connectTo(url),
    /** A new user with these grants, such as `SELECT ON *`. */
    async createUser(...grants: string[]) {
      const user = uniqueName('user');
      users.push(user);
      await query(`CREATE USER ${user} IDENTIFIED BY 'secret-of-${user}'`);
      for (const grant of grants) await query(`GRANT ${grant} TO ${user}`);
      return { name: user, url: Object.assign(new URL(url), { username: user, password: `secret-of-${user}` }).href };
    },
  };
}

/** Like `createOutbox`, on MySQL. */
export async function createMysqlOutbox(spec = {}, { migrate = true, database = undefined, ...options } = {}) {
  const db = database ?? (await createMysqlDatabase(options));
  const outbox = await createOutbox(spec, { ...options, migrate: false, database: db });
  const driver = async (given = {}) =>
    loadDriver({
      resource: await readManifest({ file: outbox.file }),
      credentials: fileCredentials(outbox.directory),
      databaseUrl: undefined,
      ...given,
    });
  if (migrate) await (await (await driver()).createMigrator()).migrate();

  const { schema = 'public', table: name = 'outbox_event' } = spec.database ?? {};
  const table = (schema === 'public' ? [name] : [schema, name]).map((part) => mysql.escapeId(part, true)).join('.');
  const row = async (id: string) => (await db.query(`SELECT * FROM ${table} WHERE event_id = ${mysql.escape(id)}`))[0];
  return {
    ...outbox,
    table,
    driver,
    row,
    /** Inserts one row, given by column, and resolves to its id. */
    async insert(columns = {}, client = db.pool) {
      const all = { aggregate_id: 'a', event_type: 'order.placed', payload: '{}', ...columns };
      const values = mysql.escape(Object.values(all), false, 'Z');
      const [{ insertId }] = await client.query(`INSERT INTO ${table} (${Object.keys(all)}) VALUES (${values})`);
      const [[{ event_id }]] = await client.query(`SELECT event_id FROM ${table} WHERE relay_seq = ${insertId}`);
      return event_id as string;
    },
    ...statusWaits(db.query, table, row),
  };
}
