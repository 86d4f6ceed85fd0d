import type { RelayStatus } from '../spec/status.ts';
import { tableOf } from '../spec/table-change.ts';
import { owned, prune, readOwned } from './children.ts';
import { exitCause, slowStart, startProblem } from './diagnose.ts';
import { remove } from './kube/apply.ts';
import { backoffMs } from './kube/backoff.ts';
import { fieldManager, ignoring } from './kube/client.ts';
import { conditionOf, isOwnedBy, type Job, kinds, type Pod, pathOf } from './kube/kinds.ts';
import { hasElapsed, msSince, type Pass, type Problem } from './pass.ts';
import type { Children } from './resources/index.ts';
import { annotations } from './resources/metadata.ts';

type MigrationRecord = NonNullable<RelayStatus['migration']>;

export interface Migration {
  /** `deferred`: a Job is needed, and was not allowed to start. */
  readonly state: 'done' | 'pending' | 'deferred';
  readonly record: MigrationRecord;
  readonly problem?: Problem | undefined;
  /** What a pending one waits for, where there is more to say than the name of its Job. */
  readonly activity?: { readonly reason: 'Stopping' | 'Backfilling'; readonly message: string } | undefined;
}

const firstRetryMs = 5000;
const longestRetryMs = 120_000;
/** A pod keeps what admission gave it, such as its account's pull secrets, so some causes are mended only by a new one. */
const stuckMs = 300_000;
/** Longer than a migration waits for its database and for a lock. */
const pastRefusalMs = 120_000;

/** Moves the migration on by one step. Its record goes into the status, where it outlives the Job. */
export async function migrate(pass: Pass, children: Children, mayStart: boolean): Promise<Migration> {
  const { name } = children.job.metadata;
  const before = pass.stored.status?.migration ?? {};
  // A migration is safe to interrupt, and the next one waits for its lock.
  await prune(pass, pass.caches.jobs, [name]);
  let job = owned(pass, pass.caches.jobs).find(({ metadata }) => metadata.name === name);
  const isRecorded = before.completed === children.migrationInputs;
  const done = (): Migration => {
    // The watch on pods may be behind the one on Jobs, so a later pass may be the first to see the warning.
    const warning = warningOf(job && podOf(pass, job)) ?? (isRecorded ? before.warning : undefined);
    return { state: 'done', record: { completed: children.migrationInputs, warning } };
  };
  if (isRecorded) {
    // Only a sidecar can still be running, and no time to live starts until it stops.
    if (job && !isComplete(job)) await remove(pass.client, kinds.job, job);
    return done();
  }

  // Undoing an edit does not take back the trigger that its Job may have changed, so the last success no longer counts.
  const completed = children.touchesCapture ? undefined : before.completed;
  const record = before.job === name ? before : { completed, job: name };
  if (!job && !mayStart && before.job !== name) return { state: 'deferred', record: before };
  job ??= await createJob(pass, children, (record.failures ?? 0) + 1);
  if (!job || job.metadata.deletionTimestamp) return pending(record, standingStall(pass, record));

  // An injected sidecar that is not a native one keeps the Job from ever ending. Then our container's exit decides.
  const pod = podOf(pass, job);
  const injected = pod?.status?.containerStatuses?.some(({ name }) => name !== 'migrate');
  const exit = injected ? stateOf(pod)?.terminated : undefined;
  if (exit?.exitCode === 0 || isComplete(job)) return done();
  const failed = conditionOf(job.status, 'Failed');
  if (exit || failed?.status === 'True') {
    return retry(pass, job, record, exit?.finishedAt ?? failed?.lastTransitionTime);
  }
  return backfilling(pass, job, record, children) ?? watchStart(pass, job, record);
}

/** In place of `migrate`, while a relay runs that must not see what the Job would write. */
export function awaitStop({ stored }: Pass): Migration {
  const message =
    'the capture has changed together with the routing or the image, so the relay stops before the Job starts';
  return { state: 'pending', record: stored.status?.migration ?? {}, activity: { reason: 'Stopping', message } };
}

/** The operator reads no log, and so goes by the spec. A try that lasts has got past the cause of the last failure. */
function backfilling(pass: Pass, job: Job, record: MigrationRecord, { capture }: Children): Migration | undefined {
  const running = stateOf(podOf(pass, job))?.running;
  if (!running || !capture?.backfill || capture.backfill.none) return undefined;
  if (record.lastError && !hasElapsed(pass, pastRefusalMs, running.startedAt)) return undefined;
  const { name, namespace } = job.metadata;
  const message =
    `Job ${name} is capturing ${tableOf(capture)} and copying the rows that wait in it, which can take long. ` +
    `For its progress: kubectl -n ${namespace} logs -f job/${name}`;
  return { state: 'pending', record, activity: { reason: 'Backfilling', message } };
}

