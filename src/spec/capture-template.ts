/** A column of the captured table, and the way to a field of the JSON in it. */
export interface Reference {
  readonly column: string;
  readonly fields: readonly string[];
}

export type Part = string | Reference;

const escaped = '\\\\[{}.\\\\]';
const name = `([^{}.\\\\\\x00]|${escaped})+`;

/** Text with `{column}` and `{column.field}`. A backslash makes a brace, a dot or a backslash plain. */
export const captureTemplatePattern = new RegExp(`^([^{}\\\\\\x00]|${escaped}|[{]${name}([.]${name})*[}])+$`);

const plain = (text: string): string => text.replace(/\\(.)/g, '$1');

/** Takes apart a template that matches the pattern. */
export function partsOf(template: string): Part[] {
  return [...template.matchAll(/\{((?:\\.|[^\\}])+)\}|(?:\\.|[^\\{])+/g)].map(([text, inside]) => {
    if (inside === undefined) return plain(text);
    const [column = '', ...fields] = [...inside.matchAll(/(?:\\.|[^\\.])+/g)].map(([step]) => plain(step));
    return { column, fields };
  });
}

/** The template that stands for a column, or for a field in it, whatever their names hold. */
export const placeholder = (...steps: string[]): string =>
  `{${steps.map((step) => step.replace(/[{}.\\]/g, '\\$&')).join('.')}}`;
