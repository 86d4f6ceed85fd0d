import { canonicalColumns } from '../../../outbox/columns.ts';
import type { CaptureSpec } from '../../../spec/capture.ts';
import { partsOf } from '../../../spec/capture-template.ts';
import { mappingHash } from '../../common/capture.ts';
import { quote } from '../sql.ts';
import type { Column, Kind } from './cells.ts';
import type { Sight } from './look.ts';

/** A mapping, and the table as it was when the trigger was written for it. */
export interface Plan {
  readonly capture: CaptureSpec;
  readonly columns: readonly Column[];
  readonly key: readonly string[];
  /** The columns that are taken though the resource does not name them. */
  readonly defaults: readonly string[];
  /** The columns that `source_print` is made of, and those of earlier mappings. */
  readonly prints: readonly (readonly string[])[];
}

export interface Use {
  readonly column: string;
  /** The field of the resource that reads it. */
  readonly blame: string;
  readonly needs: keyof typeof suitable | 'any';
  readonly byDefault: boolean;
}

const suitable = {
  'text, JSON or bytes': ['text', 'bytes', 'uuid', 'enum'],
  bytes: ['bytes'],
  'a time': ['text', 'integer', 'number', 'time', 'instant'],
  'a TIMESTAMP or a DATETIME': ['time', 'instant'],
} satisfies Record<string, Kind[]>;

export const templateDefaults = {
  eventId: 'event_id',
  aggregateId: 'aggregate_id',
  eventType: 'event_type',
  topic: 'route_topic',
  key: 'route_key',
  contentType: 'payload_content_type',
  correlationId: 'correlation_id',
  idempotencyKey: 'idempotency_key',
} as const;

function candidates(capture: CaptureSpec): Use[] {
  const uses: Use[] = [];
  const use = (blame: string, needs: Use['needs'], named: string | undefined, otherwise = ''): void => {
    if (named !== '') uses.push({ column: named ?? otherwise, blame, needs, byDefault: named === undefined });
  };
  const template = (blame: string, text: string): void => {
    for (const part of partsOf(text)) {
      if (typeof part !== 'string') use(blame, part.fields.length > 0 ? 'text, JSON or bytes' : 'any', part.column);
    }
  };
  for (const { column } of capture.where ?? []) use('where', 'any', column);
  for (const [field, column] of Object.entries(templateDefaults)) {
    const text = capture[field as keyof typeof templateDefaults];
    if (text === undefined) use(field, 'any', undefined, column);
    else template(field, text);
  }
  for (const text of Object.values(capture.headers ?? {})) template('headers', text);
  use('payload', 'text, JSON or bytes', capture.payload ?? 'payload');
  if ((capture.payload ?? 'payload') === 'payload') use('payload', 'bytes', undefined, 'payload_bytes');
  use('headersFrom', 'text, JSON or bytes', capture.headersFrom, 'headers');
  use('occurredAt', 'a time', capture.occurredAt, 'occurred_at');
  use('scheduleFrom', 'a TIMESTAMP or a DATETIME', capture.scheduleFrom, 'next_attempt_at');
  for (const column of [...canonicalColumns, 'causation_id']) use('canonical', 'any', undefined, column);
  return uses;
}

export const usesOf = ({ capture, defaults }: Pick<Plan, 'capture' | 'defaults'>): Use[] =>
  candidates(capture).filter(({ column, byDefault }) => !byDefault || defaults.includes(column));

/** To read it as NULL would change the event's content, its destination, its place in the order, or whether it is one. */
export const isVital = ({ blame }: Use): boolean =>
  ['aggregateId', 'eventType', 'topic', 'key', 'payload', 'where', 'canonical'].includes(blame);

export const named = (columns: readonly Column[], name: string): Column | undefined =>
  columns.find((column) => column.name === name);

/** Whether a table is an outbox of ours, by the one column that every such table has. */
export const isOutbox = (columns: readonly Column[]): boolean => named(columns, 'relay_seq') !== undefined;

const suits = ({ needs }: Use, { kind }: Column): boolean => needs === 'any' || suitable[needs].includes(kind as never);

/** Gives the plan for the table as it is, and what stands against it. */
export function planOf(capture: CaptureSpec, { columns, key }: Sight, former?: Plan): { plan: Plan; faults: string[] } {
  const faults = new Set<string>();
  const defaults: string[] = [];
  const isSameMapping = former !== undefined && mappingHash(former.capture) === mappingHash(capture);
  for (const use of candidates(capture)) {
    const column = named(columns, use.column);
    const wasTaken = former?.defaults.includes(use.column) ?? false;
    if (!column) {
      if (!use.byDefault) faults.add(`capture.${use.blame} needs column ${quote(use.column)}, which it does not have`);
      else if (wasTaken && former && isMissed(use, capture, former, columns)) {
        faults.add(
          `column ${quote(use.column)} was taken by default, and is gone: give it its name back, or name another in spec.capture`,
        );
      }
    } else if (!suits(use, column)) {
      if (use.byDefault && !wasTaken) continue;
      faults.add(`column ${quote(column.name)} is ${column.type}, and capture.${use.blame} needs ${use.needs}`);
    } else if (use.byDefault && (wasTaken || !isSameMapping) && isTaken(use, column, columns)) {
      defaults.push(column.name);
    }
  }
  const mapped = usesOf({ capture, defaults }).filter(({ blame }) => blame !== 'where');
  const printed = [...new Set([...key, ...mapped.map(({ column }) => column)])];
  const earlier = (former?.prints ?? []).filter((names) => `${names}` !== `${printed}`).slice(0, 3);
  return { plan: { capture, columns, key, defaults, prints: [printed, ...earlier] }, faults: [...faults] };
}

function isTaken({ blame }: Use, { kind }: Column, columns: readonly Column[]): boolean {
  if (blame === 'canonical') return canonicalColumns.every((name) => named(columns, name));
  // An application's DATETIME is often in its writer's zone, and would delay each event by hours.
  return blame !== 'scheduleFrom' || kind === 'instant' || isOutbox(columns);
}

/** To go on without a column that was only renamed, or without the aggregate, would change every event unasked. */
function isMissed({ column, blame }: Use, capture: CaptureSpec, former: Plan, columns: readonly Column[]): boolean {
  const inItsPlace = columns[former.columns.findIndex(({ name }) => name === column)];
  const isRenamed = inItsPlace !== undefined && !named(former.columns, inItsPlace.name);
  return isRenamed || (blame === 'aggregateId' && capture.key === undefined);
}
