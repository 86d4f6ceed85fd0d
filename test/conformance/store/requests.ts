export const everyReplicaClaims = { mode: 'MultiReplica' };
export const ago = (ms) => new Date(Date.now() - ms);
export const hour = 3_600_000;

/** Columns for a row that was written, and came due, so long ago. */
export const written = (agoMs) => ({ inserted_at: ago(agoMs), next_attempt_at: ago(agoMs) });

export const request = (aggregateId, fields = {}) => ({
  ...{ aggregateId, maxRows: 10, writtenBy: Date.now() + hour, behind: [] },
  ...fields,
});

export const idsOf = ({ runs }) => runs.map(({ rows }) => rows.map(({ eventId }) => eventId));

/** Makes one pass of the reaper, and resolves to the number of rows that it deleted. */
export const reap = async (store, retentionMs) =>
  (await Array.fromAsync(store.reap(retentionMs))).reduce((sum, rows) => sum + rows, 0);
