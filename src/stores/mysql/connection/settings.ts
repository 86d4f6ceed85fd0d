import type { Flavour, Result } from '../server.ts';
import type { Link } from './link.ts';

/** How long a connection may rest outside a transaction. */
export const restSeconds = 8 * 3600;

/** A date that a lax writer has stored must not fail our change of its row. */
const sqlMode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION';
const unlimited = '18446744073709551615';

/**
 * Undoes whatever the server's defaults or its `init_connect` could do to a statement. MariaDB skips a comment for
 * MySQL 5.7 or later, and alone reads one that begins with M. A sort looks at `max_sort_length` bytes of an id.
 */
const settings = `
  SET NAMES utf8mb4 COLLATE utf8mb4_bin, time_zone = '+00:00', sql_mode = '${sqlMode}',
    autocommit = 1, completion_type = 'NO_CHAIN', foreign_key_checks = 1, unique_checks = 1,
    sql_safe_updates = 0, sql_auto_is_null = 0, sql_select_limit = ${unlimited}, max_join_size = ${unlimited},
    sql_big_selects = 1, sql_quote_show_create = 1, lc_messages = 'en_US', div_precision_increment = 6,
    group_concat_max_len = 16777216, max_sort_length = 4096,
    wait_timeout = ${restSeconds}, net_read_timeout = 30, net_write_timeout = 60,
    innodb_lock_wait_timeout = 30, lock_wait_timeout = 30
    /*!50708 , max_execution_time = 0 */ /*!80003 , information_schema_stats_expiry = 0 */
    /*M! , max_statement_time = 0, check_constraint_checks = 1, idle_transaction_timeout = 0,
      idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */`;

/** SQL that is true on a replica or a demoted primary. From MariaDB 12, `read_only` is a word. */
export const isReadOnly = "(CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR @@global.innodb_read_only)";

/** Makes a new connection what `Queryable` promises, and learns what kind of server it leads to. */
export async function prepare(link: Link): Promise<void> {
  const [, , about] = await link.run([
    { sql: settings },
    { sql: 'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED' },
    { sql: 'SELECT VERSION(), @@max_allowed_packet', asArrays: true },
  ]);
  const [version, maxPacket] = (about as Result).rows[0] as [string, number];
  link.flavour = flavourOf(version);
  link.maxPacket = maxPacket;
}

function flavourOf(text: string): Flavour {
  const [major = 0, minor = 0, patch = 0] = text.split(/\D/, 3).map(Number);
  const [mariadb, version] = [/mariadb/i.test(text), major * 10_000 + minor * 100 + patch];
  return { mariadb, version, skipLocked: version >= (mariadb ? 100_600 : 80_001) };
}
