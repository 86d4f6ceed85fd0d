import type { Condition } from '../../../spec/capture.ts';
import { bytes, quote } from '../sql.ts';
import { blob, type Column, holdsBytes, labelsOf } from './cells.ts';
import { named } from './plan.ts';

/** A value of the resource as SQL of the column's type, or undefined if it is none. */
function sqlValue({ kind }: Column, text: string): string | undefined {
  if (holdsBytes(kind)) {
    const hex = text.replace(/^(\\x|0x)|-/g, '');
    const fits = /^([0-9a-f]{2})*$/i.test(hex) && (kind === 'bytes' || hex.length === 32);
    return fits ? `_binary ${bytes(Buffer.from(hex, 'hex'))}` : undefined;
  }
  if (kind === 'time' || kind === 'instant') {
    const [, day, time = '00:00:00'] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d{1,6})?)Z?)?$/.exec(text) ?? [];
    return new Date(`${day}T${time}Z`).toJSON()?.startsWith(`${day}`) ? `TIMESTAMP '${day} ${time}'` : undefined;
  }
  if (kind === 'text' || kind === 'enum') return blob(text);
  const number = text === 'true' ? '1' : text === 'false' ? '0' : text;
  return (kind === 'number' ? /^-?\d+(\.\d+)?$/ : /^-?\d+$/).test(number) ? number : undefined;
}

function comparable({ kind }: Column, cell: string): string {
  if (kind === 'time' || kind === 'instant') return `CAST(${cell} AS DATETIME(6))`;
  return ['integer', 'number', 'bit'].includes(kind) ? `CAST(${cell} AS DECIMAL(65, 30))` : cell;
}

/** Says what is wrong with the first condition that its column cannot be tested for. */
export function conditionFault(conditions: readonly Condition[] = [], columns: readonly Column[]): string | undefined {
  for (const { column: name, in: among, notIn } of conditions) {
    const column = named(columns, name);
    if (!column) return `there is no column ${quote(name)}`;
    // The catalog shows a label's emoji as a question mark.
    const isLabel = (text: string): boolean => labelsOf(column).includes(text.replace(/[^\0-\uffff]/gu, '?'));
    const wrong = (among ?? notIn)?.find((text) => (column.kind === 'enum' ? !isLabel(text) : !sqlValue(column, text)));
    if (wrong !== undefined) return `${JSON.stringify(wrong)} is no value of ${quote(name)}, which is ${column.type}`;
  }
  return undefined;
}

/** The conditions must have passed `conditionFault`. */
export function conditionsSql(
  conditions: readonly Condition[] = [],
  columns: readonly Column[],
  cell: (column: Column) => string,
): string {
  const tests = conditions.map(({ column: name, in: among, notIn, isNull }) => {
    const column = named(columns, name) as Column;
    const values = (among ?? notIn)?.map((text) => sqlValue(column, text));
    if (!values) return `${cell(column)} IS ${isNull ? '' : 'NOT '}NULL`;
    return `(${comparable(column, cell(column))} IN (${values.join(', ')})) IS ${among ? '' : 'NOT '}TRUE`;
  });
  return `(${tests.join(' AND ') || 'TRUE'})`;
}
