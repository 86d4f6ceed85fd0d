import { expect, test } from 'vitest';
import { replayEvents } from '../../../src/admin/replay.ts';
import { until } from '../../support/until.ts';
import type { Harness } from './harness.ts';
import { ago, everyReplicaClaims, hour, reap, request } from './requests.ts';

const confirmed = { status: 'PUBLISHED', published_at: ago(24 * hour), attempt_count: 1 };
const inFlight = { status: 'IN_FLIGHT', next_attempt_at: '2099-01-01T00:00:00Z' };
const ofA = { filters: { aggregate: ['a'] } };

const idsOf = (rows) => rows.map(({ event_id }) => event_id).join(' ');
const pending = async (outbox) => (await outbox.rows()).filter(({ status }) => status === 'PENDING');
const queued = async (outbox) => idsOf(await pending(outbox));
const heldBack = async (outbox) => idsOf((await pending(outbox)).filter((row) => row.next_attempt_at > Date.now()));

export default function replayCases({ createOutbox, newToken }: Harness) {
  test('queues the whole suffix again, and leaves out what no relay confirmed', async () => {
    const outbox = await createOutbox();
    await outbox.add('a1 b1', confirmed);
    await outbox.add('a2', { ...confirmed, event_type: 'order.paid' });
    await outbox.add('a3', { status: 'PUBLISHED', skipped_at: new Date() });
    await outbox.add('a4', { status: 'PUBLISHED' });
    await outbox.add('a5', confirmed);
    const driver = await outbox.driver();
    const before = await outbox.rows();
    const filters = { eventType: ['*.paid'] };
    const tally = { events: 2, aggregates: 1, leftOut: 2 };
    expect(await replayEvents(driver, { filters, dryRun: true })).toMatchObject({ tally });
    const refusals = {
      NoFilter: { filters: {} },
      UnknownAggregate: { filters: { aggregate: ['a', 'typo'] } },
      Declined: { filters, confirm: async () => false },
    };
    for (const [reason, request] of Object.entries(refusals)) {
      await expect(replayEvents(driver, request)).rejects.toMatchObject({ reason });
    }
    expect(await outbox.rows()).toEqual(before);

    const progress = [];
    expect(await replayEvents(driver, { filters, onProgress: (step) => progress.push(step) })).toMatchObject({ tally });
    expect(progress).toEqual([{ done: 2, total: 2 }]);
    expect([await queued(outbox), await heldBack(outbox)]).toEqual(['a2 a5', '']);
    expect(await outbox.row('a2')).toMatchObject({ replay_count: 1, attempt_count: 0, published_at: null });
  });

  test.each([
    ['Insertion', 'a2 a3 a4'],
    ['OccurredAt', 'a2 a4'],
  ])('the suffix follows the %s ordering', async (ordering, expected) => {
    const outbox = await createOutbox({ ordering });
    const day = (n: number) => `2099-01-0${n}T00:00:00Z`;
    for (const [id, n] of Object.entries({ a1: 1, a2: 3, a3: 2, a4: 5, b1: 5 })) {
      await outbox.add(id, { ...confirmed, occurred_at: day(n) });
    }
    await replayEvents(await outbox.driver(), { filters: { since: day(3), until: day(4) } });
    expect(await queued(outbox)).toBe(expected);
  });

  test('refuses an aggregate that is in flight, or gets there before consent, and resumes with those alone', async () => {
    const outbox = await createOutbox();
    await outbox.add('a1 b1 c1', confirmed);
    await outbox.add('b2', inFlight);
    const driver = await outbox.driver();
    const filters = { since: { agoMs: 3_600_000 } };
    async function confirm(foreseen) {
      expect(foreseen).toMatchObject({ aggregates: 2, refused: { inFlight: { examples: ['b'] } } });
      await outbox.add('c2', inFlight);
      return true;
    }
    const { tally, resumeWith } = await replayEvents(driver, { filters, confirm });
    expect(tally).toMatchObject({ events: 1, aggregates: 1 });
    expect(tally.refused.inFlight.examples.toSorted()).toEqual(['b', 'c']);
    expect(Date.parse(resumeWith.publishedBefore) - Date.parse(resumeWith.since)).toBe(3_600_000);
    expect(await queued(outbox)).toBe('a1');

    for (const id of ['a1', 'b2', 'c2']) await outbox.update(id, { ...confirmed, published_at: new Date() });
    await replayEvents(driver, { filters: { ...filters, ...resumeWith } });
    expect(await queued(outbox)).toBe('b1 c1 b2 c2');
  });

  const all = { filters: { since: '2000-01-01T00:00:00Z' } };
  const refusedFor = ({ tally }, why) => tally.refused[why].examples.toSorted().join(' ');

  test.each(['Insertion', 'OccurredAt'])(
    'refuses an aggregate that ends on an unconfirmed event which may have arrived (%s)',
    async (ordering) => {
      const outbox = await createOutbox({ ordering });
      const skipped = { status: 'PUBLISHED', skipped_at: new Date(), attempt_count: 1 };
      const refusedOnce = { ...skipped, last_error: 'REJECTED_AFTER_BROKER: too large' };
      await outbox.add('a1 b1 c1 d1 e1 f1 g1 h1 i1', confirmed);
      await outbox.add('a2 g2', { status: 'PUBLISHED' });
      await outbox.add('b2', { ...skipped, last_error: 'AMBIGUOUS: no answer' });
      await outbox.add('c2', { ...refusedOnce, replay_count: 1 });
      await outbox.add('d2', { ...refusedOnce, attempt_count: 2 });
      await outbox.add('e2', refusedOnce);
      await outbox.add('f2', { ...skipped, attempt_count: 0 });
      await outbox.add('g3', confirmed);
      const waited = { ...skipped, attempt_count: 0, last_error: 'UNAVAILABLE: 404' };
      await outbox.add('h2', waited);
      await outbox.add('i2', { ...waited, outage_at: new Date() });
      const driver = await outbox.driver();
      expect(refusedFor(await replayEvents(driver, all), 'laterUnconfirmed')).toBe('a b c d i');
      expect(await queued(outbox)).toBe('e1 f1 g1 h1 g3');
      await replayEvents(driver, { ...ofA, evenIfUnsure: true });
      expect(await queued(outbox)).toBe('a1 e1 f1 g1 h1 g3');
    },
  );

  test('a backdated event is kept as long as the one before it, and is replayed behind it', async () => {
    const outbox = await createOutbox();
    await outbox.add('a0', { ...confirmed, occurred_at: ago(24 * hour) });
    await outbox.add('a1', { ...confirmed, published_at: ago(0) });
    await outbox.add('a2', { ...confirmed, published_at: ago(0), occurred_at: ago(48 * hour) });
    expect(await reap(await outbox.openStore(), hour)).toBe(1);
    await replayEvents(await outbox.driver(), ofA);
    expect(await queued(outbox)).toBe('a1 a2');
  });

  test.each(['before the plan', 'while a person is asked'])(
    'refuses an aggregate whose last event was reaped ahead of the others, %s',
    async (when) => {
      const outbox = await createOutbox();
      await outbox.add('a1 a2', confirmed);
      await outbox.add('b1', { ...confirmed, published_at: ago(0) });
      async function reapPart() {
        const lock = await outbox.lock('a1');
        expect(await reap(await outbox.openStore(), hour)).toBe(1);
        await lock.rollback();
        return true;
      }
      const driver = await outbox.driver();
      if (when === 'before the plan') {
        await reapPart();
        expect(refusedFor(await replayEvents(driver, { ...all, dryRun: true }), 'laterReaped')).toBe('a');
      }
      const confirm = when === 'before the plan' ? undefined : reapPart;
      expect(refusedFor(await replayEvents(driver, { ...all, confirm }), 'laterReaped')).toBe('a');
      expect(await queued(outbox)).toBe('b1');
    },
  );

  test('refuses an aggregate whose last event was recorded before an earlier one, and then reaped', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const store = await outbox.openStore();
    const publish = (token, eventId) => store.settle(token, [{ status: 'PUBLISHED', eventId }]);
    await outbox.add('a1 a2 b1');
    const { token } = await store.claim([request('a')], 1e6);
    await publish(token, 'a2');
    await until('it is reaped', async () => (await reap(store, 1)) === 1);
    await publish(token, 'a1');
    await publish((await store.claim([request('b')], 1e6)).token, 'b1');
    expect(refusedFor(await replayEvents(await outbox.driver(), all), 'laterReaped')).toBe('a');
    expect(await queued(outbox)).toBe('b1');
  });

  test.each(['Insertion', 'OccurredAt'])(
    'refuses an aggregate whose last event was marked by hand and then reaped (%s)',
    async (ordering) => {
      const outbox = await createOutbox({ ordering });
      const late = { ...confirmed, occurred_at: ago(3 * hour), published_at: ago(0) };
      await outbox.add('a1 b1', late);
      await outbox.add('a2 c1', { status: 'PUBLISHED', occurred_at: ago(2 * hour) });
      await outbox.add('c2', { ...late, occurred_at: ago(0) });
      expect(await reap(await outbox.openStore(), hour)).toBe(2);
      expect(refusedFor(await replayEvents(await outbox.driver(), all), 'laterReaped')).toBe('a');
      expect(await queued(outbox)).toBe('b1 c2');
    },
  );

  /** Starts a replay of a1 and a2, during whose first transaction a relay sends a3 and starts to send a4. */
  async function overtakenReplay(signal?: AbortSignal) {
    const outbox = await createOutbox();
    await outbox.add('a1 a2', confirmed);
    const driver = await outbox.driver();
    const lock = await outbox.lock('a1');
    const replaying = replayEvents(driver, { ...ofA, signal });
    await outbox.driverWaits();
    await expect(replayEvents(driver, ofA)).rejects.toMatchObject({ reason: 'ReplayRunning' });
    await outbox.add('a3', confirmed);
    await outbox.add('a4', inFlight);
    await lock.rollback();
    await until('the first events are queued', async () => (await queued(outbox)) === 'a1 a2');
    expect(await heldBack(outbox)).toBe('a1');
    return { outbox, driver, replaying };
  }

  test('holds an aggregate back until the send that is under way has ended, and queues what slipped through', async () => {
    const { outbox, replaying } = await overtakenReplay();
    await outbox.add('z1', { ...confirmed, occurred_at: ago(24 * hour) });
    await reap(await outbox.openStore(), hour);
    expect(await outbox.row('z1'), 'nothing is reaped beside a replay').toBeDefined();
    await outbox.update('a4', confirmed);
    expect(await replaying).toMatchObject({ tally: { events: 4, aggregates: 1 } });
    expect([await queued(outbox), await heldBack(outbox)]).toEqual(['a1 a2 a3 a4', '']);
  });

  test('an orphan is sent again behind the replayed events, though its relay records it late', async () => {
    const { outbox, replaying } = await overtakenReplay();
    const token = newToken();
    await outbox.update('a4', { claim_token: token, next_attempt_at: ago(1000) });
    await replaying;
    const store = await outbox.openStore();
    await store.holdLease(60_000);
    const unmatched = await store.settle(token, [{ status: 'PUBLISHED', eventId: 'a4' }]);
    const { runs } = await store.claim([request('a')], 1e6);
    expect(runs[0].rows.map(({ eventId }) => eventId)).toEqual(['a1', 'a2', 'a3', 'a4']);
    expect(unmatched).toEqual(['a4']);
  });

  test('after an abort the aggregate stays held back, and the next replay finishes it', async () => {
    const stopping = new AbortController();
    const { outbox, driver, replaying } = await overtakenReplay(stopping.signal);
    stopping.abort(new Error('the page was closed'));
    await expect(replaying).rejects.toBe(stopping.signal.reason);
    await outbox.update('a4', confirmed);
    expect(await heldBack(outbox)).toBe('a1');
    expect((await outbox.row('a1')).next_attempt_at.getUTCFullYear()).toBeGreaterThan(2500);
    await outbox.add('b1', confirmed);
    // The lock goes once the server has noticed that its client has.
    await until('a replay runs', () => replayEvents(driver, { filters: { interrupted: true } }));
    expect([await queued(outbox), await heldBack(outbox)]).toEqual(['a1 a2 a3 a4', '']);
  });

  test('an interrupted replay is not finished once an event that slipped through it may have been reaped', async () => {
    const stopping = new AbortController();
    const { outbox, driver, replaying } = await overtakenReplay(stopping.signal);
    stopping.abort(new Error('the page was closed'));
    await expect(replaying).rejects.toBe(stopping.signal.reason);
    await outbox.update('a4', { ...confirmed, published_at: new Date() });
    const store = await outbox.openStore();
    await until('the later events are reaped', async () => (await reap(store, 1)) >= 0 && !(await outbox.row('a4')));
    expect(refusedFor(await replayEvents(driver, { filters: { interrupted: true } }), 'laterReaped')).toBe('a');
    expect(await heldBack(outbox)).toBe('a1');
  });
}
