import { expect, test } from 'vitest';
import { mutants } from './mutants.ts';
import { failures } from './report.ts';
import { runChaos } from './run.ts';
import { allFaults } from './schedule.ts';

const plan = (sink, names, more = {}) => ({
  sink,
  postgres: 18,
  mode: 'MultiReplica',
  seed: 1,
  events: 1,
  faults: names.length,
  kinds: names.map((name) => allFaults.find((fault) => fault.name === name)),
  progress: console.log,
  ...more,
});

test.concurrent('three relays and three brokers lose and reorder nothing under faults', async () => {
  const names = [
    ...['relay-killed', 'relay-terminated', 'sink-reply-lost', 'leaders-moved', 'topic-forbidden', 'message-refused'],
    ...['database-failover', 'commit-reply-lost', 'sequence-behind', 'database-moved', 'second-installation'],
  ];
  const result = await runChaos(plan('kafka', names, { faults: names.length + 3, events: 5000 }));
  // How fast flow comes back depends on what else the machine is doing, so only `make chaos` judges it.
  expect(failures({ ...result, violations: { ...result.violations, slowRecoveries: [] } })).toEqual([]);
  expect(result.committed).toBeGreaterThanOrEqual(5000);
  expect(result.rolledBack).toBeGreaterThan(0);
});

test.concurrent.each([
  ['gate-removed', 'message-refused', 'reordered'],
  ['marks-before-confirmation', 'sink-restarted', 'lost'],
])('the checker catches the mutant %s', async (mutant, fault, violation) => {
  const { violations } = await runChaos(plan('http', [fault], { faults: 3, patches: mutants[mutant] }));
  expect(violations[violation]).not.toEqual([]);
});

test('a mutant whose patch no longer applies is an error', async () => {
  const patches = [{ file: 'main.js', find: /no such code/, replace: '' }];
  await expect(runChaos(plan('http', ['sink-restarted'], { patches }))).rejects.toThrow(/no longer applies/);
});
