import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { diagnose } from '../../../src/admin/doctor.ts';
import { keepDoing } from '../../support/existing-table.ts';
import { until } from '../../support/until.ts';
import type { Harness } from './harness.ts';

// The sinks have a suite of their own.
const soundSink = { probe: async () => {}, checkTopic: async () => undefined, close: async () => {} };
const suspended = { suspend: true };

/** The findings that are not `ok`, as "level check", and their fixes. */
async function examine(outbox, { login, ...request } = {}) {
  const { healthy, findings } = await diagnose(await outbox.driver({ login }), {
    resource: outbox.resource,
    observeMs: 1,
    snapshotAgeMs: 600_000,
    router: () => ({ sink: 'events', topic: 'orders' }),
    createSink: async () => soundSink,
    ...request,
  });
  // The suite does not choose its server's settings, about which a driver may have advice.
  const faults = findings.filter(({ level, check }) => level === 'fail' || (level === 'warn' && check !== 'settings'));
  return {
    healthy,
    findings,
    found: faults.map(({ level, check }) => `${level} ${check}`),
    fixes: faults.map(({ fix }) => fix).join('\n'),
  };
}

export default function checkCases({ createOutbox, createUnmigrated }: Harness) {
  test('each kind of blocked aggregate is named, by the one that holds most back', async () => {
    const outbox = await createOutbox(suspended);
    const later = { next_attempt_at: '2099-01-01T00:00:00Z' };
    const blocked = async () => (await examine(outbox)).findings.filter(({ check }) => check === 'blocked');
    await outbox.add('s1', later);
    expect(await blocked()).toMatchObject([{ level: 'ok', message: expect.stringContaining('"s1"') }]);

    await outbox.add('t1', later);
    await outbox.add('f1', { ...later, status: 'FAILED', last_error: 'HTTP 404' });
    await outbox.add('r1', { ...later, replay_count: 1 });
    await outbox.add('t2 p1');
    expect((await blocked()).map(({ level, message }) => `${level}: ${message}`)).toEqual([
      'warn: event "t1" of aggregate "t" waits for its scheduled time, 2099-01-01T00:00:00Z, with 1 behind it; 2 aggregates wait in this way',
      'warn: event "f1" of aggregate "f" waits for a retry at 2099-01-01T00:00:00Z, with 0 behind it (HTTP 404)',
      'warn: event "r1" of aggregate "r" waits for a replay to finish, with 0 behind it',
    ]);
  });

  test('a sound outbox has no fault, each finding is reported as it is made, and nothing is changed', async () => {
    const outbox = await createOutbox();
    await outbox.add('a1 a2');
    await outbox.add('b1', { event_type: 'order.paid', status: 'PUBLISHED', published_at: new Date() });
    await (await outbox.openStore()).holdLease(600_000);
    const before = await outbox.rows();
    const [reported, routed] = [[], []];
    const { healthy, found, findings } = await examine(outbox, {
      onFinding: (finding) => void reported.push(finding),
      router: ({ eventType }) => routed.push(eventType) && { sink: 'events', topic: eventType },
    });
    expect({ healthy, found }).toEqual({ healthy: true, found: [] });
    expect(reported).toEqual(findings);
    expect(findings.map(({ check }) => check)).toEqual(
      expect.arrayContaining(['connection', 'locks', 'schema', 'rights', 'indexes', 'relay', 'rival poller']),
    );
    expect(routed.toSorted()).toEqual(['order.paid', 'order.placed']);
    expect(await outbox.rows()).toEqual(before);
  });

  test('a refused login and an unmigrated table are findings, after which the sinks are still checked', async () => {
    const outbox = await createUnmigrated();
    for (const [login, fault] of [
      ['unknown', 'fail connection'],
      [undefined, 'fail schema'],
    ]) {
      const { healthy, found, findings } = await examine(outbox, { login });
      expect({ healthy, found }).toEqual({ healthy: false, found: [fault] });
      expect(findings.at(-1)).toMatchObject({ check: 'sink events', level: 'ok' });
    }
  });

  test('the fixes for missing rights and missing indexes mend them', async () => {
    const outbox = await createOutbox(suspended);
    await outbox.damage('claimIndexDropped');
    await outbox.damage('reapIndexDropped');
    const { found, fixes } = await examine(outbox, { login: 'reader' });
    expect(found).toEqual(expect.arrayContaining(['fail rights', 'fail indexes']));
    await outbox.runAsOwner(fixes);
    expect((await examine(outbox, { login: 'reader' })).found).toEqual([]);
  });

  test('a locked table is named instead of waited for, and the fix frees it', async () => {
    const outbox = await createOutbox(suspended);
    await outbox.lockTable();
    const { found, fixes } = await examine(outbox);
    expect(found).toEqual(['fail locks']);
    await outbox.runAsOwner(fixes);
    await until('all is well', async () => (await examine(outbox)).found.length === 0);
  });

  test('an old transaction, another owner, no relay and dead letters are each found', async () => {
    const outbox = await createOutbox();
    await outbox.openStore({ name: 'other' });
    await outbox.add('a1', { status: 'DEAD' });
    await (await outbox.begin()).add('b1');
    const { found } = await examine(outbox, { snapshotAgeMs: 1 });
    expect([...new Set(found)]).toEqual(['warn snapshots', 'fail relay', 'warn relay', 'warn dead letters']);
  });

  test('due events that do not leave are a fault, whatever keeps them', async () => {
    const outbox = await createOutbox();
    const longAgo = new Date(Date.now() - 3_600_000);
    await outbox.add('d1', { status: 'DEAD' });
    await outbox.add('d2', { inserted_at: longAgo, next_attempt_at: longAgo });
    expect((await examine(outbox)).found).toEqual(['warn relay', 'warn dead letters']);
    await outbox.add('a1');
    expect((await examine(outbox)).found).toContain('fail delivery');

    // This relay holds the lease, and does nothing else.
    await (await outbox.openStore()).holdLease(600_000);
    await outbox.update('a1', { status: 'PUBLISHED', published_at: new Date() });
    await outbox.add('b1', { inserted_at: longAgo, next_attempt_at: longAgo });
    expect(await examine(outbox)).toMatchObject({ healthy: false, found: ['fail delivery', 'warn dead letters'] });

    // A backlog that is leaving, however old, is only worth a look.
    const stop = keepDoing(async (count) => {
      await outbox.add(`c${count}`, { inserted_at: longAgo, next_attempt_at: longAgo });
      await sleep(20);
      await outbox.update(`c${count}`, { status: 'PUBLISHED', published_at: new Date() });
    });
    const leaving = async () => (await examine(outbox, { observeMs: 200 })).found.includes('warn delivery');
    await until('it is seen to leave', leaving).finally(stop);
  });

  test('something other than a relay that publishes events is found', async () => {
    const outbox = await createOutbox(suspended);
    const stop = keepDoing(async (count) => {
      await outbox.add(`a${count}`);
      await outbox.update(`a${count}`, { status: 'PUBLISHED' });
    });
    const caught = async () => (await examine(outbox, { observeMs: 200 })).found.includes('fail rival poller');
    await until('the rival is found', caught).finally(stop);
    expect((await examine(outbox)).found).not.toContain('fail rival poller');
  });

  test('an abort ends the watch for a rival, and is no finding', async () => {
    const outbox = await createOutbox(suspended);
    const stopping = new AbortController();
    const reported = [];
    function onFinding({ check, level }) {
      reported.push(`${level} ${check}`);
      if (check === 'dead letters') setImmediate(() => stopping.abort(new Error('the page was closed')));
    }
    const examining = examine(outbox, { observeMs: 3_600_000, signal: stopping.signal, onFinding });
    await expect(examining).rejects.toThrow('the page was closed');
    expect(reported.at(-1)).toBe('ok dead letters');
  });
}
