import { until } from './until.ts';

/** Waits for rows of an outbox, on either database. */
export function statusWaits(query, table: string, row) {
  return {
    /** Resolves to the row once it has this status. */
    reaches: (id: string, status: string) =>
      until(`${id} is ${status}`, async () => {
        const found = await row(id);
        if (found?.status !== status) throw new Error(`it is ${found?.status}: ${found?.last_error}`);
        return found;
      }),
    /** Resolves once every row is PUBLISHED. */
    drained: () =>
      until('every row is PUBLISHED', async () => {
        const left = await query(`SELECT status, last_error FROM ${table} WHERE status <> 'PUBLISHED' LIMIT 3`);
        if (left.length > 0) throw new Error(`left: ${JSON.stringify(left)}`);
        return true;
      }),
  };
}
