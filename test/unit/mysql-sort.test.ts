import { expect, test } from 'vitest';
import { withSorted } from '../../src/stores/mysql/admin/sort.ts';

test.each([0, 1, 10_000, 45_001])('%i rows come back sorted and whole, also through a file', async (count) => {
  const rows = Array.from({ length: count }, (_, index) => [(index * 7919) % 50_021, `é🎉\n${index}`]);
  async function* pages() {
    for (let at = 0; at < count; at += 777) yield rows.slice(at, at + 777);
  }
  const order = (one, other) => one[0] - other[0];
  const sorted = await withSorted(pages(), order, (all) => [...all]);
  expect(JSON.stringify(sorted) === JSON.stringify(rows.toSorted(order))).toBe(true);
});
