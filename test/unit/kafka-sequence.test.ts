import { expect, test } from 'vitest';
import { Producer } from '../../src/sinks/kafka/producer.ts';

function newProducer() {
  let id = 0n;
  return new Producer(async () => ({ errorCode: 0, id: ++id, epoch: 0 }));
}

async function stamp(sequence, batch) {
  const known = sequence.stamp(batch);
  if (known) return known;
  await sequence.renew();
  return sequence.stamp(batch);
}

test('when the epochs run out, a new id follows', async () => {
  const sequence = newProducer().sequence('t/0');
  for (let epoch = 0; epoch < 0x7fff; epoch++) await stamp(sequence, [{}]);
  expect(await stamp(sequence, [{}])).toEqual({ id: 1n, epoch: 0x7fff, sequence: 0 });
  expect(await stamp(sequence, [{}])).toEqual({ id: 2n, epoch: 0, sequence: 0 });
});

test('when the sequence numbers run out, a new epoch follows', async () => {
  const sequence = newProducer().sequence('t/0');
  sequence.confirmed(await stamp(sequence, [{}]), 0x7ffffffe);
  expect(await stamp(sequence, [{}, {}])).toEqual({ id: 1n, epoch: 1, sequence: 0 });
});

test('a partition that was forgotten among very many does not count again under its old id', async () => {
  const producer = newProducer();
  const first = await stamp(producer.sequence('t/0'), [{}]);
  const busy = producer.sequence('t/1');
  busy.turn();
  for (let n = 0; n < 50_000; n++) producer.sequence(`other/${n}`);
  expect((await stamp(producer.sequence('t/0'), [{}])).id).not.toBe(first.id);
  expect(producer.sequence('t/1')).toBe(busy);
});

test('a turn waits for all before it, even if one of those gave up waiting', async () => {
  const sequence = newProducer().sequence('t/0');
  const [first, second, third] = [sequence.turn(), sequence.turn(), sequence.turn()];
  expect(first.ready).toBeUndefined();
  second.end();
  expect(await Promise.race([third.ready, new Promise((resolve) => setImmediate(resolve, 'waits'))])).toBe('waits');
  first.end();
  await third.ready;
});

test('a batch that was rejected is let go, and its stamp goes to no other', async () => {
  const sequence = newProducer().sequence('t/0');
  const batch = [{}];
  await stamp(sequence, batch);
  sequence.rejected(batch);
  expect(await stamp(sequence, batch)).toEqual({ id: 1n, epoch: 1, sequence: 0 });
});
