import pg from 'pg';
import { onTestFinished } from 'vitest';
import { uniqueName } from './outbox.ts';
import { freePort } from './ports.ts';
import { scratchFolder, startProcess } from './process.ts';
import { toolFolder } from './tools.ts';

/** A login role with no rights, which is dropped when the test ends. */
export async function createRole(db, password = uniqueName('password')) {
  const name = uniqueName('role');
  await db.query(`CREATE ROLE ${name} LOGIN PASSWORD ${pg.escapeLiteral(password)}`);
  const url = Object.assign(new URL(db.url), { username: name, password: encodeURIComponent(password) }).href;
  const clients: pg.Client[] = [];
  onTestFinished(async () => {
    await Promise.all(clients.map((client) => client.end()));
    await db.query(`REASSIGN OWNED BY ${name} TO current_user; DROP OWNED BY ${name}; DROP ROLE ${name}`);
  });
  async function connect() {
    const client = new pg.Client(url).on('error', () => {});
    clients.push(client);
    await client.connect();
    return client;
  }
  return { name, password, url, connect };
}

/** PgBouncer in front of `db`, until the test ends. Resolves to the URL that goes through it. */
export async function startPooler(db, mode: 'transaction' | 'session', connections?: number) {
  const { hostname, port: serverPort, username, password } = new URL(db.url);
  const port = await freePort();
  const unprivileged = { unprivileged: true };
  const settings = `[databases]
${db.name} = host=${hostname} port=${serverPort} user=${username} password=${password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = ${mode}
min_pool_size = ${connections ?? 3}
default_pool_size = ${connections ?? 20}
server_round_robin = 1
server_login_retry = 1
`;
  const folder = scratchFolder({ 'pgbouncer.ini': settings }, unprivileged);
  const pooler = startProcess(`${toolFolder('pgbouncer')}/pgbouncer`, [`${folder.path}/pgbouncer.ini`], unprivileged);
  onTestFinished(() => pooler.stop('SIGKILL').finally(folder.remove));
  await pooler.ready(() => pooler.log().includes('process up'));
  return Object.assign(new URL(db.url), { hostname: '127.0.0.1', port }).href;
}
