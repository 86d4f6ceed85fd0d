import { expect, test } from 'vitest';
import { everyReplicaClaims, idsOf, request } from '../../conformance/store/requests.ts';
import { createOutbox } from '../../support/outbox.ts';
import { openStore } from '../../support/store.ts';

test.each([
  ['the sequence has gone back', "SELECT setval('outbox_event_relay_seq', 1)"],
  ['another relay is renumbering', 'UPDATE outbox_event_relay_state SET renumbering = true'],
])('nothing is claimed once %s, until the store has looked again', async (_, change) => {
  const outbox = await createOutbox(everyReplicaClaims);
  const ids = [await outbox.insert(), await outbox.insert(), await outbox.insert()];
  const store = await openStore(outbox);
  await outbox.query(change);
  ids.push(await outbox.insert());
  expect(idsOf(await store.claim([request('a')], 1e6))).toEqual([[]]);
  await store.holdLease(60_000);
  expect(idsOf(await store.claim([request('a')], 1e6))).toEqual([ids]);
});
