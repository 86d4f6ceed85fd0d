import type { ColumnShape, Survey, TableShape } from '../../../outbox/survey.ts';

/** What a sample tells of a column of JSON or text. It keeps no value. */
export interface Contents {
  readonly column: ColumnShape;
  /** How many values were seen. */
  readonly seen: number;
  readonly allJson: boolean;
  /** Every value is an object with no object or array in it, as headers must be. */
  readonly flat: boolean;
  /** The fields that hold text or a number in every value. */
  readonly fields: readonly string[];
}

const notJson = Symbol('not JSON');

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return notJson;
  }
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export async function contentsOf(survey: Survey, table: TableShape, column: ColumnShape): Promise<Contents> {
  const texts = column.kind === 'bytes' ? [] : ((await survey.sample(table, column.name)) ?? []);
  const values = texts.map(parse).filter((value) => value !== null);
  const objects = values.filter(isObject);
  const allObjects = objects.length === values.length;
  const isEverywhere = (field: string): boolean =>
    allObjects && objects.every((object) => ['string', 'number'].includes(typeof object[field]));
  return {
    column,
    seen: values.length,
    allJson: !values.includes(notJson),
    flat: allObjects && objects.flatMap(Object.values).every((value) => value === null || typeof value !== 'object'),
    fields: Object.keys(objects[0] ?? {}).filter(isEverywhere),
  };
}
