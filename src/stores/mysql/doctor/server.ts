import type { Note } from '../../../outbox/check.ts';
import type { SchemaFault } from '../../../outbox/driver.ts';
import { fail, faultsOr, ok, warn } from '../../../outbox/notes.ts';
import { readAccount, readVariables } from '../assumptions/catalog.ts';
import { describeServer, loggingFault, readOnlyFault, versionFault } from '../assumptions/settings.ts';
import { readUrlDatabase } from '../former-table.ts';
import type { Queryable, Session } from '../server.ts';

export const noteOf = (fault: SchemaFault | undefined): Note | undefined => fault && fail(fault.problem, fault.fix);

const set = (setting: string): string => `SET GLOBAL ${setting}; -- and the same in the server's configuration`;

export async function checkServer(session: Session): Promise<Note[]> {
  const [cipher] = await session.query<{ Value: string }>("SHOW SESSION STATUS LIKE 'Ssl_cipher'");
  const [client] = await session.query<{ host: string }>("SELECT SUBSTRING_INDEX(USER(), '@', -1) AS host");
  const isLocal = /^(localhost|::1|(::ffff:)?127\..*)$/.test(client?.host ?? '');
  const [database, account] = [await readUrlDatabase(session), await readAccount(session)];
  const how = cipher?.Value ? `encrypted (${cipher.Value})` : 'not encrypted';
  return faultsOr(
    `${describeServer(session.flavour)}, ${database ? `database "${database}", ` : ''}user ${account}, ${how}`,
    [
      noteOf(versionFault(session.flavour)),
      noteOf(await readOnlyFault(session)),
      noteOf(await loggingFault(session)),
      !cipher?.Value &&
        !isLocal &&
        warn(
          'the server sees an unencrypted connection from another host, so payloads may cross the network in the clear',
          'give the server a certificate, and set database.tls. Nothing, if a proxy encrypts the connection',
        ),
    ],
  );
}

/** Rows that are written on two servers are numbered in no order, and a lock on one holds nothing on the other. */
export function judgeCluster(settings: Record<string, string | undefined>): Note[] {
  const harm = "if more than one node is written to, an aggregate's events lose their order and may be sent twice";
  const oneNode = 'send the application and the relay to one and the same node';
  const step = Number(settings.auto_increment_increment);
  if (settings.group_replication_group_name && settings.group_replication_single_primary_mode === 'OFF') {
    return [
      fail(
        `group replication has several primaries: ${harm}`,
        'SELECT group_replication_switch_to_single_primary_mode();',
      ),
    ];
  }
  if (settings.wsrep_on === 'ON')
    return [warn(`this is a Galera cluster: ${harm}`, `${oneNode}, through a proxy with one writer`)];
  // Group replication raises the step even with one primary.
  if (step > 1 && !settings.group_replication_group_name) {
    return [warn(`auto_increment_increment is ${step}, as where servers replicate to each other: ${harm}`, oneNode)];
  }
  return [ok('no sign of a second primary')];
}

export async function checkCluster(client: Queryable): Promise<Note[]> {
  const group = ['group_replication_group_name', 'group_replication_single_primary_mode'];
  return judgeCluster(await readVariables(client, 'wsrep_on', 'auto_increment_increment', ...group));
}

export async function checkDurability(client: Queryable): Promise<Note[]> {
  const settings = await readVariables(client, 'innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog');
  const { innodb_flush_log_at_trx_commit: flush, log_bin, sync_binlog } = settings;
  return faultsOr('each commit is flushed to disk', [
    (flush === '0' || flush === '2') &&
      warn(
        `innodb_flush_log_at_trx_commit is ${flush}, so a crash can undo a commit, even one whose event has been sent`,
        set('innodb_flush_log_at_trx_commit = 1'),
      ),
    log_bin === 'ON' &&
      sync_binlog !== '1' &&
      warn(
        `sync_binlog is ${sync_binlog}, so after a crash of the host a commit may be lost, or never reach a replica`,
        set('sync_binlog = 1'),
      ),
  ]);
}

export async function checkPacket(client: Queryable, maxEventBytes: number): Promise<Note[]> {
  const packet = Number((await readVariables(client, 'max_allowed_packet')).max_allowed_packet);
  const mebibyte = 2 ** 20;
  const enough = Math.min(1024, Math.ceil((2 * maxEventBytes) / mebibyte)) * mebibyte;
  return faultsOr(`max_allowed_packet is ${packet}, and delivery.maxEventBytes ${maxEventBytes}`, [
    packet < maxEventBytes &&
      warn(
        `max_allowed_packet is ${packet}, below delivery.maxEventBytes (${maxEventBytes}), so the server refuses the insert of a larger event`,
        `${set(`max_allowed_packet = ${enough}`)}. Or lower delivery.maxEventBytes`,
      ),
  ]);
}

/** The relay's columns are utf8mb4 in any case. A writer's text can be spoilt on its way there. */
export async function checkCharacterSets(client: Queryable): Promise<Note[]> {
  const { character_set_server: name } = await readVariables(client, 'character_set_server');
  return faultsOr("the server's default is utf8mb4", [
    name !== 'utf8mb4' &&
      warn(
        `the server's default character set is ${name}, so a writer that names none may have emoji and the like refused or spoilt`,
        `${set("character_set_server = 'utf8mb4'")}. Or have every writer connect with utf8mb4`,
      ),
  ]);
}
