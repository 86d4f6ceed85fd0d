import { expect, test } from 'vitest';
import { Succession } from '../../src/outbox/ownership.ts';

const owner = { owner: 'shop/orders', installation: 'blue', stream: 'old' };
const lease = 15_000;
const recordAt = (now, until) => ({
  ...owner,
  handovers: 0,
  lease: null,
  now,
  relays: [{ ...owner, holder: 'a', until }],
});

test("after an outage of the database, the owner's relays get a lease's time to come back", () => {
  const succession = new Succession({ ...owner, stream: 'new' }, lease, 0);
  const vacantAt = (now) => succession.isVacant(recordAt(now, lease), now);
  expect([0, 60_000, 65_000, 70_000, 75_000].map(vacantAt)).toEqual([false, false, false, false, true]);
});

test('with no outage, they are gone once their time is up', () => {
  const succession = new Succession({ ...owner, stream: 'new' }, lease, 0);
  const vacantAt = (now) => succession.isVacant(recordAt(now, lease), now);
  expect([0, 5000, 10_000, 15_000].map(vacantAt)).toEqual([false, false, false, true]);
});
