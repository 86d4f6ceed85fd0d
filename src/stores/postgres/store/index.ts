import { systemClock } from '../../../outbox/clock.ts';
import type { Log } from '../../../outbox/log.ts';
import type { Store } from '../../../outbox/store.ts';
import { identityOf } from '../../../spec/identity.ts';
import type { OutboxRelay } from '../../../spec/schema.ts';
import { settingsOf } from '../../../spec/settings.ts';
import { createDeleter } from '../../common/deleter.ts';
import { DueFinder } from '../../common/finder.ts';
import { createProcess } from '../../common/process.ts';
import { createGauge, inIndexOrder } from '../backlog-gauge.ts';
import { isOwed } from '../capture/cleanup.ts';
import { watchCapture } from '../capture/health.ts';
import { captureNamesOf } from '../capture/names.ts';
import { deletesOf } from '../deletes.ts';
import { isUnsendable, unconverted } from '../encoding.ts';
import { namesOf } from '../names.ts';
import type { Database, Statement } from '../pool.ts';
import { missingGrants } from '../rights.ts';
import { createChecks } from './checks.ts';
import { createClaim } from './claim.ts';
import { createLoneClaim } from './claim-lone.ts';
import { releaseLease } from './lease.ts';
import type { Outbox } from './outbox.ts';
import { createPardon } from './pardon.ts';
import { clientOf, pageByPage, patient } from './patience.ts';
import { createDueRead, createReads } from './reads.ts';
import { createReaper, createSweep } from './reap.ts';
import { createSettle } from './settle.ts';
import { createTokens } from './tokens.ts';
import { pastUnsendable } from './unsendable.ts';
import { createVanishedCount } from './vanished.ts';

export function createStore(resource: OutboxRelay, database: Database, log: Log, self = createProcess()): Store {
  const { spec } = resource;
  const settings = settingsOf(spec);
  const outbox: Outbox = {
    database,
    names: namesOf(spec.database),
    ordering: spec.ordering,
    identity: identityOf(resource, self.installation),
    holder: self.holder,
    tokens: createTokens(self.tokenSeed),
  };
  const checks = createChecks({
    outbox,
    resource,
    self,
    log,
    operationsOn: (checked) => ({
      checked,
      claim: createClaim(checked, settings),
      due: createDueRead(checked),
      claimLone: createLoneClaim(checked, settings),
      settle: createSettle(checked),
      pardon: createPardon(checked),
    }),
  });
  const { watch, table } = checks;

  const gauge = createGauge();
  const measure = patient(settings.statementTimeout, async (timeoutMs) => {
    const { checked } = table();
    const read = (setUp: Statement[]) => gauge(clientOf(database, timeoutMs, setUp), checked);
    const backlog = await read(inIndexOrder).catch((error) => {
      if (!isUnsendable(error)) throw error;
      return read([...inIndexOrder, { text: unconverted }]);
    });
    // Hidden rows would pass for an empty backlog.
    if (!(await clientOf(database).query(`SELECT ${checked.unchanged} AS holds`)).rows[0]?.holds) await watch.verify();
    return backlog;
  });

  const readAll = patient(settings.statementTimeout, (timeoutMs, text: string, values: unknown[]) =>
    clientOf(database, timeoutMs, pageByPage).query(text, values),
  );
  const reads = createReads({
    table: () => table().checked,
    due: (request) => table().due(request),
    async claimLone(request) {
      if (checks.isStale()) await checks.open();
      return table().claimLone(request, checks.sequenceAtLeast());
    },
    readAll: async <Row>(text: string, values: unknown[]) => (await readAll(text, values)).rows[0] as Row,
    inFlightTimeout: settings.inFlightTimeout,
    log,
  });
  const reap = createReaper(spec.capture?.cleanup === 'Delete' ? isOwed : undefined);
  const deleter = createDeleter(deletesOf(clientOf(database), outbox.names), spec, log, systemClock);
  const sweep = createSweep(isOwed);
  const countVanished = createVanishedCount();
  const finder = new DueFinder(reads, systemClock, settings.batchSize);

  return {
    async open() {
      const opened = await checks.open();
      await deleter.check();
      return opened;
    },
    verify: () => watch.verify().then(deleter.check),
    startFinding: () => watch.ifSound(() => finder.startFinding()),
    findDue: (from, allowance) => watch.ifSound(() => finder.findDue(from, allowance)),
    findsLoneEvents: () => finder.findsLoneEvents(),
    findOverlooked: (progress) => watch.ifSound(() => finder.findOverlooked(progress)),
    handOver: (aggregateIds) => watch.ifSound(() => finder.handOver(aggregateIds)),
    async claim(requests, maxBytes) {
      watch.assertSound();
      if (checks.isStale()) await checks.open();
      return pastUnsendable(
        table().checked,
        log,
        () => table().claim(requests, maxBytes, checks.sequenceAtLeast()),
        requests,
      );
    },
    settle: (token, settlements) =>
      deleter.settle(settlements, (some, fate) => table().settle([token].flat(), some, fate)),
    undeleted: deleter.problem,
    pardon: (eventId, attempts, giveBack) => table().pardon(eventId, attempts, giveBack),
    holdLease: checks.holdLease,
    announce: checks.announce,
    conflict: checks.conflict,
    silences: checks.silences,
    releaseLease: () => releaseLease(outbox),
    async *reap(retentionMs) {
      watch.assertSound();
      const [grant] = await missingGrants(clientOf(database), outbox.names, [['DELETE', 'table']]);
      if (grant) throw new Error(`the database role may not delete published rows. To mend it: ${grant}`);
      for await (const rows of reap(table().checked, retentionMs)) {
        yield rows;
        watch.assertSound();
      }
    },
    backlog: () => watch.ifSound(measure),
    countVanished: () => watch.ifSound(() => countVanished({ ...table().checked, client: clientOf(database) })),
    cleanUp: () =>
      watch.ifSound(async () => {
        const { clean } = captureNamesOf(outbox.names).functions;
        const [row] = (await clientOf(database).query(`SELECT more, problem FROM ${clean}()`)).rows;
        const moreCopies = spec.reaper.deleteOnPublish && !deleter.problem() && (await sweep(table().checked));
        return { more: moreCopies || row?.more, problem: row?.problem ?? undefined };
      }),
    watchCapture: () => watch.ifSound(() => watchCapture(clientOf(database), resource)),
    now: checks.now,
    close: () => database.close(),
  };
}
