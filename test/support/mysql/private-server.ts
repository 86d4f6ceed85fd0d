import mysql from 'mysql2/promise';
import { freePort } from '../ports.ts';
import { type ServerProcess, scratchFolder, startProcess } from '../process.ts';
import { repositoryRoot, toolFolder } from '../tools.ts';

const tools = { '5.7': 'mysql57', '8.0': 'mysql80', '8.4': 'mysql', '9': 'mysql9', mariadb: 'mariadb' };

export type MysqlVersion = keyof typeof tools;
export const mysqlVersions = Object.keys(tools) as MysqlVersion[];

export interface MysqlOptions {
  version?: MysqlVersion;
  /** The server's options, without their dashes. Name one of `files` as `../NAME`. */
  settings?: Record<string, string | number>;
  /** Certificates and the like, by name. */
  files?: Record<string, string>;
}

export type PrivateMysql = Awaited<ReturnType<typeof startMysql>>;

const password = 'private-administrator-password';

/** A server of the test's own. To make one takes some seconds, so share it where you can. */
export async function startMysql({ version = '8.4', settings = {}, files = {} }: MysqlOptions = {}) {
  const bin = toolFolder(tools[version]);
  const folder = scratchFolder({ ...files, password });
  const port = await freePort();
  const url = `mysql://admin:${password}@127.0.0.1:${port}/mysql`;
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  let process: ServerProcess | undefined;

  const server = {
    /** An administrator's. */
    url,
    port,
    /** The folder with this version's own `mysql` client. */
    bin,
    folder: folder.path,
    pid: () => process?.child.pid as number,
    log: () => process?.log() ?? '',
    async start() {
      const env = { PATH: `${bin}:${globalThis.process.env.PATH}` };
      process = startProcess(`${repositoryRoot}hack/lib/mysql`, [folder.path, '127.0.0.1', `${port}`, ...flags], {
        env,
      });
      await process.ready(async () => {
        await (await mysql.createConnection({ socketPath: `${folder.path}/socket`, user: 'admin', password })).end();
        return true;
      });
    },
    stop: async () => process?.stop('SIGTERM'),
    /** The next start runs crash recovery. */
    crash: async () => process?.stop('SIGKILL'),
    /** Stops the server and deletes its data. */
    async close() {
      await server.crash();
      folder.remove();
    },
  };

  try {
    await server.start();
  } catch (error) {
    await server.close();
    throw error;
  }
  return server;
}
