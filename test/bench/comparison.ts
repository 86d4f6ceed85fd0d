// Judges this build against another that ran the same trials in the same run.
import type { Figures } from './bench.ts';
import { formatNumber } from './chart.ts';
import { table } from './markdown.ts';
import { type Summary, summarise, withSpread } from './statistics.ts';

/** The runs of one trial on both builds. A build on which the trial failed has none. */
export interface Pair {
  readonly trial: string;
  readonly current: readonly Figures[];
  readonly other: readonly Figures[];
  /** What the trial needs and the other build lacks, so that it did not run there. */
  readonly lacks?: string | undefined;
}

export interface Comparison {
  readonly pair: Pair;
  readonly figure?: keyof typeof compared;
  /** This build's median over the other's. */
  readonly ratio?: number;
  readonly verdict: 'met' | 'slower' | 'no target' | 'failed' | 'left out';
}

const rateHolds = (ratio: number) => ratio >= 0.9;
const delayHolds = (ratio: number) => ratio <= 1.1;

/** The figures that get a row. An idle relay has no speed, so its CPU is only shown. */
const compared = {
  eventsPerSecond: { label: 'events/s', holds: rateHolds },
  latencyP50Ms: { label: 'p50, ms', holds: delayHolds },
  latencyP99Ms: { label: 'p99, ms', holds: delayHolds },
  commitMs: { label: 'a commit, ms', holds: delayHolds },
  cpuPercent: { label: 'CPU, % of a core', holds: undefined },
};

function summaryOf(runs: readonly Figures[], figure = ''): Summary | undefined {
  const values = runs.flatMap((run) => run[figure] ?? []);
  return values.length > 0 ? summarise(values) : undefined;
}

export function compare(pair: Pair): Comparison[] {
  if (pair.lacks && pair.current.length > 0) return [{ pair, verdict: 'left out' }];
  if (pair.current.length === 0 || pair.other.length === 0) return [{ pair, verdict: 'failed' }];
  return Object.entries(compared).flatMap(([figure, { holds }]) => {
    const [current, other] = [summaryOf(pair.current, figure), summaryOf(pair.other, figure)];
    if (!current || !other) return [];
    const ratio = current.median / other.median;
    return { pair, figure, ratio, verdict: holds ? (holds(ratio) ? 'met' : 'slower') : 'no target' };
  });
}

export const isRegression = ({ verdict }: Comparison): boolean => verdict === 'slower' || verdict === 'failed';

export function comparisonTable(comparisons: readonly Comparison[], otherName: string): string {
  const spread = (runs: readonly Figures[], figure?: string) => {
    const summary = summaryOf(runs, figure);
    return summary ? withSpread(summary) : '';
  };
  const change = ({ other, current }: Pair, figure: string, of: keyof Summary) =>
    [other, current]
      .flatMap((runs) => summaryOf(runs, figure)?.[of] ?? [])
      .map(formatNumber)
      .join(' → ');
  return table(
    [
      ...['trial', 'figure', otherName, 'this build', 'ratio', 'no more than a tenth slower'],
      ...['database CPU, µs/event', 'peak MiB of any run'],
    ],
    comparisons.map((comparison) => {
      const { pair, figure, ratio, verdict } = comparison;
      return [
        `\`${pair.trial}\``,
        figure ? compared[figure].label : '',
        pair.lacks ? `has no ${pair.lacks}` : spread(pair.other, figure),
        spread(pair.current, figure),
        ratio === undefined ? '' : `${formatNumber(ratio)} ×`,
        isRegression(comparison) ? `**${verdict}**` : verdict,
        change(pair, 'databaseCpuMicrosPerEvent', 'median'),
        change(pair, 'peakRssMiB', 'max'),
      ];
    }),
  );
}
