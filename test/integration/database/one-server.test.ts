import { expect, onTestFinished, test } from 'vitest';
import { startPooler } from '../../support/database-access.ts';
import { startPostgres } from '../../support/private-servers.ts';
import { openPool } from '../../support/store.ts';
import { until } from '../../support/until.ts';

test("behind a pooler, no statement runs on a server that has taken the first one's address", async () => {
  const first = await startPostgres({ version: 14 });
  onTestFinished(first.close);
  const pool = openPool(await startPooler({ name: 'postgres', url: first.url }, 'transaction'));
  await pool.transaction([{ text: 'SELECT' }]);
  await first.stop();
  const second = await startPostgres({ version: 14, port: first.port });
  onTestFinished(second.close);
  const outcome = () =>
    pool.transaction([{ text: 'SELECT' }]).then(
      () => 'it ran',
      ({ message }) => /lead to another server/.test(message) && 'refused',
    );
  expect(await until('the pooler has the second server', outcome)).toBe('refused');
});
