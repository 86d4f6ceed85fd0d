import { appendFileSync, writeFileSync } from 'node:fs';
import { freePort } from './ports.ts';
import { runProcess, type ServerProcess, scratchFolder, startProcess } from './process.ts';
import { toolFolder } from './tools.ts';

export interface PostgresOptions {
  version?: 14 | 18;
  /** For postgresql.conf. Name one of `files` as `../NAME`. */
  settings?: Record<string, string | number>;
  /** The lines of pg_hba.conf. By default everyone gives a password. */
  hba?: string[];
  /** Where it also listens on Unix sockets. Its standby does not. */
  socketFolders?: string[];
  /** Certificates and the like, by name, readable by the server alone. */
  files?: Record<string, string>;
}

export interface PrivatePostgres {
  /** The superuser's. */
  url: string;
  port: number;
  dataFolder: string;
  log(): string;
  start(): Promise<void>;
  stop(): Promise<void>;
  /** Ends every process with no checkpoint, so that the next start runs crash recovery. */
  crash(): Promise<void>;
  restart(): Promise<void>;
  /** A streaming replica, with `application_name` standby. Close it too. */
  standby(): Promise<PrivatePostgres>;
  promote(): Promise<void>;
  /** Stops the server and deletes its data. */
  close(): Promise<void>;
}

const PASSWORD = 'private-superuser-password';
const unprivileged = { unprivileged: true };

export function startPostgres(options: PostgresOptions = {}): Promise<PrivatePostgres> {
  return create(options);
}

async function create(options: PostgresOptions, primaryUrl?: string): Promise<PrivatePostgres> {
  const bin = toolFolder(options.version === 14 ? 'postgres14' : 'postgres');
  const run = (program: string, ...args: string[]) => runProcess(`${bin}/${program}`, args, unprivileged);
  const folder = scratchFolder({ ...options.files, password: PASSWORD }, unprivileged);
  const data = `${folder.path}/data`;
  const port = await freePort();
  const url = `postgres://postgres:${PASSWORD}@127.0.0.1:${port}/postgres`;
  let server: ServerProcess | undefined;

  async function initialise() {
    if (primaryUrl) {
      const source = `${primaryUrl}?application_name=standby`;
      await run('pg_basebackup', '-D', data, '-d', source, '--write-recovery-conf', '--checkpoint=fast', '--no-sync');
      return;
    }
    const access = ['--username=postgres', '--auth=scram-sha-256', `--pwfile=${folder.path}/password`];
    await run('initdb', '-D', data, '--encoding=UTF8', '--locale=C.UTF-8', '--no-sync', ...access);
    const settings = Object.entries({ wal_level: 'logical', ...options.settings });
    const lines = settings.map(([name, value]) => `${name} = '${String(value).replaceAll("'", "''")}'\n`);
    appendFileSync(`${data}/postgresql.conf`, lines.join(''));
    if (options.hba) writeFileSync(`${data}/pg_hba.conf`, `${options.hba.join('\n')}\n`);
  }

  const postgres: PrivatePostgres = {
    url,
    port,
    dataFolder: data,
    log: () => server?.log() ?? '',
    async start() {
      server = startProcess(
        `${bin}/postgres`,
        ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', options.socketFolders?.join() ?? ''],
        unprivileged,
      );
      await server.ready(() => /ready to accept (read-only )?connections/.test(postgres.log()));
    },
    stop: async () => server?.stop('SIGINT'),
    crash: async () => server?.stop('SIGQUIT'),
    async restart() {
      await postgres.stop();
      await postgres.start();
    },
    standby: () => create({ ...options, socketFolders: [] }, url),
    async promote() {
      await run('pg_ctl', 'promote', '--wait', '-D', data);
    },
    async close() {
      await postgres.crash();
      folder.remove();
    },
  };

  try {
    await initialise();
    await postgres.start();
  } catch (error) {
    await postgres.close();
    throw error;
  }
  return postgres;
}
