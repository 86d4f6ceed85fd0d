import { systemClock } from '../../../outbox/clock.ts';
import type { Log } from '../../../outbox/log.ts';
import type { Store } from '../../../outbox/store.ts';
import { identityOf } from '../../../spec/identity.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { settingsOf } from '../../../spec/settings.ts';
import { DueFinder } from '../../common/finder.ts';
import { unchangedCondition } from '../assumptions/unchanged.ts';
import { NumberingFault } from '../assumptions/writes.ts';
import { readBacklog } from '../backlog.ts';
import { isUnsendable, unconverted } from '../encoding.ts';
import { checkFormerTable } from '../former-table.ts';
import { onPlainColumns } from '../indexed.ts';
import { namesOf } from '../names.ts';
import { type Database, type Statement, TimedOut } from '../pool.ts';
import type { Queryable } from '../queryable.ts';
import { missingGrants } from '../rights.ts';
import { checkSchema, migrationMend } from '../schema.ts';
import { createClaim } from './claim.ts';
import { releaseLease } from './lease.ts';
import type { Checked, Outbox } from './outbox.ts';
import { createOwnership } from './owner.ts';
import { createPardon } from './pardon.ts';
import { createProcess, handBackLeftClaims } from './process.ts';
import { createReads } from './reads.ts';
import { createReaper } from './reap.ts';
import { checkSequence, demandRenumbering } from './sequence.ts';
import { createSettle } from './settle.ts';
import { pastUnsendable } from './unsendable.ts';
import { createWatch } from './watch.ts';

const maxPatienceMs = 3_600_000;
/** To read a whole backlog in an index's order would fetch each of its pages many times. */
const pageByPage = [{ text: 'SET LOCAL enable_bitmapscan = on' }, { text: 'SET LOCAL enable_indexscan = off' }];

