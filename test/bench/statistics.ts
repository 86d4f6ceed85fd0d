import { formatNumber } from './chart.ts';

/** By nearest rank. */
export function percentile(values: readonly number[], fraction: number): number {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(values.length * fraction) - 1)] as number;
}

export interface Summary {
  readonly median: number;
  readonly min: number;
  readonly max: number;
}

export function summarise(values: readonly number[]): Summary {
  const sorted = Float64Array.from(values).sort();
  const at = (index: number) => sorted[index] as number;
  const middle = (sorted.length - 1) / 2;
  return { median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2, min: at(0), max: at(sorted.length - 1) };
}

/** The median, with the least and the greatest in brackets. */
export const withSpread = ({ median, min, max }: Summary): string =>
  `${formatNumber(median)} (${formatNumber(min)}–${formatNumber(max)})`;
