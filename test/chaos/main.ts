import { Command, InvalidArgumentError, Option } from 'commander';
import { mutants } from './mutants.ts';
import { failures, markdown } from './report.ts';
import { type Plan, runChaos, sinks } from './run.ts';
import { allFaults } from './schedule.ts';

function whole(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Write a whole number.');
  return Number(text);
}

const program = new Command('make chaos ARGS="…"')
  .description('Injects faults into real relays and servers, and checks what a consumer got. Prints Markdown.')
  .addOption(new Option('--sink <kind>', 'the broker').choices(Object.keys(sinks)).default('kafka'))
  .addOption(new Option('--postgres <version>', 'the database').choices(['14', '18']).default('18'))
  .addOption(
    new Option('--mode <mode>', "the relays' mode").choices(['MultiReplica', 'SingleInstance']).default('MultiReplica'),
  )
  .option('--capture', "write to an application's own table, which the relay captures")
  .option('--seed <n>', 'fixes the schedule of faults', whole, 1)
  .option('--events <n>', 'commit at least so many events', whole, 1_000_000)
  .option('--faults <n>', 'strike at least so often, and with each kind at least once', whole, 200)
  .option('--only <fault,…>', 'these kinds alone')
  .addOption(new Option('--mutant <name>', 'break the relay on purpose').choices(Object.keys(mutants)))
  .addHelpText('after', `\nFaults: ${allFaults.map(({ name }) => name).join(', ')}`)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));
const options = program.parse().opts();

const possible = allFaults.filter(
  ({ only = options.sink, needsCapture }) => only === options.sink && (options.capture || !needsCapture),
);
const kinds = options.only
  ? [...new Set<string>(options.only.split(','))].map(
      (name) =>
        possible.find((fault) => fault.name === name) ??
        program.error(
          `error: ${options.sink} ${options.capture ? 'with' : 'without'} --capture has no fault "${name}". It has: ${possible.map((fault) => fault.name).join(', ')}`,
        ),
    )
  : possible;

// Exiting ends the run's processes, which are in groups of their own and so get no Ctrl-C.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

// The admin client of kafkajs sets a negative timeout whenever it is idle.
process.removeAllListeners('warning').on('warning', (warning) => {
  if (warning.name !== 'TimeoutNegativeWarning') console.error(warning);
});

const { sink, mode, capture, seed, events, faults } = options;
const plan: Plan = {
  ...{ sink, mode, capture, seed, events, faults, kinds },
  postgres: options.postgres === '14' ? 14 : 18,
  patches: mutants[options.mutant],
  progress: console.error,
};
const result = await runChaos(plan, (outcome) => failures(outcome).length > 0);
const found = failures(result);
console.log(markdown(plan, result));
console.error(found.length === 0 ? 'Passed.' : `FAILED\n${found.join('\n')}`);
process.exitCode = found.length === 0 ? 0 : 1;
