import type { Log } from '../../../outbox/log.ts';
import type { Store } from '../../../outbox/store.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { createOwnership } from '../../common/owner.ts';
import { handsBackLeftClaims, type Process } from '../../common/process.ts';
import { createWatch, type Watch } from '../../common/watch.ts';
import { checkCaptureInstalled } from '../capture/health.ts';
import { checkFormerTable } from '../former-table.ts';
import { checkRights } from '../rights.ts';
import { checkSchema } from '../schema.ts';
import { chunksOf, type Seq } from '../sql.ts';
import { holdsLease, ownerTableOf } from './lease.ts';
import { byDue, type Outbox, patient, updateOf } from './outbox.ts';
import { handedBack } from './settle.ts';

/** Checks the table and its owner, and knows for how long the result holds. */
export interface Checks
  extends Pick<Store, 'open' | 'holdLease' | 'announce' | 'releaseLease' | 'conflict' | 'silences' | 'now'> {
  readonly watch: Omit<Watch<unknown>, 'inspect'>;
  /** Opens the store again if a connection has been lost since, or if the table was another's. */
  refresh(): Promise<unknown> | undefined;
}

export function createChecks(outbox: Outbox, resource: OutboxRelay, self: Process, log: Log): Checks {
  const { database, names, settings } = outbox;
  const ownerTable = ownerTableOf(outbox);
  const ownership = createOwnership(ownerTable, resource.spec, log);
  let clockOffset = Date.now() - performance.now();
  let checkedAtLosses: number | undefined;
  let checking: ReturnType<Store['open']> | undefined;

  const check = patient(settings.statementTimeout, async (timeoutMs) => {
    const { losses } = database;
    if (!ownership.hasStarted()) await checkFormerTable(database, resource, outbox.identity.installation);
    const { schemaVersion, adopted } = await watch.inspect();
    if (!ownership.hasStarted()) await checkCaptureInstalled(database, resource);
    clockOffset = (await ownership.check()).now - performance.now();
    const owns = ownership.conflict() === undefined;
    if (owns) await handBackLeftClaims(self, outbox, timeoutMs);
    checkedAtLosses = owns ? losses : undefined;
    return { schemaVersion, adopted };
  });

  function open(): ReturnType<Store['open']> {
    checking ??= check().finally(() => {
      checking = undefined;
    });
    return checking;
  }
  const refresh: Checks['refresh'] = () => (checkedAtLosses === database.losses ? undefined : open());

  // Every statement holds for any table that passes, so a change needs no more than that.
  const watch = createWatch(
    async () => {
      const schema = await checkSchema(database, await database.flavour(), resource);
      await checkRights(database, names, 'write');
      return schema;
    },
    async () => {},
  );

  return {
    watch,
    open,
    refresh,
    async holdLease(durationMs) {
      const record = await ownership.holdLease(durationMs).catch(watch.explain);
      clockOffset = record.now - performance.now();
      if (ownership.conflict()) return false;
      await refresh();
      return holdsLease(outbox, record);
    },
    releaseLease: ownerTable.releaseLease,
    announce: ownership.announce,
    conflict: ownership.conflict,
    silences: ownership.silences,
    now: () => Math.round(clockOffset + performance.now()),
  };
}

async function handBackLeftClaims(self: Process, outbox: Outbox, timeoutMs: number): Promise<void> {
  if (!handsBackLeftClaims(self)) return;
  const { database, names, tokens } = outbox;
  const isLeft = `status = 'IN_FLIGHT' AND ${tokens.isOwn('claim_token')}`;
  const rows = await database
    .within(timeoutMs)
    .query<{ seq: Seq }>(`SELECT relay_seq AS seq FROM ${byDue(names)} WHERE relay_stage = 0 AND ${isLeft}`);
  for (const chunk of chunksOf(rows, 1000)) {
    const seqs = chunk.map(({ seq }) => seq);
    await database.change(updateOf(names, seqs, `claim_token = 0, ${handedBack}`, isLeft));
  }
}
