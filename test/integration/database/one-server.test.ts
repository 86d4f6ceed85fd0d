import { expect, onTestFinished, test } from 'vitest';
import { startPooler } from '../../support/database-access.ts';
import { startFront } from '../../support/front.ts';
import { startPostgres } from '../../support/private-servers.ts';
import { openPool } from '../../support/store.ts';
import { until } from '../../support/until.ts';

test('no statement runs on another server that a pooler has turned to, while its client stayed connected', async () => {
  const [first, second] = await Promise.all([startPostgres({ version: 14 }), startPostgres({ version: 14 })]);
  for (const server of [first, second]) onTestFinished(server.close);
  const front = await startFront(first.port);
  const url = Object.assign(new URL(first.url), { port: front.port }).href;
  const pool = openPool(await startPooler({ name: 'postgres', url }, 'transaction'));
  const run = () => pool.transaction([{ text: 'SELECT' }]);
  await run();
  // A login that is cut short would have the pooler turn its client away.
  const others = "SELECT FROM pg_stat_activity WHERE backend_type = 'client backend' AND state = 'idle'";
  await until(
    'the pooler has filled its pool',
    async () => (await pool.transaction([{ text: others }]))[0].length >= 2,
  );

  front.target = second.port;
  await front.hangUp();
  await expect(run()).rejects.toThrow('the server behind the pooler');
  await expect(run()).rejects.toThrow('lead to another server');
});
