import { ConfigError, Refusal } from '../spec/errors.ts';
import { hasFilters, Parameters } from '../stores/postgres/admin/filters.ts';
import { lockReplay, replaySuffixes } from '../stores/postgres/admin/replay.ts';
import { planReplay, type ReplayFilters, type Suffix } from '../stores/postgres/admin/replay-plan.ts';
import type { Admin, Held } from '../stores/postgres/admin/session.ts';
import { timeText } from '../stores/postgres/admin/sql.ts';
import { type ChangeOptions, confirm, withOutbox } from './admin.ts';
import { loadConfig } from './config.ts';
import { counted, progressReporter, toJson, write } from './terminal.ts';

/** One transaction's worth. Each reads the table through, so they are large; one aggregate is never split. */
const maxRound = { events: 100_000, aggregates: 25_000 };
const pageSize = 5000;

interface Tally {
  events: number;
  aggregates: number;
  /** Events that no relay confirmed. */
  leftOut: number;
  refused: Record<'inFlight' | 'unknownOrder', { count: number; examples: string[] }>;
}

const emptyTally = (): Tally => ({
  events: 0,
  aggregates: 0,
  leftOut: 0,
  refused: { inFlight: { count: 0, examples: [] }, unknownOrder: { count: 0, examples: [] } },
});

function refuse(tally: Tally, why: keyof Tally['refused'], aggregate: string): void {
  if (tally.refused[why].count++ < 5) tally.refused[why].examples.push(aggregate);
}

const hasWork = (suffix: Suffix): boolean => suffix.confirmed > 0 || suffix.held;

export async function replay(options: ChangeOptions & ReplayFilters): Promise<void> {
  if (!hasFilters(options))
    throw new ConfigError('say what to replay, with --aggregate, --since, --until or --event-type');
  await withOutbox(await loadConfig(options), 'write', async (admin) => {
    const resume = await resumeFlags(admin, options);
    const plan = await planReplay(admin, options);
    let tally = await foresee(plan, options);
    const dryRun = options.dryRun ?? false;
    if (!dryRun && tally.aggregates > 0) {
      await confirm(admin.session, `Publish ${scope(tally)} again?`, options);
      await lockReplay(admin);
      console.error(`If this is interrupted, run it again with ${resume}`);
      tally = await carryOut(admin, plan, tally.events);
    }

    if (options.json) await write(`${toJson({ dryRun, ...tally })}\n`);
    else await write(summary(tally, dryRun));
    const { inFlight, unknownOrder } = tally.refused;
    const named = ({ count, examples }: typeof inFlight): string =>
      `${counted(count, 'aggregate')} (${examples.map((id) => `"${id}"`).join(', ')}${count > examples.length ? ', …' : ''})`;
    const refusals = [
      inFlight.count > 0 &&
        `${named(inFlight)} with an event in flight: run it again${dryRun ? '' : ` with ${resume}`}`,
      unknownOrder.count > 0 &&
        `${named(unknownOrder)} with no known order, because events from before the table was adopted match: pass a later --since`,
    ].filter(Boolean);
    if (refusals.length > 0) throw new Refusal(`refused ${refusals.join('; and ')}`);
  });
}

/**
 * The flags that make a later run choose the same events: an age would have moved on by then. It must share the
 * plan's transaction, and so its now().
 */
async function resumeFlags({ session }: Admin, { since, until, publishedBefore }: ReplayFilters): Promise<string> {
  const moments = { since, until, 'published-before': publishedBefore ?? { agoMs: 0 } };
  const flags: string[] = [];
  for (const [flag, moment] of Object.entries(moments)) {
    if (moment === undefined) continue;
    const parameters = new Parameters();
    const { rows } = await session.query(`SELECT ${timeText(parameters.moment(moment))} AS at`, parameters.values);
    flags.push(`--${flag} ${rows[0]?.at}`);
  }
  return flags.join(' ');
}

/** What the replay would do now. It fails on an aggregate that was named and is not there. */
async function foresee(plan: Held<Suffix>, filters: ReplayFilters): Promise<Tally> {
  const tally = emptyTally();
  // A run that resumes another rightly finds nothing of the aggregates that are done.
  const unseen = new Set(filters.publishedBefore ? [] : filters.aggregate);
  for await (const page of plan.pages(pageSize)) {
    for (const suffix of page) {
      unseen.delete(suffix.aggregate);
      if (suffix.unordered) refuse(tally, 'unknownOrder', suffix.aggregate);
      else if (suffix.inFlight && hasWork(suffix)) refuse(tally, 'inFlight', suffix.aggregate);
      else {
        tally.events += suffix.confirmed;
        tally.leftOut += suffix.unconfirmed;
        if (hasWork(suffix)) tally.aggregates++;
      }
    }
  }
  const [unknown] = unseen;
  if (unknown !== undefined) {
    throw new Refusal(
      `aggregate "${unknown}" has no published event that is retained and matches. Nothing was changed`,
    );
  }
  return tally;
}

async function carryOut(admin: Admin, plan: Held<Suffix>, expected: number): Promise<Tally> {
  const tally = emptyTally();
  const progress = progressReporter();
  let round: Suffix[] = [];
  let eventsInRound = 0;

  async function flush(): Promise<void> {
    const { events, inFlight } = await replaySuffixes(admin, round);
    for (const aggregate of inFlight) refuse(tally, 'inFlight', aggregate);
    const refused = new Set(inFlight);
    for (const suffix of round) if (!refused.has(suffix.aggregate)) tally.leftOut += suffix.unconfirmed;
    tally.events += events;
    tally.aggregates += round.length - inFlight.length;
    progress(`${tally.events.toLocaleString('en-US')} of ${counted(expected, 'event')}`);
    round = [];
    eventsInRound = 0;
  }

  for await (const page of plan.pages(pageSize)) {
    for (const suffix of page) {
      if (suffix.unordered) refuse(tally, 'unknownOrder', suffix.aggregate);
      else if (!hasWork(suffix)) tally.leftOut += suffix.unconfirmed;
      else {
        round.push(suffix);
        eventsInRound += suffix.confirmed;
        if (eventsInRound >= maxRound.events || round.length >= maxRound.aggregates) await flush();
      }
    }
  }
  if (round.length > 0) await flush();
  return tally;
}

const scope = (tally: Tally): string =>
  `${counted(tally.events, 'event')} of ${counted(tally.aggregates, 'aggregate')}`;

function summary(tally: Tally, dryRun: boolean): string {
  const done = dryRun ? `Would replay ${scope(tally)}. Nothing was changed.` : `Queued again: ${scope(tally)}.`;
  const leftOut = `Left out: ${counted(tally.leftOut, 'event')} that no relay confirmed (skipped, or marked by hand).\n`;
  return `${tally.aggregates > 0 ? done : 'Nothing to replay.'}\n${tally.leftOut > 0 ? leftOut : ''}`;
}
