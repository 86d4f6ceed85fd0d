import { aggregateOf } from './sql.ts';

/** A point in time: RFC 3339 text, or so many milliseconds before now by the database's clock. */
export type Moment = string | { readonly agoMs: number };

export interface Filters {
  readonly aggregate?: readonly string[];
  /** Patterns in which `*` stands for any text. */
  readonly eventType?: readonly string[];
  /** Part of `last_error`, in any case. */
  readonly cause?: string;
  readonly since?: Moment;
  readonly until?: Moment;
}

export function hasFilters({ aggregate, eventType, cause, since, until }: Filters): boolean {
  return [aggregate, eventType, cause, since, until].some((filter) => filter !== undefined);
}

/** Collects a statement's values, and gives each one's placeholder. */
export class Parameters {
  readonly values: unknown[] = [];

  add(value: unknown, type: string): string {
    return `$${this.values.push(value)}::${type}`;
  }

  moment(moment: Moment): string {
    return typeof moment === 'string'
      ? this.add(moment, 'timestamptz')
      : `(now() - ${this.add(moment.agoMs, 'float8')} * interval '1 millisecond')`;
  }
}

const likePattern = (glob: string): string => glob.replace(/[\\%_]/g, '\\$&').replaceAll('*', '%');

/** The filters as a condition on the row `e`. */
export function condition({ aggregate, eventType, cause, since, until }: Filters, parameters: Parameters): string {
  const tests = ['true'];
  if (aggregate) tests.push(`${aggregateOf('e')} = ANY (${parameters.add(aggregate, 'text[]')})`);
  if (eventType)
    tests.push(`e.event_type::text COLLATE "C" LIKE ANY (${parameters.add(eventType.map(likePattern), 'text[]')})`);
  if (cause !== undefined) tests.push(`strpos(lower(e.last_error), lower(${parameters.add(cause, 'text')})) > 0`);
  if (since) tests.push(`e.occurred_at >= ${parameters.moment(since)}`);
  if (until) tests.push(`e.occurred_at < ${parameters.moment(until)}`);
  return tests.join(' AND ');
}
