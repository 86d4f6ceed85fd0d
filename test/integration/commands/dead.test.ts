import { expect, test } from 'vitest';
import { createRole, startPooler } from '../../support/database-access.ts';
import { existingTable, insertRows } from '../../support/existing-table.ts';
import { runProcess } from '../../support/process.ts';
import { repositoryRoot } from '../../support/tools.ts';
import { until } from '../../support/until.ts';
import { commandIsSlow, commandIsWaiting, outboxWithHook } from './outbox.ts';

const failed = (code: number, text: string) => ({ code, stdout: '', stderr: expect.stringContaining(text) });
const dead = { status: 'DEAD', attempt_count: 3 };

test('beside two relays: list and show find the cause, retry sends it again, and skip lets the rest through', async () => {
  const outbox = await outboxWithHook({ mode: 'MultiReplica', replicas: 2, retry: { baseDelay: '100ms' } });
  outbox.receiver.answer = ({ id }) => (id === 'a1' ? 422 : 200);
  await outbox.add('a1 a2 a3');
  await outbox.add('b1', { payload: '{MARKER', headers: '{"token":"MARKER"}' });
  await outbox.add('b2 c1');
  await Promise.all([outbox.start(), outbox.start()]);
  await Promise.all([outbox.reaches('a1', 'DEAD'), outbox.reaches('b1', 'DEAD'), outbox.reaches('c1', 'PUBLISHED')]);

  const listed = await outbox.cli(['dead', 'list']);
  expect(listed.stdout).toMatch(
    /^EVENT .*BEHIND +CAUSE\na1 +a +order.placed +\S+Z +1 +2 +REJECTED_AFTER_BROKER.*422.*\nb1 +b .* 1 +REJECTED_BEFORE_SEND.*JSON.*\n$/,
  );
  const shown = await outbox.cli(['dead', 'show', 'b1']);
  expect(shown.stdout).toMatch(/Waiting behind +1 event\n/);
  expect(listed.stdout + shown.stdout + JSON.stringify(await outbox.json(['dead', 'show', 'b1']))).not.toContain(
    'MARKER',
  );
  expect(await outbox.json(['dead', 'show', 'b1', '--payload'])).toMatchObject({
    payload: '{MARKER',
    headers: '{"token": "MARKER"}',
  });

  const refused = outbox.received('a');
  expect(refused).toMatch(/^a1( a1)*$/);
  outbox.receiver.answer = () => 200;
  await outbox.query("UPDATE outbox_event SET outage_at = now(), attempt_count = 3 WHERE event_id = 'a1'");
  expect(await outbox.json(['dead', 'retry', 'a1', '--yes'])).toMatchObject({ code: 0, changed: 1 });
  const skip = ['dead', 'skip', 'b1', '--reason', "it's a test order", '--by', 'on-call', '--yes'];
  expect(await outbox.json(skip)).toMatchObject({ code: 0, changed: 1 });
  await outbox.drained();
  expect([outbox.received('a'), outbox.received('b')]).toEqual([`${refused} a1 a2 a3`, 'b2']);
  expect(await outbox.row('a1')).toMatchObject({ attempt_count: 1, outage_at: null });
  const skipped = await outbox.row('b1');
  expect(skipped).toMatchObject({
    published_at: null,
    skipped_at: expect.any(Date),
    skipped_by: 'on-call (database role postgres)',
    skip_reason: "it's a test order",
  });
  expect(await outbox.json(skip)).toMatchObject({ code: 0, changed: 0 });
  expect(await outbox.row('b1')).toEqual(skipped);
});

test('each flag reaches its filter, on a table with an odd name, and no text reaches the terminal raw', async () => {
  const outbox = await outboxWithHook({ ordering: 'OccurredAt', database: { schema: 'Odd "one"', table: "it's" } });
  const match = { ...dead, event_type: 'order.paid', last_error: 'HTTP 500', occurred_at: '2024-01-02Z' };
  await outbox.add("a1 '1 b1", match);
  await outbox.add('a2', { ...match, event_type: '\x1b[31m\nred' });
  await outbox.add('a3', { ...match, last_error: 'full' });
  await outbox.add('a4', { ...match, occurred_at: '2024-01-01Z' });
  await outbox.add('a5', { ...match, occurred_at: '2024-01-03Z' });
  const filters =
    "--aggregate a --aggregate ' --event-type order.* --cause 500 --since 2024-01-02 --until 2024-01-03T01:00:00+01:00".split(
      ' ',
    );
  expect(await outbox.json(['dead', 'list', ...filters, '--limit', '1'])).toMatchObject({
    total: 2,
    deadLetters: [{ eventId: 'a1' }],
  });
  expect((await outbox.cli(['dead', 'list'])).stdout).toContain('\\u001b[31m\\u000ared');

  expect(await outbox.json(['dead', 'retry', ...filters, '--yes'])).toMatchObject({ changed: 2 });
  expect((await outbox.everything()).map(({ status }) => status)).toEqual([
    'PENDING',
    'PENDING',
    ...Array(5).fill('DEAD'),
  ]);
  expect((await outbox.cli(['dead', 'list', ...filters])).stdout).toBe('No dead letter matches.\n');
  expect((await outbox.cli(['dead', 'list', ...filters, '--json'])).stdout).toBe('{"total":0,"deadLetters":[\n]}\n');
});

