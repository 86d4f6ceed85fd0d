const rule = (name, file, find, replace, tests) => ({
  name,
  file: `src/stores/mysql/${file}.ts`,
  find,
  replace,
  tests,
});
const shared = (name) => ['test/integration/mysql/connection.test.ts', '-t', name];
const own = (name) => ['test/integration/mysql/connection-server.test.ts', '-t', name];

// biome-ignore format: one rule takes two lines
export default [
  rule("a MySQL error's text is shown only if it is known to be safe", 'errors',
    'quotesNoData.has(errno) && ', '', shared('no error quotes')),
  rule('an unknown parameter of weight in a MySQL URL is refused', 'connection/parameters',
    'weighty.test(key)', 'false', ['test/unit/mysql-url.test.ts']),
  rule("a MySQL certificate's name is checked", 'connection/tls',
    'checkServerIdentity(url.host, certificate)', 'undefined', own('checks the name')),
  rule('required TLS on MySQL is never given up', 'connection/client',
    'encryption.required || ', '', own('without TLS')),
  rule('a MySQL session is READ COMMITTED', 'connection/settings',
    'LEVEL READ COMMITTED', 'LEVEL REPEATABLE READ', own('defaults')),
  rule('a demoted MySQL primary is not written to', 'connection/guards',
    "'read-only', 'en_US'", "'en_US', 'en_US'", own('under read_only')),
  rule('a MySQL pool keeps to one server', 'connection/one-server',
    'this.#bound ??=', 'this.#bound =', own('lost its server')),
  rule("a MySQL server's copy is told from it", 'connection/one-server',
    'isSame = other.lost !== undefined', '', own('whatever its names')),
  rule('a MySQL statement that was given up is stopped', 'connection/one-server',
    'if (id !== null)', 'if (false)', shared('slow UPDATE')),
  rule('a MySQL transaction that was rolled back goes no further', 'connection/transaction',
    ' || !(await link.isInTransaction(send))', '', shared('deadlock.*pool')),
  rule('a frozen relay loses its MySQL locks', 'connection/pool',
    'lockWaitSeconds(timeoutMs), frozenSeconds }', 'lockWaitSeconds(timeoutMs), frozenSeconds: 600 }', shared('freezes')),
  rule('a failed MySQL transaction frees its advisory lock', 'connection/transaction',
    "[{ sql: 'ROLLBACK' }, closing]", "[{ sql: 'ROLLBACK' }]", shared('never keeps')),
];
