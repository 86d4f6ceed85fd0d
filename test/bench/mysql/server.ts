import { startMysql } from '../../support/mysql/private-server.ts';
import type { Server } from '../database.ts';
import { cpuSeconds } from '../usage.ts';
import { type Client, connect } from './connect.ts';
import { copyOf } from './database.ts';
import { seed } from './datasets.ts';

const settings = {
  'log-bin': 'binlog',
  'sync-binlog': 1,
  'innodb-flush-log-at-trx-commit': 1,
  'innodb-buffer-pool-size': '1G',
  // Like PostgreSQL's `max_wal_size`, it keeps a forced checkpoint out of a trial.
  'innodb-redo-log-capacity': '2G',
  // Otherwise each client would choose for itself whether to encrypt.
  'tls-version': '',
};

export interface MysqlServer extends Server {
  readonly admin: Client;
  urlOf(database: string): string;
  /** Where a database's `outbox_event` lies, without the extension. */
  fileOf(database: string): string;
}

export async function startServer(): Promise<MysqlServer> {
  await using stack = new AsyncDisposableStack();
  const mysql = await startMysql({ settings });
  stack.defer(mysql.close);
  const admin = stack.use(await connect(mysql.url));
  const [version] = await admin.column('SELECT VERSION()');
  const kept = stack.move();

  async function logBytes(): Promise<number> {
    const [[redo]] = await admin.query("SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_current_lsn'");
    const [binaryLogs] = await admin.query('SHOW BINARY LOGS');
    return binaryLogs.reduce((sum, file) => sum + file.File_size, Number(redo.Value));
  }
  return {
    engine: 'mysql',
    version,
    url: mysql.url,
    admin,
    urlOf: (database) => new URL(database, mysql.url).href,
    fileOf: (database) => `${mysql.folder}/data/${database}/outbox_event`,
    async meter() {
      const [cpu, bytes] = [cpuSeconds(mysql.pid()), await logBytes()];
      return async () => ({ cpuSeconds: cpuSeconds(mysql.pid()) - cpu, walBytes: (await logBytes()) - bytes });
    },
    seed,
    copyOf,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
