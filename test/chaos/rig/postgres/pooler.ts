import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Daemon, eventually, freePort, type Sandbox } from '../processes.ts';

/** PgBouncer in transaction mode, with fewer server connections than the relays have clients. */
export async function startPooler(sandbox: Sandbox, serverPort: number): Promise<{ port: number; daemon: Daemon }> {
  const port = await freePort();
  const [file, users] = ['pgbouncer.ini', 'pgbouncer.users'].map((name) => join(sandbox.folder, name));
  await writeFile(users, '"relay" ""\n"postgres" ""\n');
  await writeFile(
    file,
    `[databases]
outbox = host=127.0.0.1 port=${serverPort}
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
  const daemon = sandbox.start('pgbouncer', 'pgbouncer', [file], { unprivileged: true });
  await eventually('PgBouncer', () => daemon.output().includes('process up'));
  return { port, daemon };
}
