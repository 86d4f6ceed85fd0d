import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchFile } from '../../support/init.ts';
import { createMysqlOutbox } from '../../support/mysql/outbox.ts';
import { createOutbox } from '../../support/outbox.ts';

test.for([
  ['PostgreSQL', createOutbox, /node_modules\/pg\//, /node_modules\/mysql2\/|stores\/mysql\//],
  ['MySQL', createMysqlOutbox, /node_modules\/mysql2\//, /node_modules\/pg[-/]|pglite|stores\/postgres\//],
])("a relay on %s loads no code of the other database's", async ([, create, own, other]) => {
  const list = scratchFile('');
  const hook = scratchFile(
    `const { appendFileSync } = require('node:fs');
    require('node:module').registerHooks({
      load: (url, context, next) => (appendFileSync(${JSON.stringify(list)}, url + '\\n'), next(url, context)),
    });`,
    'hook.cjs',
  );
  const outbox = await create();
  await outbox.insert();
  await outbox.start({ env: { NODE_OPTIONS: `--require=${hook}` } });
  await outbox.drained();
  const loaded = readFileSync(list, 'utf8').split('\n');
  expect(loaded.some((url) => own.test(url))).toBe(true);
  expect(loaded.filter((url) => other.test(url))).toEqual([]);
});
