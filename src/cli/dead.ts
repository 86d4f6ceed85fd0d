import { hostname } from 'node:os';
import { ConfigError, Refusal } from '../spec/errors.ts';
import { type DeadLetter, listDead, readEvent } from '../stores/postgres/admin/dead-letters.ts';
import { type Filters, hasFilters } from '../stores/postgres/admin/filters.ts';
import { holdDead, type Resolution, requireDead, resolveDead } from '../stores/postgres/admin/resolve.ts';
import type { Admin } from '../stores/postgres/admin/session.ts';
import { type ChangeOptions, confirm, type ReportOptions, withOutbox } from './admin.ts';
import { loadConfig } from './config.ts';
import { type Cell, counted, printable, progressReporter, table, toJson, write } from './terminal.ts';

const pageSize = 1000;
const defaultTableRows = 100;

export async function deadList(options: ReportOptions & Filters & { readonly limit?: number }): Promise<void> {
  const limit = (options.limit ?? (options.json ? 0 : defaultTableRows)) || undefined;
  await withOutbox(await loadConfig(options), 'read', async (admin) => {
    const { total, letters } = await listDead(admin, options, limit);
    await admin.session.commit();
    if (options.json) {
      let separator = '';
      await write(`{"total":${total},"deadLetters":[`);
      for await (const page of letters.pages(pageSize)) {
        await write(`${separator}\n${page.map((letter) => toJson(letter)).join(',\n')}`);
        separator = ',';
      }
      return write('\n]}\n');
    }
    if (total === 0) return write(hasFilters(options) ? 'No dead letter matches.\n' : 'No dead letters.\n');
    const widths: number[] = [];
    let heading: Cell[][] = [['EVENT', 'AGGREGATE', 'TYPE', 'OCCURRED', 'ATTEMPTS', 'BEHIND', 'CAUSE']];
    for await (const page of letters.pages(pageSize)) {
      await write(table([...heading, ...page.map(letterCells)], widths));
      heading = [];
    }
    if (total > letters.count)
      await write(`\nThe oldest ${letters.count} of ${counted(total, 'dead letter')}. --limit 0 lists all.\n`);
  });
}

function letterCells(letter: DeadLetter): Cell[] {
  const occurred = letter.occurredAt.replace(/\.\d+/, '');
  return [
    letter.eventId,
    letter.aggregateId,
    letter.eventType,
    occurred,
    letter.attempts,
    letter.waitingBehind,
    letter.cause,
  ];
}

export async function deadShow(id: string, options: ReportOptions & { readonly payload?: boolean }): Promise<void> {
  const event = await withOutbox(await loadConfig(options), 'read', async (admin) => {
    const found = await readEvent(admin, id, options.payload ?? false);
    if (!found) throw new Refusal(`no event has the id "${id}"`);
    return found;
  });
  if (options.json) return write(`${toJson(event, 2)}\n`);
  const fields: [string, Cell][] = [
    ['Event', event.eventId],
    ['Status', event.skippedAt ? `${event.status} (skipped, not sent)` : event.status],
    ['Aggregate', event.aggregateId],
    ['Type', event.eventType],
    ['Destination', event.logicalDestination],
    ['Occurred', event.occurredAt],
    ['Correlation id', event.correlationId],
    ['Idempotency key', event.idempotencyKey],
    ['Attempts', event.attempts],
    ['Cause', event.cause],
    ['Waiting behind', counted(event.waitingBehind, 'event')],
    ['Published', event.publishedAt],
    ['Skipped', event.skippedAt && `${event.skippedAt} by ${event.skippedBy}: ${event.skipReason}`],
    ['Headers', event.headers],
    [
      'Payload',
      event.payloadBytes === null
        ? 'NULL'
        : `${counted(event.payloadBytes, 'byte')}${options.payload ? '' : ' (--payload shows it)'}`,
    ],
  ];
  await write(table(fields.filter(([, value]) => value !== null && value !== undefined)));
  if (event.payload) {
    await write(
      `\n${event.payload.split(/\r?\n/).map(printable).join('\n')}\n${event.payloadCutShort ? '(cut short)\n' : ''}`,
    );
  }
}

export async function deadRetry(
  ids: string[],
  options: ChangeOptions & Filters & { readonly all?: boolean },
): Promise<void> {
  if ([ids.length > 0, options.all, hasFilters(options)].filter(Boolean).length !== 1) {
    throw new ConfigError('name the dead letters in one way: by their ids, by filters, or with --all');
  }
  await withOutbox(await loadConfig(options), 'write', async (admin) => {
    if (ids.length > 0) return resolveNamed(admin, ids, { kind: 'retry' }, options);
    const held = await holdDead(admin, options);
    await resolve(admin, held.count, held.pages(pageSize), { kind: 'retry' }, options);
  });
}

export async function deadSkip(
  ids: string[],
  options: ChangeOptions & { readonly reason: string; readonly by?: string },
): Promise<void> {
  const by = options.by ?? `${process.env.USER || process.env.USERNAME || 'someone'}@${hostname()}`;
  await withOutbox(await loadConfig(options), 'write', (admin) =>
    resolveNamed(admin, ids, { kind: 'skip', by, reason: options.reason }, options),
  );
}

/** Named letters make one transaction: all of them, or none. */
async function resolveNamed(
  admin: Admin,
  ids: string[],
  resolution: Resolution,
  options: ChangeOptions,
): Promise<void> {
  const dead = await requireDead(admin, ids, resolution);
  await resolve(admin, dead.length, [dead.map((id) => ({ id }))], resolution, options);
}

const wording = {
  retry: { verb: 'retry', done: 'Queued for another try:', question: (what: string) => `Send ${what} again?` },
  skip: { verb: 'skip', done: 'Skipped:', question: (what: string) => `Give up on ${what}, for good?` },
};

async function resolve(
  admin: Admin,
  matched: number,
  pages: AsyncIterable<{ id: string }[]> | Iterable<{ id: string }[]>,
  resolution: Resolution,
  options: ChangeOptions,
): Promise<void> {
  const { verb, done, question } = wording[resolution.kind];
  const dryRun = options.dryRun ?? false;
  let changed = 0;
  if (matched > 0 && !dryRun) {
    await confirm(admin.session, question(counted(matched, 'dead letter')), options);
    const progress = progressReporter();
    for await (const page of pages) {
      changed += await resolveDead(
        admin,
        page.map(({ id }) => id),
        resolution,
      );
      progress(`${changed.toLocaleString('en-US')} of ${counted(matched, 'dead letter')}`);
    }
  }
  if (options.json) return write(`${toJson({ dryRun, matched, changed })}\n`);
  if (matched === 0) return write(`No dead letter to ${verb}.\n`);
  if (dryRun) return write(`Would ${verb} ${counted(matched, 'dead letter')}. Nothing was changed.\n`);
  const others = changed < matched ? ` Someone else dealt with the other ${matched - changed} meanwhile.` : '';
  await write(`${done} ${counted(changed, 'dead letter')}.${others}\n`);
}
