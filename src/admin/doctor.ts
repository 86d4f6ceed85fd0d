import type { Check, Examination, Note, SampledEvent } from '../outbox/check.ts';
import { type Driver, SchemaFault } from '../outbox/driver.ts';
import { fail, faultsOr, warn } from '../outbox/notes.ts';
import type { Sink } from '../outbox/sink.ts';
import { messageOf } from '../spec/errors.ts';
import type { OutboxRelay } from '../spec/schema.ts';
import type { SinkSpec } from '../spec/sinks.ts';
import { checkDelivery } from './doctor-delivery.ts';
import { judgeOwnership } from './doctor-owner.ts';
import { judgeRouting } from './doctor-routing.ts';
import { checkSinks } from './doctor-sinks.ts';
import { judgeCapture } from './gaps.ts';
import type { Request } from './request.ts';
import { judgeBlockers } from './waits.ts';

/** A note, filed under the check that made it. */
export interface Finding extends Note {
  readonly check: string;
}

export interface DoctorRequest extends Request {
  readonly resource: OutboxRelay;
  readonly installation?: string | undefined;
  /** How long to watch for a rival poller. */
  readonly observeMs: number;
  /** A transaction that is older than this is reported. */
  readonly snapshotAgeMs: number;
  /** The relay's router, which gives an event's route or says why it has none. */
  readonly router: (
    event: SampledEvent,
    logicalDestination: string | null,
  ) => { readonly sink: string; readonly topic: string } | string;
  readonly createSink: (spec: SinkSpec) => Promise<Sink>;
  /** Is told of each finding as it is made, since a check may wait out a time-out. */
  readonly onFinding?: ((finding: Finding) => void | Promise<void>) | undefined;
}

export interface Diagnosis {
  /** No finding is a `fail`. */
  readonly healthy: boolean;
  readonly findings: readonly Finding[];
}

type Report = (finding: Finding) => Promise<void>;

const checkOfFault: Record<SchemaFault['reason'], string> = {
  SchemaMismatch: 'schema',
  RightMissing: 'rights',
  IndexUnusable: 'indexes',
};

/** Checks the database, the sinks and the topics. What is wrong with them is a finding, and not an error. */
export async function diagnose(driver: Driver, request: DoctorRequest): Promise<Diagnosis> {
  const { snapshotAgeMs, signal } = request;
  const findings: Finding[] = [];
  const report: Report = async (finding) => {
    // A check that was cut short has found nothing wrong.
    signal?.throwIfAborted();
    findings.push(finding);
    await request.onFinding?.(finding);
  };

  const examination = await driver.openExamination({ snapshotAgeMs, signal }).catch(async (error) => {
    const fix =
      'correct the URL, login or tls in spec.database and its Secrets, or start the server and let this host in';
    await report({ check: 'connection', ...fail(messageOf(error), fix) });
  });
  const events = examination
    ? await checkDatabase(examination, request, report).finally(() => examination.close())
    : [];
  for (const note of judgeRouting(request.resource.spec, events)) await report({ check: 'routing', ...note });
  for (const finding of await checkSinks(request, events)) await report(finding);
  return { healthy: findings.every(({ level }) => level !== 'fail'), findings };
}

/** Gives the events by which to check the routing. */
async function checkDatabase(
  examination: Examination,
  { resource, installation, observeMs }: DoctorRequest,
  report: Report,
): Promise<readonly SampledEvent[]> {
  const run = async (check: Check): Promise<void> => {
    for (const finding of await findingsOf(check)) await report(finding);
  };
  for (const check of examination.checks()) await run(check);
  const traffic = examination.traffic();
  if (!traffic) return [];

  // The other checks take the time for which this one watches.
  const judgeVanishing = await traffic.watchForVanishing().catch((error) => () => Promise.reject(error));
  if (resource.spec.capture)
    await run({ name: 'capture', run: async () => judgeCapture(await traffic.captureHealth()) });
  await run({ name: 'relay', run: async () => judgeOwnership(await traffic.ownership(), resource, installation) });
  await run({ name: 'delivery', run: () => checkDelivery(traffic, resource, observeMs) });
  await run({ name: 'dead letters', run: async () => judgeDeadLetters(await traffic.countDead()) });
  await run({ name: 'blocked', run: async () => judgeBlockers(await traffic.groupBlockers()) });
  await run({ name: 'rival poller', run: () => traffic.watchForRival({ observeMs }) });
  await run({ name: 'lost rows', run: judgeVanishing });
  let events: readonly SampledEvent[] = [];
  await run({
    name: 'routing',
    async run() {
      events = await traffic.sampleEvents();
      return [];
    },
  });
  return events;
}

/** One check's failure is a finding, so that the others still run. */
async function findingsOf(check: Check): Promise<Finding[]> {
  try {
    return (await check.run()).map((note) => ({ check: check.name, ...note }));
  } catch (error) {
    if (error instanceof SchemaFault) return [{ check: checkOfFault[error.reason], ...fail(error.problem, error.fix) }];
    return [{ check: check.name, ...fail(messageOf(error), 'mend that, and run doctor again') }];
  }
}

function judgeDeadLetters(dead: number): Note[] {
  return faultsOr('none', [dead > 0 && warn(`${dead} DEAD, each blocking its aggregate`, 'outbox-relay dead list')]);
}