const isComplete = (job: Job) => conditionOf(job.status, 'Complete')?.status === 'True';

const podOf = (pass: Pass, job: Job) => pass.caches.pods.of(pass.key).find((pod) => isOwnedBy(pod, job));

const stateOf = (pod: Pod | undefined) => pod?.status?.containerStatuses?.find(({ name }) => name === 'migrate')?.state;

/** What `migrate` leaves as its termination message when it succeeds. */
function warningOf(pod: Pod | undefined): string | undefined {
  const exit = stateOf(pod)?.terminated;
  return (exit?.exitCode === 0 && exit.message?.trim()) || undefined;
}

/** The last failure stays in view while the next try runs, so that the status does not flap. */
function pending(record: MigrationRecord, problem?: Problem): Migration {
  const failure = record.lastError
    ? { reason: 'MigrationFailed', message: record.lastError, stalled: true }
    : undefined;
  return { state: 'pending', record, problem: problem ?? failure };
}

/** The stall that the status reports for this Job. Making the Job again does not end it: only a pod that starts does. */
function standingStall({ stored: { status } }: Pass, record: MigrationRecord): Problem | undefined {
  const migrated = conditionOf(status, 'Migrated');
  if (!migrated || status?.migration?.job !== record.job) return undefined;
  const { reason, message } = migrated;
  return conditionOf(status, 'Stalled')?.reason === reason ? { reason, message, stalled: true } : undefined;
}

async function watchStart(pass: Pass, job: Job, record: MigrationRecord): Promise<Migration> {
  const pod = podOf(pass, job);
  if (stateOf(pod)?.running) return pending(record);
  const problem = await (pod ? startProblem(pass, pod) : slowStart(pass, job));
  const standing = standingStall(pass, record);
  if (problem && hasElapsed(pass, stuckMs, job.metadata.creationTimestamp)) {
    // The Job is the only evidence until its stall is in the status.
    if (standing) await remove(pass.client, kinds.job, job);
    else pass.againIn(1000);
  }
  return pending(record, problem?.stalled ? problem : (standing ?? problem));
}

async function retry(pass: Pass, job: Job, record: MigrationRecord, failedAt: string | undefined): Promise<Migration> {
  const pod = podOf(pass, job);
  const attempt = Number(job.metadata.annotations?.[annotations.attempt]) || 1;
  const leftMs = backoffMs(attempt, firstRetryMs, longestRetryMs) - msSince(failedAt);
  const recorded = record.failures === attempt;
  const cause = pod && exitCause(pod);
  pass.againIn(Math.max(leftMs, 1000));
  // The watch on pods may be behind the one on Jobs.
  if (!cause && leftMs > 0) return pending(record);
  // The Job is the only evidence until its failure is in the status.
  if (recorded && leftMs <= 0) await remove(pass.client, kinds.job, job);
  const fallback = recorded ? record.lastError : 'the pod was deleted or lost before it had finished';
  return pending({ ...record, failures: attempt, lastError: cause ? inClusterTerms(cause) : fallback });
}

/** No relay pod has the migration's credentials, so that command is not for a Kubernetes user to run. */
const inClusterTerms = (cause: string): string =>
  cause.replace(
    'run outbox-relay migrate --remove-capture',
    `apply the resource without spec.capture, and with the annotation ${annotations.removeCapture}: "true"`,
  );

/** Create-only: a Job's template cannot change, and a webhook may have rewritten it. */
async function createJob(pass: Pass, { job }: Children, attempt: number): Promise<Job | undefined> {
  const metadata = {
    ...job.metadata,
    annotations: { ...job.metadata.annotations, [annotations.attempt]: `${attempt}` },
  };
  const created = await pass.client
    .request<Job>('POST', pathOf(kinds.job, { namespace: metadata.namespace }), {
      query: { fieldManager, fieldValidation: 'Strict' },
      body: { ...job, metadata },
    })
    .catch(ignoring(409));
  if (created) {
    pass.caches.jobs.remember(created);
    return created;
  }
  // Somebody else's, or ours with its label taken off, which no watch reports on.
  pass.againIn(5000);
  return readOwned<Job>(pass, kinds.job, job);
}
