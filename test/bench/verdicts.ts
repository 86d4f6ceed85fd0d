import { formatNumber } from './chart.ts';
import { table } from './markdown.ts';

export interface Verdict {
  readonly what: string;
  readonly target: string;
  readonly unit: string;
  /** Absent if a trial that it needs has not run. */
  readonly value?: number;
  readonly verdict: 'met' | 'missed' | 'no target' | 'not measured';
}

export interface Bound {
  readonly text: string;
  holds(value: number): boolean;
}

export const atLeast = (bound: number): Bound => ({ text: `at least ${bound}`, holds: (value) => value >= bound });
export const atMost = (bound: number, text = `${bound}`): Bound => ({
  text: `at most ${text}`,
  holds: (v) => v <= bound,
});
export const under = (bound: number): Bound => ({ text: `under ${bound}`, holds: (value) => value < bound });

/** For any event and database, and any sink but the clouds' and Redis. */
export const memoryLimitMiB = 160;

export function verdictOf(what: string, value: number, unit: string, bound?: Bound): Verdict {
  const target = bound ? `${bound.text} ${unit}` : '';
  if (Number.isNaN(value)) return { what, target, unit, verdict: 'not measured' };
  return { what, target, unit, value, verdict: bound ? (bound.holds(value) ? 'met' : 'missed') : 'no target' };
}

/** Two ways to meet one target: if one is met, the other is only a figure. */
export function eitherOf(...ways: Verdict[]): Verdict[] {
  if (!ways.some(({ verdict }) => verdict === 'met')) return ways;
  return ways.map((way) => (way.verdict === 'missed' ? { ...way, target: '', verdict: 'no target' } : way));
}

export function verdictTable(verdicts: readonly Verdict[]): string {
  return table(
    ['comparison', 'measured', 'target', ''],
    verdicts.map(({ what, value, unit, target, verdict }) => [
      what,
      value === undefined ? '' : `${formatNumber(value)} ${unit}`,
      target,
      verdict === 'missed' ? '**missed**' : verdict,
    ]),
  );
}