export function createStore(resource: OutboxRelay, database: Database, log: Log, self = createProcess()): Store {
  const { spec } = resource;
  const settings = settingsOf(spec);
  const outbox: Outbox = {
    database,
    names: namesOf(spec.database),
    ordering: spec.ordering,
    identity: identityOf(resource, self.installation),
    holder: self.holder,
    tokens: self.tokens,
  };
  const client = (timeoutMs?: number, setUp: Statement[] = []): Queryable => ({
    query: async (text, values) => ({
      rows: (await database.transaction([...setUp, { text, values }], timeoutMs)).at(-1) as never[],
    }),
  });
  const ownership = createOwnership(outbox, spec, log);
  let clockOffset = Date.now() - performance.now();
  const operationsOn = (found: Omit<Checked, keyof Outbox>) => {
    const checked = { ...found, ...outbox };
    return {
      checked,
      claim: createClaim(checked, settings),
      settle: createSettle(checked),
      pardon: createPardon(checked),
    };
  };
  // Each check makes them anew, for the table that it finds.
  let table = operationsOn({
    indexed: onPlainColumns,
    eventIdType: 'text',
    hasDueIndex: true,
    encoding: 'UTF8',
    unchanged: 'false',
    triggers: [],
  });

  /** For work that grows with the backlog: each time it runs out of time, it gets twice as much. */
  function patient<T, Given extends unknown[]>(
    work: (timeoutMs: number, ...given: Given) => Promise<T>,
  ): (...given: Given) => Promise<T> {
    let timeoutMs = settings.statementTimeout;
    return async (...given) => {
      const startedAt = performance.now();
      try {
        const result = await work(timeoutMs, ...given);
        timeoutMs = Math.max(settings.statementTimeout, 4 * (performance.now() - startedAt));
        return result;
      } catch (error) {
        if (error instanceof TimedOut) timeoutMs = Math.min(timeoutMs * 2, maxPatienceMs);
        throw error;
      }
    };
  }

  // What was checked holds until a connection is lost, or the lease shows that the database is not as it was.
  let checkedAtLosses: number | undefined;
  let sequenceAtLeast = '0';
  let checking: ReturnType<Store['open']> | undefined;
  const check = patient(async (timeoutMs) => {
    const { losses } = database;
    if (!ownership.hasStarted()) await checkFormerTable(client(), resource, outbox.identity.installation);
    const schema = await watch.inspect();
    const { now } = await ownership.check();
    clockOffset = now - performance.now();
    const { catalog } = schema;
    table = operationsOn({
      ...schema,
      unchanged: unchangedCondition(outbox.names, catalog),
      triggers: catalog.updateTriggers,
      encoding: catalog.encoding,
    });
    // Only the owner may renumber rows. Any other relay is checked again when it has become the owner.
    const owns = ownership.conflict() === undefined;
    if (owns) sequenceAtLeast = await checkSequence(table.checked, log, timeoutMs);
    if (owns) await handBackLeftClaims(self, table.checked, timeoutMs);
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
      checkSchema(client(), outbox.names, spec.ordering, { runMigrate: migrationMend(resource) }).catch(
        async (error) => {
          if (error instanceof NumberingFault) await demandRenumbering(outbox);
          throw error;
        },
      ),
    async () => {
      // One that is under way may have seen the table as it was.
      await checking?.catch(() => {});
      checkedAtLosses = undefined;
      await open();
    },
  );

  const measure = patient(async (timeoutMs) => {
    const { checked } = table;
    const read = (setUp: Statement[]) => readBacklog(client(timeoutMs), checked, client(timeoutMs, setUp));
    const backlog = await read(pageByPage).catch((error) => {
      if (!isUnsendable(error)) throw error;
      return read([...pageByPage, { text: unconverted }]);
    });
    // Hidden rows would pass for an empty backlog.
    if (!(await client().query(`SELECT ${checked.unchanged} AS holds`)).rows[0]?.holds) await watch.verify();
    return backlog;
  });

  const readAll = patient((timeoutMs, text: string, values: unknown[]) =>
    client(timeoutMs, pageByPage).query(text, values),
  );
  const reads = createReads({
    table: () => table.checked,
    readAll: async <Row>(text: string, values: unknown[]) => (await readAll(text, values)).rows[0] as Row,
    inFlightTimeout: settings.inFlightTimeout,
    log,
  });
  const reap = createReaper();
  const finder = new DueFinder(reads, systemClock, settings.batchSize);

  return {
    open,
    verify: watch.verify,
    startFinding: () => watch.ifSound(() => finder.startFinding()),
    findDue: (from) => watch.ifSound(() => finder.findDue(from)),
    findOverlooked: (progress) => watch.ifSound(() => finder.findOverlooked(progress)),
    handOver: (aggregateIds) => watch.ifSound(() => finder.handOver(aggregateIds)),
    async claim(requests, maxBytes) {
      watch.assertSound();
      if (checkedAtLosses !== database.losses) await open();
      return pastUnsendable(table.checked, log, () => table.claim(requests, maxBytes, sequenceAtLeast), requests);
    },
    settle: (token, settlements) => table.settle(token, settlements),
    pardon: (eventId, attempts, giveBack) => table.pardon(eventId, attempts, giveBack),
    async holdLease(durationMs) {
      const before = sequenceAtLeast;
      const { held, renumbering, sequence, now } = await ownership.holdLease(durationMs).catch(watch.explain);
      clockOffset = now - performance.now();
      // The owner or the sequence can change while our connections stay up.
      if (ownership.conflict() || renumbering || BigInt(sequence) < BigInt(before)) checkedAtLosses = undefined;
      if (ownership.conflict()) return false;
      if (checkedAtLosses !== database.losses) await open();
      else if (BigInt(sequence) > BigInt(sequenceAtLeast) && before === sequenceAtLeast) sequenceAtLeast = sequence;
      return held;
    },
    conflict: ownership.conflict,
    releaseLease: () => releaseLease(outbox),
    async *reap(retentionMs) {
      watch.assertSound();
      const [grant] = await missingGrants(client(), outbox.names, [['DELETE', 'table']]);
      if (grant) throw new Error(`the database role may not delete published rows. To mend it: ${grant}`);
      for await (const rows of reap(table.checked, retentionMs)) {
        yield rows;
        watch.assertSound();
      }
    },
    backlog: () => watch.ifSound(measure),
    now: () => Math.round(clockOffset + performance.now()),
    close: () => database.close(),
  };
}
