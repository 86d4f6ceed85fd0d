import type { SchemaFault } from '../../../outbox/driver.ts';
import type { Flavour, Queryable } from '../server.ts';
import { readVariables } from './catalog.ts';
import { mismatch } from './shape.ts';

export function describeServer({ mariadb, version }: Flavour): string {
  const parts = [version / 10_000, (version / 100) % 100, version % 100];
  return `${mariadb ? 'MariaDB' : 'MySQL'} ${parts.map(Math.floor).join('.')}`;
}

export function versionFault(flavour: Flavour): SchemaFault | undefined {
  if (flavour.version >= (flavour.mariadb ? 100600 : 50709)) return undefined;
  return mismatch(`${describeServer(flavour)} is too old`, 'use MySQL 5.7 or later, or MariaDB 10.6 or later');
}

export async function loggingFault(client: Queryable): Promise<SchemaFault | undefined> {
  const { log_bin, binlog_format } = await readVariables(client, 'log_bin', 'binlog_format');
  if (log_bin !== 'ON' || binlog_format !== 'STATEMENT') return undefined;
  return mismatch(
    "binlog_format is STATEMENT, under which the server refuses the relay's writes in READ COMMITTED",
    "SET GLOBAL binlog_format = 'ROW'; -- and the same in the server's configuration",
  );
}

export async function readOnlyFault(client: Queryable): Promise<SchemaFault | undefined> {
  const settings = await readVariables(
    client,
    'read_only',
    'innodb_read_only',
    'transaction_read_only',
    'tx_read_only',
  );
  const on = Object.keys(settings).find((name) => settings[name] !== 'OFF');
  if (!on) return undefined;
  return mismatch(
    `the server is read-only (${on} is on), and the relay must write`,
    `point the database URL at the primary or, if this is the primary, turn ${on} off`,
  );
}

/** What would keep a new table from being the one that the migration asks for. */
export async function engineFault(client: Queryable): Promise<SchemaFault | undefined> {
  const settings = await readVariables(
    client,
    'enforce_storage_engine',
    'disabled_storage_engines',
    'innodb_page_size',
  );
  const {
    enforce_storage_engine: enforced,
    disabled_storage_engines: disabled = '',
    innodb_page_size: page,
  } = settings;
  const needs = 'and the relay needs an InnoDB table';
  if (enforced && !/^innodb$/i.test(enforced)) {
    return mismatch(`the server gives every table the engine ${enforced}, ${needs}`, 'unset enforce_storage_engine');
  }
  if (!page || /\binnodb\b/i.test(disabled)) {
    return mismatch(
      `InnoDB is disabled, ${needs}`,
      'start the server without skip_innodb, and without InnoDB in disabled_storage_engines',
    );
  }
  if (Number(page) >= 16_384) return undefined;
  return mismatch(
    `innodb_page_size is ${page}, too small for an index on aggregate ids`,
    'use a server with pages of 16 KiB, the default',
  );
}
