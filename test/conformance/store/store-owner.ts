import { expect, test } from 'vitest';
import { tuning } from '../../../src/stores/common/tuning.ts';
import { until } from '../../support/until.ts';
import type { Harness } from './harness.ts';
import { hour, request } from './requests.ts';

const everyReplicaClaims = { mode: 'MultiReplica' };
const rerouted = { routing: { legacy: { topic: 'elsewhere' } } };
const takingOver = (takeOverFrom) => ({ database: { takeOverFrom } });
const taken = async (store, aggregate) => (await store.claim([request(aggregate)], 1e6)).runs[0].rows.length;

export default function ownerCases({ createOutbox }: Harness) {
  test('another installation gets no row and no lease, even when the owner has stopped', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const blue = await outbox.openStore({ installation: 'blue' });
    await blue.releaseLease();
    const green = await outbox.openStore({ installation: 'green' });
    await outbox.add('a1');
    expect([await green.holdLease(hour), await taken(green, 'a')]).toEqual([false, 0]);
    expect(green.conflict()).toMatch(/database.takeOverFrom: default\/orders@blue$/);
    const byNameAlone = await outbox.openStore({ installation: 'green', spec: takingOver('default/orders') });
    expect(await taken(byNameAlone, 'a')).toBe(0);
    expect(await taken(await outbox.openStore({ installation: 'blue' }), 'a')).toBe(1);
  });

  test('a handover works once, so that neither side takes the table back with what it still says', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const open = (installation, from?) => outbox.openStore({ installation, spec: from ? takingOver(from) : {} });
    const blue = await open('blue');
    const green = await open('green', 'default/orders@blue');
    await outbox.add('a1');
    // It has not looked at the owner since, so only the claim itself keeps it out.
    expect([blue.conflict(), await taken(blue, 'a'), await taken(green, 'a')]).toEqual([undefined, 0, 1]);
    expect((await open('blue')).conflict()).toMatch(/takeOverFrom: default\/orders@green:1$/);

    const blueAgain = await open('blue', 'default/orders@green:1');
    await outbox.add('b1');
    expect(await green.holdLease(hour)).toBe(false);
    expect(await taken(await open('green', 'default/orders@blue'), 'b')).toBe(0);
    expect(await taken(blueAgain, 'b')).toBe(1);
  });

  test("a resource's name alone hands over once", async () => {
    const outbox = await createOutbox();
    await outbox.openStore();
    await outbox.openStore({ name: 'audit', spec: takingOver('default/orders') });
    await expect(outbox.openStore({ spec: takingOver('default/audit') })).rejects.toThrow('audit@standalone:1');
  });

  test('another routing waits for every relay of the first, and then keeps those out', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const open = (spec = {}) => outbox.openStore({ installation: 'blue', spec });
    const [leader, replica, next] = [await open(), await open(), await open(rerouted)];
    await leader.holdLease(hour);
    await replica.holdLease(hour);
    await leader.releaseLease();
    await outbox.add('a1');
    expect([await next.holdLease(hour), await taken(next, 'a')]).toEqual([false, 0]);
    expect(next.conflict()).toContain('other sinks or routing');

    await replica.releaseLease();
    expect([await next.holdLease(hour), next.conflict()]).toEqual([true, undefined]);
    expect([await taken(replica, 'a'), await taken(next, 'a')]).toEqual([0, 1]);
  });

  test('another routing follows a relay that has died, and other settings need not wait at all', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const open = (spec = {}) => outbox.openStore({ installation: 'blue', spec });
    const first = await open();
    const tuned = await open({ delivery: { batchSize: 7 } });
    expect(tuned.conflict()).toBeUndefined();
    for (const dying of [first, tuned]) await dying.holdLease(1);
    const next = await open(rerouted);
    await until('it has the lease', () => next.holdLease(hour));
  });

  test('without a name, a relay keeps its table from another routing while it restarts', async () => {
    const outbox = await createOutbox();
    const first = await outbox.openStore();
    await first.holdLease(hour);
    const other = await outbox.openStore({ spec: rerouted });
    await first.releaseLease();
    expect(await other.holdLease(hour)).toBe(false);
    const restarted = await outbox.openStore();
    expect(await restarted.holdLease(hour)).toBe(true);

    await restarted.releaseLease();
    expect(await (await outbox.openStore({ spec: rerouted })).holdLease(hour)).toBe(true);
  });

  test('a replica that falls silent is counted once, and no other that is gone', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const open = (spec = {}) => outbox.openStore({ installation: 'blue', spec });
    await (await open()).holdLease(0);
    const watching = await open();
    await open(rerouted);
    await (await open()).releaseLease();
    await open();
    const stopping = await open();
    await watching.holdLease(hour);
    const missedBy = watching.now() + tuning.silentAfterMs + 500;
    await until('all could be missed', async () => {
      await stopping.announce(hour);
      await watching.holdLease(hour);
      return watching.now() > missedBy;
    });
    await watching.holdLease(hour);
    expect(watching.silences()).toBe(1);
  });

  test('to announce itself gives a process no lease', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const [stopping, other] = [await outbox.openStore(), await outbox.openStore()];
    await stopping.announce(hour);
    expect(await other.holdLease(hour)).toBe(true);
  });

  test('of two installations that start at once, one owns the table', async () => {
    const outbox = await createOutbox(everyReplicaClaims);
    const stores = [];
    for (const installation of ['a', 'b', 'c', 'd']) stores.push(await outbox.createStore({ installation }));
    await Promise.all(stores.map((store) => store.open()));
    expect(stores.filter((store) => !store.conflict())).toHaveLength(1);
  });
}
