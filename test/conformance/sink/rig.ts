import { afterAll, beforeAll, expect } from 'vitest';
import { type Broker, login, loginRef, type Received } from '../../support/brokers/broker.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';

export const loginPath = `${loginRef.name}/${loginRef.key}`;

/** One outbox and one relay process for the tests of a `describe`. The event type is the topic. */
export function useRelay(broker: () => Broker, spec: object) {
  const steps: (() => unknown)[] = [];
  const rig = {
    outbox: undefined as Awaited<ReturnType<typeof createOutbox>>,
    relay: undefined as Awaited<ReturnType<Awaited<ReturnType<typeof createOutbox>>['start']>>,

    async newTopic(prefix = 'plain') {
      const topic = uniqueName(prefix);
      await broker().create(topic);
      return topic;
    },

    /** Commits `each` events for each of so many aggregates at once. An id ends in the event's place in its aggregate. */
    fill: (topic: string, aggregates: number, each: number) =>
      rig.outbox.query(
        `INSERT INTO outbox_event (event_id, aggregate_id, event_type, payload)
         SELECT concat($1::text, '/', a, '/', n), concat($1::text, '/', a), $1, '{}'
         FROM generate_series(1, $3::int) n, generate_series(1, $2::int) a ORDER BY n, a`,
        [topic, aggregates, each],
      ),

    rows: (topic: string) =>
      rig.outbox.query('SELECT * FROM outbox_event WHERE event_type = $1 ORDER BY relay_seq', [topic]),

    published: (topic: string) =>
      until(`every event for ${topic} is PUBLISHED`, async () => {
        const rows = await rig.rows(topic);
        const waiting = rows.find(({ status }) => status !== 'PUBLISHED');
        if (waiting) throw new Error(`${waiting.event_id} is ${waiting.status}: ${waiting.last_error}`);
        return rows;
      }),
  };
  beforeAll(async () => {
    rig.outbox = await createOutbox(
      { sinks: [{ name: 'events', ...broker().sink }], routing: {}, ...spec },
      { secrets: { [loginPath]: broker().secret(login.password) }, cleanUp: (step) => steps.push(step) },
    );
    rig.relay = await rig.outbox.start();
  });
  afterAll(async () => {
    for (const step of steps.reverse()) await step();
  });
  return rig;
}

export const ids = (messages: Received[]) => messages.map(({ headers }) => headers['event-id']);

/** For what `fill` wrote: every event arrived, and each one first arrived after the one before it. */
export function expectAllInOrder(messages: Received[], aggregates: number, each: number) {
  const firsts = [...new Set(ids(messages))].map((id) => id.split('/'));
  const seen = Object.values(Object.groupBy(firsts, ([, aggregate]) => aggregate));
  const inOrder = Array.from({ length: each }, (_, index) => index + 1);
  expect(seen.map((events) => events.map(([, , place]) => Number(place)))).toEqual(Array(aggregates).fill(inOrder));
}
