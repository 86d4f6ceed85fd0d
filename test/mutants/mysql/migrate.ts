const rule = (name, file, find, replace, testFile, test) => ({
  name,
  file: `src/stores/mysql/${file}.ts`,
  find,
  replace,
  tests: [`test/integration/mysql/${testFile}.test.ts`, '-t', test],
});

export default [
  rule("MySQL: an application's table is not adopted", 'migrate/plan', 'table && !isOurs(table) && notOurs(names)', 'false', 'migrate', 'refused untouched'),
  rule('MySQL: a migration stalls no writer', 'migrate/steps', 'lock_wait_timeout = 1', 'lock_wait_timeout = 20', 'migrate', 'writers carry on'),
  rule('MySQL: a change of table is held', 'former-table', 'if (await isOwn({ schema, table }))', 'if (false)', 'migrate', 'change of table'),
  rule('MySQL: the right to make a trigger is tried first', 'migrate/plan', 'if (missing.length > 0) refuse', 'if (false) refuse', 'migrate-server', 'missing right'),
  rule('MySQL: statement logging is refused', 'migrate/index', 'refuse(await loggingFault(session));', '', 'migrate-server', 'statement logging'),
  rule('MySQL: only InnoDB will do', 'assumptions/shape', "engine !== 'innodb'", 'false', 'migrate-checks', 'state table of another engine'),
  rule('MySQL: text is utf8mb4, and compared as bytes', 'assumptions/shape', '!/^utf8mb4_(\\w+_)?bin$/.test(collation)', 'false', 'migrate-checks', 'lossy'),
  rule('MySQL: no trigger changes an update', 'assumptions/shape', "fires === 'BEFORE UPDATE'", 'false', 'migrate-checks', 'trigger that changes'),
];
