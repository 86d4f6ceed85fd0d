import { type Command, Option } from 'commander';
import {
  parseCount,
  parseDuration,
  parseMoment,
  parseText,
  withCause,
  withConsent,
  withFilters,
} from './day-two-flags.ts';
import { withManifest } from './flags.ts';
import { boundHeap } from './heap.ts';

/** The commands for the person on call. */
export function addDayTwoCommands(program: Command): void {
  const define = (parent: Command, usage: string, description: string, ...examples: string[]): Command =>
    withManifest(parent.command(usage))
      .description(description)
      .option('--json', 'print the result as JSON')
      .addHelpText(
        'after',
        `\nExamples (outside a relay pod, add -f FILE):\n${examples.map((line) => `  outbox-relay ${line}`).join('\n')}`,
      )
      .hook('preAction', () => {
        // A reader such as `head` may leave early.
        process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
      });
  const duration = (flags: string, description: string, fallback: string): Option =>
    new Option(flags, description).argParser(parseDuration).default(parseDuration(fallback), fallback);

  define(
    program,
    'status',
    'show the backlog, the lag, blocked aggregates and the lease holder',
    'status',
    'status --watch',
  )
    .option('-w, --watch', 'keep showing it; with --json, one line each time')
    .addOption(duration('--interval <duration>', 'the pause between two looks', '2s'))
    .action(async (options) => (await import('./status.ts')).status(options));

  define(
    program,
    'doctor',
    'check the database, the sinks and the topics, and say how to mend each fault',
    'doctor',
    'doctor --observe 30s',
  )
    .addOption(duration('--observe <duration>', 'how long to watch for a rival poller and for lost rows', '3s'))
    .addOption(duration('--snapshot-age <duration>', 'report transactions older than this', '1m'))
    .action(async (options) => (await import('./doctor.ts')).doctor(options));

  define(
    program,
    'acknowledge-gap <ids...>',
    "end the report of a capture's gaps, once their rows are sent or given up",
    'acknowledge-gap 1',
  ).action(async (ids, options) => (await import('./gaps.ts')).acknowledgeGap(ids, options));

  const dead = program.command('dead').description('list, show, retry or skip dead letters');

  withCause(
    define(
      dead,
      'list',
      'list dead letters, oldest first, with their causes and the events waiting behind them',
      'dead list',
      "dead list --event-type 'order.*' --since 2h --json",
    ),
  )
    .option('--limit <n>', 'list at most this many; 0 is all (default: 100, or all with --json)', parseCount)
    .action(async (options) => {
      boundHeap();
      await (await import('./dead.ts')).deadList(options);
    });

  define(dead, 'show <id>', 'show one event, whatever its status', 'dead show evt-42', 'dead show evt-42 --payload')
    .option('--payload', 'also print its payload and headers')
    .action(async (id, options) => (await import('./dead.ts')).deadShow(id, options));

  withConsent(
    withCause(
      define(
        dead,
        'retry [ids...]',
        'send dead letters again, with fresh attempts',
        'dead retry evt-42',
        "dead retry --cause 'HTTP 500' --dry-run",
        'dead retry --all --yes',
      ),
    ),
  )
    .option('--all', 'every dead letter')
    .action(async (ids, options) => (await import('./dead.ts')).deadRetry(ids, options));

  withConsent(
    define(
      dead,
      'skip <ids...>',
      'give up on dead, failed or scheduled events, so that their aggregates go on',
      "dead skip evt-42 --reason 'test order, agreed with billing'",
    ),
  )
    .requiredOption('--reason <text>', 'why, for the record', parseText)
    .option('--by <name>', 'who, for the record (default: user@host)', parseText)
    .action(async (ids, options) => (await import('./dead.ts')).deadSkip(ids, options));

  withConsent(
    withFilters(
      define(
        program,
        'replay',
        'publish retained events again: per aggregate, the first that matches and all after it',
        'replay --aggregate order-17',
        'replay --since 2026-06-11T09:00:00Z --dry-run',
      ),
    ),
  )
    .option('--published-before <time>', 'to resume: pass over what a replay begun at this time has done', parseMoment)
    .option('--interrupted', 'only finish the aggregates that an interrupted replay holds back')
    .option('--even-if-unsure', 'also replay an aggregate whose last delivered event may not be among those sent')
    .action(async (options) => {
      boundHeap();
      await (await import('./replay.ts')).replay(options);
    });
}
