import { expect, test } from 'vitest';
import { beginning } from '../../../src/outbox/place.ts';
import type { Harness } from './harness.ts';
import { ago, everyReplicaClaims, hour, request } from './requests.ts';
import { showLoneEvent } from './store-lone.ts';

const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const own = { payload_bytes: everyByte, payload_content_type: 'a/b', route_topic: 'té', route_key: '' };

export default function columnCases({ createOutbox }: Harness) {
  test("both claims read a row's bytes, media type, topic and key, and a head tells its route", async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const store = await outbox.openStore();
    await showLoneEvent(outbox, store);
    // Where the payload may not be NULL, these two stand in for it.
    await outbox.add('a1', { ...own, payload: '' });
    await outbox.add('a2', { route_topic: 'next', route_key: 'k', payload: 'null' });
    await outbox.add('b1', { ...own, payload: 'null' });
    await outbox.add('c1', { payload_content_type: '' });
    const read = { payload: null, payloadBytes: everyByte, contentType: 'a/b', routeTopic: 'té', routeKey: '' };
    const plain = { payload: '{}', payloadBytes: null, contentType: null, routeTopic: null, routeKey: null };

    const { heads, claimed } = await store.findDue(beginning, { maxRows: 10, maxBytes: 1e6 });
    expect(heads).toMatchObject([{ aggregateId: 'a', routeTopic: 'té', routeKey: '' }]);
    expect(claimed.rows).toMatchObject([
      { shownId: 'b1', ...read },
      { shownId: 'c1', ...plain },
    ]);
    const { token, runs } = await store.claim([request('a', { maxRows: 1 })], 1e6);
    expect(runs).toMatchObject([{ rows: [read], next: { routeTopic: 'next', routeKey: 'k' } }]);
    const behind = await store.claim([request('a', { behind: [token] })], 1e6);
    expect(behind.runs[0].rows).toMatchObject([{ payload: 'null', payloadBytes: null }]);
  });

  test('each optional column counts towards the size, and one that is too large is not read', async () => {
    const outbox = await createOutbox({ ...everyReplicaClaims, delivery: { maxEventBytes: 2048 } });
    const store = await outbox.openStore();
    const columns = Object.keys(own);
    await outbox.insert(columns.map((column, n) => ({ event_id: `a${n}`, [column]: Buffer.alloc(5000, 'x') })));
    const [{ rows }] = (await store.claim([request('a')], 1e6)).runs;
    expect(rows.map((row) => [row.bytes > 5000, JSON.stringify(row).length < 1000])).toEqual(
      columns.map(() => [true, true]),
    );
  });

  test('a scheduled event holds back its aggregate, and lags from when it came due whatever becomes of it', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const store = await outbox.openStore();
    const claim = () => store.claim([request('a', { maxRows: 1 })], 1e6);
    const lagHours = async () => (await store.backlog()).lag.map(({ seconds }) => Math.round(seconds / 3600));
    await outbox.add('a1', { inserted_at: ago(9 * hour), next_attempt_at: ago(-hour) });
    await outbox.add('a2');
    expect((await claim()).runs[0].rows).toEqual([]);

    await outbox.update('a1', { next_attempt_at: ago(2 * hour) });
    const failed = { status: 'FAILED', cause: 'no', usesAttempt: true, mayHaveArrived: false, delayMs: 0 };
    for (const outcome of [{ status: 'PENDING' }, failed, { ...failed, status: 'DEAD' }]) {
      const { token, runs } = await claim();
      expect(Math.round(runs[0].rows[0].ageMs / hour)).toBe(2);
      expect(await lagHours(), 'in flight').toEqual([2]);
      await store.settle(token, [{ eventId: 'a1', ...outcome }]);
      expect(await lagHours(), outcome.status).toEqual([2]);
    }
  });
}
