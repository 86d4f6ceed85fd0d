import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { resolveDeadLetters } from '../../../src/admin/dead.ts';
import { beginning } from '../../../src/outbox/place.ts';
import { until } from '../../support/until.ts';
import type { Harness } from './harness.ts';
import { ago, everyReplicaClaims, hour, request, written } from './requests.ts';

const named = (heads) => heads.map(({ aggregateId }) => aggregateId);
const many = (count, describe) => Array.from({ length: count }, (_, n) => describe(n));

/** Goes through all that is due, as a relay does when it starts. */
async function readAll(store) {
  const heads = [...(await store.startFinding())];
  let due = { upTo: beginning, end: false };
  while (!due.end) {
    due = await store.findDue(due.upTo);
    heads.push(...due.heads);
  }
  return { heads, front: due.upTo };
}

/** Resolves to the step of the search that gives this aggregate. */
const overlooked = (store, front, aggregateId) =>
  until(`${aggregateId} is found`, async () => {
    const found = await store.findOverlooked({ takenTo: front, seenTo: front });
    return named(found.heads).includes(aggregateId) && found;
  });

export default function findCases({ createOutbox, needsEveryIndex }: Harness) {
  async function open() {
    const outbox = await createOutbox(everyReplicaClaims);
    return { outbox, store: await outbox.openStore() };
  }

  /** More than one step of any search covers. */
  async function block(outbox, count = 5000) {
    await outbox.insert(many(count, (n) => ({ event_id: `dead-${n}`, aggregate_id: `x${n}`, status: 'DEAD' })));
    await outbox.insert(many(count, (n) => ({ event_id: `behind-${n}`, aggregate_id: `x${n}`, ...written(hour - n) })));
  }

  test('due events are found oldest first, as what their aggregates will send next', async () => {
    const { outbox, store } = await open();
    const [first, last] = [written(4 * hour), written(hour)];
    await outbox.add('b1', written(3 * hour));
    await outbox.add('a1', { ...first, event_type: 'first' });
    await outbox.add('a2', { ...last, event_type: 'second' });
    await outbox.add('retry', { status: 'FAILED', inserted_at: ago(9 * hour), next_attempt_at: ago(2 * hour) });
    await outbox.add('later', { next_attempt_at: ago(-hour) });
    await outbox.add('dead', { status: 'DEAD' });
    await outbox.add('flying', { status: 'IN_FLIGHT', claim_token: randomUUID(), next_attempt_at: ago(-hour) });
    await outbox.add('l2 d2 f2');
    await outbox.add('published', { status: 'PUBLISHED' });
    const { heads } = await readAll(store);
    expect(named(heads)).toEqual(['a', 'b', 'r']);
    const [since, until] = [first.inserted_at.getTime(), last.inserted_at.getTime()];
    expect(heads[0]).toEqual({
      aggregateId: 'a',
      eventType: 'first',
      logicalDestination: null,
      routeTopic: null,
      routeKey: null,
      since,
      until,
      rows: 2,
    });
  });

  test("a row behind a store's own claim is found by that store, and by no other", async () => {
    const { outbox, store } = await open();
    await outbox.add('a1');
    await store.claim([request('a')], 1e6);
    await outbox.add('a2', { event_type: 'follower' });
    expect((await readAll(store)).heads).toMatchObject([{ aggregateId: 'a', eventType: 'follower' }]);
    expect((await readAll(await outbox.openStore())).heads).toEqual([]);
  });

  test.each(needsEveryIndex ? [[[]]] : [[[]], [['dueIndexDropped']]])(
    'thousands that came due at one moment are all found %j',
    async (damages) => {
      const outbox = await createOutbox(everyReplicaClaims);
      const moment = written(hour);
      await outbox.add('d0', { status: 'DEAD', ...moment });
      await outbox.insert(
        many(3000, (n) => ({ event_id: `e${n}`, aggregate_id: n < 1200 ? 'd' : `a${n}`, ...moment })),
      );
      // A row that has been claimed and handed back has moved, in the table if not in the order.
      const other = await outbox.openStore();
      const { token, runs } = await other.claim(
        many(400, (n) => request(`a${1200 + 3 * n}`)),
        1e6,
      );
      await other.settle(
        token,
        runs.map(({ rows }) => ({ status: 'PENDING', eventId: rows[0].eventId })),
      );
      for (const damage of damages) await outbox.damage(damage);
      const found = new Set(named((await readAll(await outbox.openStore())).heads));
      expect(many(1800, (n) => `a${1200 + n}`).filter((id) => !found.has(id))).toEqual([]);
    },
  );

  test('an orphan is found at the start, and one whose claim runs out later is found then', async () => {
    const { outbox, store } = await open();
    const inFlight = { status: 'IN_FLIGHT', claim_token: randomUUID(), inserted_at: ago(hour) };
    await outbox.add('early', { ...inFlight, next_attempt_at: ago(1) });
    await outbox.add('late', { ...inFlight, next_attempt_at: ago(-hour) });
    const { heads, front } = await readAll(store);
    expect(named(heads)).toEqual(['e']);
    await outbox.update('late', { next_attempt_at: ago(1) });
    await overlooked(store, front, 'l');
  });

  test.each([
    ['written in the future', { inserted_at: ago(-hour) }],
    ['dated before 1970', { inserted_at: '0001-01-01T00:00:00Z', next_attempt_at: '0001-01-01T00:00:00Z' }],
  ])('a row that was %s is found and can be claimed', async (_, times) => {
    const { outbox, store } = await open();
    await outbox.add('a1 a2', times);
    const [head] = (await readAll(store)).heads;
    const { runs } = await store.claim([request(head.aggregateId, { writtenBy: head.since })], 1e6);
    expect(runs[0].rows).toHaveLength(2);
  });

  test('a late commit is found without a pass over the rows that are blocked', async () => {
    const { outbox, store } = await open();
    await block(outbox);
    const first = await readAll(store);
    // The store must first have seen that nobody is writing, or it cannot tell how old a transaction is.
    await until('the store has looked again', async () => {
      const { from } = await store.findOverlooked({ takenTo: first.front, seenTo: first.front });
      return from?.at > Date.now() - hour / 2;
    });
    const transaction = await outbox.begin();
    await transaction.add('late');
    const lateAt = Date.now();
    const { front } = await until('the store has come well past it', async () => {
      const { upTo } = await store.findDue({ at: Date.now(), tie: 0 });
      const { from } = await store.findOverlooked({ takenTo: upTo, seenTo: upTo });
      return from?.at > lateAt && { front: upTo };
    });
    await transaction.commit();
    await until('it is found, in a read that begins after the blocked rows', async () => {
      return (await overlooked(store, front, 'l')).from.at > Date.now() - hour / 2;
    });
  });

  test('the follower of a skip comes due anew, and one that is freed by hand is found by a lap', async () => {
    const { outbox, store } = await open();
    await block(outbox);
    await outbox.update('behind-9', { next_attempt_at: ago(-hour) });
    const { heads, front } = await readAll(store);
    expect(heads).toEqual([]);
    const resolution = { kind: 'skip', by: 'on-call', reason: 'a test' };
    await resolveDeadLetters(await outbox.driver(), { letters: { eventIds: ['dead-7', 'dead-9'] }, resolution });
    expect(named((await store.findDue(front)).heads)).toEqual(['x7']);
    await outbox.update('dead-4000', { status: 'PUBLISHED' });
    await overlooked(store, front, 'x4000');
  });
}
