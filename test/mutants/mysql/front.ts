const rule = (file, name, find, replace, tests) => ({ name, file: `src/${file}.ts`, find, replace, tests });
const client = (name) => ['test/integration/mysql/client.test.ts', '-t', name];
const init = (name) => ['test/integration/mysql/init.test.ts', '-t', name];

// biome-ignore format: a rule on two lines
export default [
  rule('client/mysql-transaction', 'the library asks mysql2 for its transaction',
    '(status & serverStatus.autocommit) === 0', 'true', client('outside a transaction')),
  rule('client/mysql-transaction', "the library asks MySQL for an ORM's transaction",
    'noSuchSavepoint) return false', 'noSuchSavepoint) return true', client('outside a transaction')),
  rule('client/mysql-transaction', "the library's errors hold no value of MySQL's",
    'throw withoutValues(error, table, explain)', 'throw error', client('with no value')),
  rule('client/mysql-syntax', "the library's times on MySQL are in UTC",
    "'UTC_TIMESTAMP(6)'", "'NOW(6)'", client('whatever the session')),
  rule('client/outbox', 'the library refuses what a lax MySQL would alter',
    'dialect.checkRow?.(row);', '', client('lax session')),
  rule('client/mysql-inbox', "the library's inbox tells its own row from another delivery's",
    "finds('AND delivery = ?', delivery)", "finds('LOCK IN SHARE MODE')", client('five deliveries')),
  rule('client/mysql-inbox', "the library's inbox sees a delivery that is newer than its snapshot",
    "finds('LOCK IN SHARE MODE')", "finds('')", client('five deliveries')),
  rule('client/mysql-inbox', "the library's inbox forgets only its own delivery",
    'AND delivery = ?`', 'AND ? IS NOT NULL`', client('transaction has gone')),
  rule('stores/mysql/init/index', "init counts MySQL's values by their bytes",
    'AS BINARY) AS value', 'AS CHAR) COLLATE utf8mb4_general_ci AS value', init('latin1')),
];
