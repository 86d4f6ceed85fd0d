import { acknowledgeGaps } from '../admin/gaps.ts';
import { toJson } from '../spec/printable.ts';
import { type ReportOptions, withDriver } from './admin.ts';
import { write } from './terminal.ts';

export async function acknowledgeGap(ids: readonly string[], options: ReportOptions): Promise<void> {
  const acknowledged = await withDriver(options, (driver) => acknowledgeGaps(driver, { ids }));
  const lines = acknowledged.map(({ id, after, before }) => `acknowledged gap ${id}, from ${after} to ${before}\n`);
  await write(options.json ? `${toJson({ acknowledged }, 2)}\n` : lines.join(''));
}
