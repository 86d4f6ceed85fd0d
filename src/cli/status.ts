import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError, messageOf } from '../spec/errors.ts';
import type { Admin } from '../stores/postgres/admin/session.ts';
import { readBlockers, readOwnership } from '../stores/postgres/admin/state.ts';
import { readBacklog } from '../stores/postgres/backlog.ts';
import { type ReportOptions, withOutbox } from './admin.ts';
import { loadConfig } from './config.ts';
import { ageText, counted, printable, table, toJson, write } from './terminal.ts';

export interface StatusOptions extends ReportOptions {
  readonly watch?: boolean;
  readonly interval: number;
}

const shownRows = 10;

export async function status(options: StatusOptions): Promise<void> {
  const config = await loadConfig(options);
  const look = () => withOutbox(config, 'read', readStatus);
  if (!options.watch) return write(options.json ? `${toJson(await look(), 2)}\n` : render(await look()));

  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0));
  for (; ; await sleep(options.interval)) {
    // The person on call is watching because something is wrong, and that may be the database.
    const found = await look().catch((error) => {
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

async function readStatus(admin: Admin) {
  const { counts, lag, oldest, blockedAggregates } = await readBacklog(admin.session, {
    names: admin.names,
    indexed: admin.schema.indexed,
  });
  return {
    table: admin.names.table,
    schemaVersion: admin.schema.version,
    adopted: admin.schema.adopted,
    ...(await readOwnership(admin)),
    counts,
    oldest: oldest ?? null,
    lagSeconds: Math.max(0, ...lag.map(({ seconds }) => seconds)),
    lag,
    blockedAggregates,
    blocked: blockedAggregates > 0 ? await readBlockers(admin, shownRows) : [],
  };
}

function render(found: Awaited<ReturnType<typeof readStatus>>): string {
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
  if (lag.length > 0) {
    sections.push(
      table([['EVENT TYPE', 'LAG'], ...lag.slice(0, shownRows).map((each) => [each.eventType, ageText(each.seconds)])]),
    );
  }
  if (blocked.length > 0) {
    const rows = blocked.map((each) => [
      each.aggregateId,
      each.eventId,
      each.status,
      each.attempts,
      each.waitingBehind,
      each.cause,
    ]);
    const more = blockedAggregates > blocked.length ? `and ${number(blockedAggregates - blocked.length)} more\n` : '';
    sections.push(table([['BLOCKED AGGREGATE', 'BY EVENT', 'STATUS', 'ATTEMPTS', 'BEHIND', 'CAUSE'], ...rows]) + more);
  }
  return sections.join('\n');
}
