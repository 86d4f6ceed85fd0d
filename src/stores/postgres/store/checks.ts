import type { Log } from '../../../outbox/log.ts';
import type { Store } from '../../../outbox/store.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { settingsOf } from '../../../spec/settings.ts';
import { createOwnership } from '../../common/owner.ts';
import type { Process } from '../../common/process.ts';
import { createWatch, type Watch } from '../../common/watch.ts';
import { sameColumnsCondition, unchangedCondition } from '../assumptions/unchanged.ts';
import { NumberingFault } from '../assumptions/writes.ts';
import { isCaptured, notHeldCondition } from '../capture/held.ts';
import { createMender } from '../capture/mender.ts';
import { checkCaptureInstalled } from '../capture/record.ts';
import { checkFormerTable } from '../former-table.ts';
import { onPlainColumns } from '../indexed.ts';
import { checkSchema, migrationMend } from '../schema.ts';
import { ownerTableOf } from './lease.ts';
import { handBackLeftClaims } from './left-claims.ts';
import type { Checked, Outbox } from './outbox.ts';
import { clientOf, patient } from './patience.ts';
import { checkSequence, demandRenumbering } from './sequence.ts';

/** Checks the table, its owner and its sequence, and knows for how long the result holds. */
export interface Checks<Operations>
  extends Pick<Store, 'open' | 'holdLease' | 'announce' | 'conflict' | 'silences' | 'now'> {
  readonly watch: Omit<Watch<unknown>, 'inspect'>;
  /** Made anew by each check, for the table that it finds. */
  table(): Operations;
  /** Whether `open` must be called before the next claim. */
  isStale(): boolean;
  /** The value below which the sequence must not be seen again. */
  sequenceAtLeast(): string;
}

export interface ChecksParts<Operations> {
  readonly outbox: Outbox;
  readonly resource: OutboxRelay;
  readonly self: Process;
  readonly log: Log;
  readonly operationsOn: (checked: Checked) => Operations;
}

export function createChecks<Operations>(parts: ChecksParts<Operations>): Checks<Operations> {
  const { outbox, resource, self, log, operationsOn } = parts;
  const { database, names, ordering, identity } = outbox;
  const client = clientOf(database);
  const ownership = createOwnership(ownerTableOf(outbox), resource.spec, log);
  let clockOffset = Date.now() - performance.now();
  let table = operationsOn({
    ...outbox,
    indexed: onPlainColumns,
    eventIdType: 'text',
    hasDueIndex: true,
    encoding: 'UTF8',
    unchanged: 'false',
    notHeld: 'false',
    optional: { ours: [], foreign: [] },
    triggers: [],
  });

  // What was checked holds until a connection is lost, or the lease shows that the database is not as it was.
  let checkedAtLosses: number | undefined;
  const isStale = (): boolean => checkedAtLosses !== database.losses;
  let sequenceAtLeast = '0';
  let captured = false;
  const mendKeptRows = createMender(database, names, log);
  let checking: ReturnType<Store['open']> | undefined;
  const check = patient(settingsOf(resource.spec).statementTimeout, async (timeoutMs) => {
    const { losses } = database;
    if (!ownership.hasStarted()) await checkFormerTable(client, resource, identity.installation);
    const schema = await watch.inspect();
    captured = isCaptured(schema.catalog);
    if (!ownership.hasStarted()) await checkCaptureInstalled(client, resource);
    const { now } = await ownership.check();
    clockOffset = now - performance.now();
    const { catalog } = schema;
    const checked: Checked = {
      ...schema,
      ...outbox,
      unchanged: `${unchangedCondition(names, catalog)} AND ${sameColumnsCondition(names, catalog, schema.optional)}`,
      notHeld: notHeldCondition(names, catalog, schema.indexed),
      triggers: catalog.updateTriggers,
      encoding: catalog.encoding,
    };
    table = operationsOn(checked);
    // Only the owner may renumber rows. Any other relay is checked again when it has become the owner.
    const owns = ownership.conflict() === undefined;
    if (owns) sequenceAtLeast = await checkSequence(checked, log, timeoutMs);
    if (owns) await handBackLeftClaims(self, checked, timeoutMs);
    checkedAtLosses = owns ? losses : undefined;
    return { schemaVersion: schema.version, adopted: schema.adopted };
  });
  const open: Store['open'] = () => {
    checking ??= check().finally(() => {
      checking = undefined;
    });
    return checking;
  };

  const watch = createWatch(
    () =>
      checkSchema(client, names, ordering, { runMigrate: migrationMend(resource) }).catch(async (error) => {
        if (error instanceof NumberingFault) await demandRenumbering(outbox);
        throw error;
      }),
    async () => {
      // One that is under way may have seen the table as it was.
      await checking?.catch(() => {});
      checkedAtLosses = undefined;
      await open();
    },
  );

  return {
    watch,
    open,
    isStale,
    table: () => table,
    sequenceAtLeast: () => sequenceAtLeast,
    async holdLease(durationMs) {
      const before = sequenceAtLeast;
      const { held, renumbering, sequence, now } = await ownership.holdLease(durationMs).catch(watch.explain);
      clockOffset = now - performance.now();
      // The owner or the sequence can change while our connections stay up.
      if (ownership.conflict() || renumbering || BigInt(sequence) < BigInt(before)) checkedAtLosses = undefined;
      if (ownership.conflict()) return false;
      if (isStale()) await open();
      else if (BigInt(sequence) > BigInt(sequenceAtLeast) && before === sequenceAtLeast) sequenceAtLeast = sequence;
      if (held && captured) mendKeptRows();
      return held;
    },
    announce: ownership.announce,
    conflict: ownership.conflict,
    silences: ownership.silences,
    now: () => Math.round(clockOffset + performance.now()),
  };
}
