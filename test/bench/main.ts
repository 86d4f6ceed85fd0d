import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Bench, endOnInterrupt, type Figures, startBench } from './bench.ts';
import { type Build, baselineCommit, findBuild, isBaseline } from './builds.ts';
import { compare, comparisonTable, isRegression, type Pair } from './comparison.ts';
import { type Engine, engines } from './database.ts';
import { drainToKafka } from './drain.ts';
import { startServer as mysql } from './mysql/server.ts';
import { program } from './options.ts';
import { startServer as postgres } from './postgres/server.ts';
import { unknownField } from './relay.ts';
import { docsFolder, scratchFolder as scratch, writeReport } from './report.ts';
import { describeInvocation, readResults } from './results.ts';
import { judge } from './targets.ts';
import { say, show } from './terminal.ts';
import type { Trial } from './trial.ts';
import { small, trials } from './trials.ts';
import { verdictTable } from './verdicts.ts';

const options = program.opts();
const chosen: readonly Trial[] = options.only ?? trials;
const official = options.scale === 1 && options.runs >= 3 && !options.spec && !options.nodeArgs;
const folder = resolve(options.out ?? (official ? docsFolder : scratch));
const results = readResults(`${folder}/performance.json`);

/** What one of the relay's trials needs and this build does not have. */
async function lackOf(build: Bench, { engine, spec }: Trial): Promise<string | undefined> {
  if (engine === 'mysql' && !existsSync(`${build.dist}/stores/mysql/index.js`)) return engines.mysql;
  const field = Object.keys(spec).length > 0 && (await unknownField(build, spec));
  return field ? `\`${field}\`` : undefined;
}

async function prepare(
  bench: Bench,
  all: readonly Trial[],
  other: Bench | undefined,
  onBoth: readonly Trial[],
): Promise<void> {
  say('seeding');
  // Two at a time, the largest first.
  const size = ({ dataset }: Trial) => dataset.events + (dataset.retained ?? 0);
  const distinct = (some: readonly Trial[]) => [...new Map(some.map((t) => [JSON.stringify(t.dataset), t])).values()];
  const queue = [
    ...(other ? distinct(onBoth).map((trial) => ({ on: other, trial })) : []),
    ...distinct(all).map((trial) => ({ on: bench, trial })),
  ].sort((a, b) => size(a.trial) - size(b.trial));
  const work = async () => {
    for (let next = queue.pop(); next; next = queue.pop()) await bench.server.seed(next.on, next.trial.dataset);
  };
  await Promise.all([work(), work()]);
  say('warming up the broker');
  await drainToKafka(bench, small, { box: { seconds: 10 } });
}

/** Adds to `runs`. A trial that lost or reordered an event has no figure, whatever its other runs gave. */
async function runOnce(trial: Trial, bench: Bench, runs: Figures[], label: string): Promise<void> {
  try {
    runs.push(await trial.run(bench));
    say(`${label}: ${show(runs.at(-1) as Figures)}`);
  } catch (error) {
    runs.length = 0;
    process.exitCode = 1;
    say(`${label} FAILED`);
    console.error(error);
  }
}

/** Every trial runs once before any runs again, so that a drift of the machine falls on all alike. */
async function measure(engine: Engine, against?: Build): Promise<Pair[]> {
  const all = chosen.filter((trial) => trial.engine === engine);
  const dist = resolve(options.dist);
  if (!existsSync(`${dist}/main.js`)) program.error(`There is no ${dist}/main.js. Run: npm run build`);
  const { scale, full, spec, nodeArgs } = options;
  say(`starting ${engines[engine]} and Kafka`);
  const keepSeeds = scale === 1;
  await using bench = await startBench({ postgres, mysql }[engine], { dist, scale, full, spec, nodeArgs, keepSeeds });
  endOnInterrupt(bench);
  const only = process.argv.join(' ').match(/ --only[ =]\S+/)?.[0] ?? '';
  const flags = `${only}${options.runs === 3 ? '' : ` --runs ${options.runs}`}${scale === 1 ? '' : ` --scale ${scale}`}${full ? ' --full' : ''}${against && isBaseline(against) ? ` --against ${baselineCommit}` : ''}`;
  const invocation = describeInvocation(bench, `node test/bench/main.ts${flags}`);
  const other = against && { ...bench, dist: against.dist };
  const pairs = new Map<Trial, Pair & Record<'current' | 'other', Figures[]>>();
  for (const trial of all) {
    const lacks = other && trial.compared ? await lackOf(other, trial) : undefined;
    pairs.set(trial, { trial: trial.name, current: [], other: [], lacks });
  }
  const onBoth = all.filter((trial) => trial.compared && !pairs.get(trial)?.lacks);
  const otherRunsOf = (name: string) => [...pairs.values()].find(({ trial }) => trial === name)?.other;
  await prepare(bench, all, other, onBoth);

  for (let run = 1; run <= options.runs; run++) {
    for (const [trial, pair] of pairs) {
      const turns = [{ on: bench, runs: pair.current, label: trial.name }];
      if (other && onBoth.includes(trial))
        turns.push({ on: other, runs: pair.other, label: `${trial.name} of ${against.name}` });
      // The builds take turns to go first, since the second meets whatever the first has left in the servers.
      for (const { on, runs, label } of run % 2 === 0 ? turns.toReversed() : turns) {
        if (runs.length === run - 1) await runOnce(trial, on, runs, `run ${run} ${label}`);
      }
      const baseline = trial.baseline && against && isBaseline(against) ? otherRunsOf(trial.baseline) : undefined;
      if (pair.current.length > 0) results[trial.name] = { ...invocation, runs: pair.current, baseline };
      else delete results[trial.name];
      writeReport(folder, results);
    }
  }
  return [...pairs].filter(([{ compared }]) => compared).map(([, pair]) => pair);
}

/** The comparison stays out of the docs, which hold only this build's figures. */
function reportComparison(pairs: readonly Pair[], against: Build): void {
  const comparisons = pairs.flatMap(compare);
  const text = comparisonTable(comparisons, against.name);
  mkdirSync(scratch, { recursive: true });
  writeFileSync(`${scratch}/comparison.md`, `${text}\n`);
  writeFileSync(`${scratch}/comparison.json`, `${JSON.stringify({ against: against.name, pairs }, null, 2)}\n`);
  console.log(`\n${text}`);
  say(`wrote ${scratch}/comparison.{json,md}`);
  if (comparisons.some(isRegression)) process.exitCode = 1;
}

function buildToCompare(): Build | undefined {
  if (options.against === undefined) return undefined;
  if (options.render) program.error('--render measures nothing, so it cannot go with --against.');
  if (!chosen.some(({ compared }) => compared)) program.error('--against needs a trial that both builds run.');
  try {
    return findBuild(options.against);
  } catch (error) {
    return program.error((error as Error).message);
  }
}

const against = buildToCompare();
mkdirSync(folder, { recursive: true });
const pairs: Pair[] = [];
// One database after the other, so that neither's server or workers stand beside the other's trials.
for (const engine of new Set(options.render ? [] : chosen.map((trial) => trial.engine))) {
  pairs.push(...(await measure(engine, against)));
}
writeReport(folder, results);
console.log(verdictTable(judge(results).filter(({ verdict }) => verdict !== 'not measured')));
say(`wrote ${folder}/performance.{json,md,svg}`);
if (against) reportComparison(pairs, against);