test('an unknown id, a live event, wrong usage, a dry run and no consent each change nothing', async () => {
  const [one, two] = [1, 2].map((n) => `abcdef00-0000-4000-8000-00000000000${n}`);
  const rows = insertRows(1, 2, {
    event_id: "('abcdef00-0000-4000-8000-00000000000' || n)::uuid",
    status: "CASE n WHEN 1 THEN 'DEAD' ELSE 'FAILED' END",
  });
  const outbox = await outboxWithHook({}, { setUp: existingTable({ event_id: 'uuid PRIMARY KEY' }) + rows });
  const reader = await createRole(outbox);
  await outbox.query(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO ${reader.name}`);
  const before = await outbox.everything();
  const run = (args: string, options?) => outbox.cli(['dead', ...args.split(' ')], options);

  expect(await run(`retry ${one} nope --yes`)).toMatchObject(
    failed(1, 'no event has the id "nope". Nothing was changed'),
  );
  expect(await run(`retry ${one} ${two} --yes`)).toMatchObject(failed(1, 'is FAILED, not DEAD'));
  expect(await run('show nope')).toMatchObject(failed(1, 'no event has the id'));
  expect(await run('retry --yes')).toMatchObject(failed(2, 'in one way'));
  expect(await run(`retry ${one} --all --yes`)).toMatchObject(failed(2, 'in one way'));
  expect(await run(`skip ${one} --yes --reason=`)).toMatchObject(failed(2, 'empty'));
  expect(await run('retry --all')).toMatchObject(failed(2, 'pass --yes'));
  expect(await run(`retry ${one.toUpperCase()} --dry-run --yes`)).toMatchObject({
    code: 0,
    stdout: 'Would retry 1 dead letter. Nothing was changed.\n',
  });
  expect(await run('retry --all --yes', { env: { DATABASE_URL: reader.url } })).toMatchObject(
    failed(1, 'GRANT UPDATE'),
  );

  // script(1) gives the command a terminal.
  const command = `${process.execPath} ${repositoryRoot}src/main.ts dead retry --all ${outbox.flags.join(' ')}`;
  const answering = (input: string) => runProcess('script', ['-qec', command, '/dev/null'], { input });
  await expect(answering('\n')).rejects.toThrow(/Send 1 dead letter again\? \[y\/N\].*cancelled/s);
  expect(await outbox.everything()).toEqual(before);
  expect(await answering('y\n')).toContain('Queued for another try: 1 dead letter');
});

test('many dead letters go in batches, through PgBouncer too, and an interrupted retry can be run again', async () => {
  const outbox = await outboxWithHook();
  await outbox.query(insertRows(1, 2500, { status: "'DEAD'" }));
  const pooled = { env: { DATABASE_URL: await startPooler(outbox, 'transaction') } };
  const { deadLetters } = await outbox.json(['dead', 'list'], pooled);
  expect(deadLetters.map(({ eventId, waitingBehind }) => [eventId, waitingBehind])).toEqual(
    Array.from({ length: 2500 }, (_, index) => [`e${index + 1}`, Math.floor((2499 - index) / 10)]),
  );
  expect((await outbox.cli(['dead', 'list'], pooled)).stdout).toContain('The oldest 100 of 2,500 dead letters');

  const person = await outbox.connect();
  await person.query("BEGIN; UPDATE outbox_event SET status = 'PUBLISHED' WHERE event_id = 'e1500'");
  const interrupted = outbox.cli(['dead', 'retry', '--all', '--yes']);
  await outbox.query('SELECT pg_terminate_backend($1)', [await until('it waits', () => commandIsWaiting(outbox))]);
  expect((await interrupted).code).toBe(1);

  const again = outbox.json(['dead', 'retry', '--all', '--yes'], pooled);
  await until('it waits again', () => commandIsWaiting(outbox));
  await person.query('COMMIT');
  expect(await again).toMatchObject({ code: 0, matched: 1500, changed: 1499 });
  expect(await outbox.query("SELECT event_id, status FROM outbox_event WHERE status <> 'PENDING'")).toEqual([
    { event_id: 'e1500', status: 'PUBLISHED' },
  ]);
});

test('a slow retry reports its progress on standard error', async () => {
  const outbox = await outboxWithHook();
  await outbox.query(insertRows(1, 1001, { status: "'DEAD'" }));
  const blocker = await outbox.connect();
  await blocker.query("BEGIN; SELECT FROM outbox_event WHERE event_id = 'e1' FOR UPDATE");
  const result = outbox.json(['dead', 'retry', '--all', '--yes']);
  await commandIsSlow(outbox);
  await blocker.query('COMMIT');
  expect(await result).toMatchObject({
    changed: 1001,
    stderr: expect.stringMatching(/^1,000 of 1,001 dead letters\n/),
  });
});
