import { setTimeout as sleep } from 'node:timers/promises';
import { type OutboxStatus, readStatus } from '../admin/status.ts';
import { describeWait } from '../admin/waits.ts';
import { describeBackfill, describeCleanup, describeGap } from '../outbox/capture-health.ts';
import type { Driver } from '../outbox/driver.ts';
import { ConfigError, messageOf } from '../spec/errors.ts';
import { printable, toJson } from '../spec/printable.ts';
import { type ReportOptions, withDriver } from './admin.ts';
import { ageText, counted, eventName, table, write } from './terminal.ts';

export interface StatusOptions extends ReportOptions {
  readonly watch?: boolean;
  readonly interval: number;
}

const shownRows = 10;

const look = (driver: Driver): Promise<OutboxStatus> => readStatus(driver, { maxBlockers: shownRows });

export async function status(options: StatusOptions): Promise<void> {
  if (options.watch) return withDriver(options, (driver) => watch(driver, options));
  const found = await withDriver(options, look);
  await write(options.json ? `${toJson(found, 2)}\n` : render(found));
}

async function watch(driver: Driver, options: StatusOptions): Promise<never> {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0));
  for (; ; await sleep(options.interval)) {
    // The person on call is watching because something is wrong, and that may be the database.
    const found = await look(driver).catch((error) => {
      if (error instanceof ConfigError) throw error;
      return { error: messageOf(error) };
    });
    const time = new Date().toISOString();
    if (options.json) await write(`${toJson({ time, ...found })}\n`);
    else {
      const clear = process.stdout.isTTY ? '\x1b[H\x1b[J' : '\n';
      await write(`${clear}${time}\n${'error' in found ? `${printable(found.error)}\n` : render(found)}`);
    }
  }
}

function render(found: OutboxStatus): string {
  const { counts, lag, blocked, blockedAggregates } = found;
  const number = (count: number): string => count.toLocaleString('en-US');
  const sections = [
    table([
      ['Table', `${found.table}, schema version ${found.schemaVersion}${found.adopted ? ', adopted' : ''}`],
      ['Owner', found.owner ?? 'none: no relay has run yet'],
      ['Lease', found.lease?.holder ?? 'not held: no relay is running'],
      [
        'Backlog',
        `${number(counts.PENDING)} pending, ${number(counts.IN_FLIGHT)} in flight, ${number(counts.FAILED)} failed, ${number(counts.DEAD)} dead`,
      ],
      ['Retained', `about ${counted(counts.PUBLISHED, 'published event')}`],
      ['Lag', found.oldest ? `${ageText(found.lagSeconds)}, since ${found.oldest}` : 'none'],
      ['Blocked', counted(blockedAggregates, 'aggregate')],
    ]),
  ];
  const { faults = [], gaps = [], backfill, cleanupBlocked } = found.capture ?? {};
  if (backfill) sections.push(`Capture: ${describeBackfill(backfill)}\n`);
  const cleanup = cleanupBlocked === undefined ? [] : [describeCleanup(cleanupBlocked)];
  for (const { problem, fix } of [...faults, ...gaps.map(describeGap), ...cleanup]) {
    sections.push(`Capture: ${printable(problem)}\n  To mend it: ${printable(fix)}\n`);
  }
  if (lag.length > 0) {
    sections.push(
      table([['EVENT TYPE', 'LAG'], ...lag.slice(0, shownRows).map((each) => [each.eventType, ageText(each.seconds)])]),
    );
  }
  if (blocked.length > 0) {
    const rows = blocked.map((each) => [
      each.aggregateId,
      eventName(each),
      each.status,
      each.attempts,
      each.waitingBehind,
      describeWait(each),
      each.cause,
    ]);
    const more = blockedAggregates > blocked.length ? `and ${number(blockedAggregates - blocked.length)} more\n` : '';
    sections.push(
      table([['BLOCKED AGGREGATE', 'BY EVENT', 'STATUS', 'ATTEMPTS', 'BEHIND', 'WAITS FOR', 'CAUSE'], ...rows]) + more,
    );
  }
  return sections.join('\n');
}
