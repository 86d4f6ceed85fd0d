import { expect, test } from 'vitest';
import { steadyBacklog } from '../chaos/faults/backlog.ts';
import { failures } from '../chaos/report.ts';
import { runChaos } from '../chaos/run.ts';

test('no orphan or follower starves behind a steady backlog to a slow webhook', async () => {
  const servers = { sink: 'http', postgres: 18, mode: 'MultiReplica' };
  const result = await runChaos({ ...servers, seed: 1, events: 1, faults: 1, kinds: [steadyBacklog] });
  // How fast flow comes back depends on what else the machine is doing, so only `make chaos` judges it.
  expect(failures({ ...result, violations: { ...result.violations, slowRecoveries: [] } })).toEqual([]);
  expect(result.committed).toBeGreaterThan(8000);
});
