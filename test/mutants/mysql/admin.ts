const rule = (name, file, find, replace, tests) => ({
  name: `MySQL: ${name}`,
  file: `src/stores/mysql/admin/${file}.ts`,
  find,
  replace,
  tests,
});
const replay = (name) => ['test/integration/mysql/admin-replay.test.ts', '-t', name];
const dead = (name) => ['test/integration/mysql/admin-dead.test.ts', '-t', name];
const conformance = (name) => ['test/conformance/store/mysql', '-t', name];

// biome-ignore format: a rule on two lines
export default [
  rule('a replay holds its aggregate back', 'replay',
    'firsts.length === 0 ? now :', 'true ? now :', conformance('holds an aggregate back')),
  rule('a replay waits for open claims', 'replay',
    'for (const batch of batches) await awaitOpenClaims(admin, batch);', '', replay('waits for a claim')),
  rule('a replay waits for a send', 'replay',
    'if (busy.length === 0) break;', 'break;', replay('waits for a claim')),
  rule('a replay voids the claim of an orphan', 'replay',
    "await update(admin, thatAre('claimed'), 'claim_token = 0');", '', replay('waits for a claim')),
  rule('a replay queues what slipped through', 'replay',
    "events += await update(admin, thatAre('confirmed'), queued(now));", '', conformance('holds an aggregate back')),
  rule('a replay finds a late commit', 'scan',
    'this.firstUncommitted = BigInt(page[0] as Seq);', '', replay('published since the plan')),
  rule('a replay does not read the table for each round', 'replay-rows',
    'stretches(admin, tailAfter)', 'stretches(admin)', replay('reads the table for its plan')),
  rule('a replay is tried again after a deadlock', 'session',
    'tries === maxTries', 'true', replay('deadlock')),
  rule('a replay keeps the reaper out', 'reaper-record',
    '!(await take(sharedWithReaper, maxWaitSeconds))', 'false', conformance('holds an aggregate back')),
  rule('a replay heeds the undated rows that were reaped', 'replay-plan',
    'if (seq === undefined) return false;', 'return false;', conformance('marked by hand and then reaped')),
  rule('a skip leaves a claimed event', 'resolve',
    "e.status <> 'IN_FLIGHT' AND ", '', conformance('a skip that meets a claim')),
  rule('a skip makes the next event come due', 'resolve',
    "resolution.kind === 'skip' && changed > 0", 'false', dead('comes due anew')),
  rule('a retry leaves a kept row', 'resolve',
    ' AND e.unmapped IS NULL', '', dead('kept row')),
  rule('a filter has no wildcard but the star', 'filters',
    "glob.replace(/[!%_]/g, '!$&')", 'glob', dead('takes its text as text')),
];
