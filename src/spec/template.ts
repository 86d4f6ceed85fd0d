export interface TemplateValues {
  readonly eventType: string;
  readonly aggregateId: string;
  readonly routeTopic: string | null;
  readonly routeKey: string | null;
}

type Fill = (values: TemplateValues) => string;

const placeholders = {
  topic: (values) => values.routeTopic ?? values.eventType,
  key: (values) => values.routeKey ?? values.aggregateId,
  eventType: (values) => values.eventType,
  aggregateId: (values) => values.aggregateId,
} satisfies Record<string, Fill>;

const anyName = `(${Object.keys(placeholders).join('|')})`;

/** Matches a template whose own text, outside the placeholders, is made of the character class `literal`. */
export const templateOf = (literal: string): string => `^(${literal}|[{]${anyName}[}])+$`;

/** Fills the placeholders. Values are never read as templates themselves. */
export function compileTemplate(text: string): Fill {
  // Splitting on a group leaves literal text at the even positions and names at the odd ones.
  const parts = text
    .split(new RegExp(`[{]${anyName}[}]`))
    .map((part, index) => (index % 2 === 0 ? part : placeholders[part as keyof typeof placeholders]))
    .filter((part) => part !== '');
  return (values) => {
    let result = '';
    for (const part of parts) result += typeof part === 'string' ? part : part(values);
    return result;
  };
}

/** `*` matches any run of characters, dots included. No regular expression, so no event type can make it slow. */
export function compilePattern(glob: string): (eventType: string) => boolean {
  const [first = '', ...middle] = glob.split('*');
  const last = middle.pop();
  if (last === undefined) return (eventType) => eventType === glob;
  return (eventType) => {
    if (!eventType.startsWith(first)) return false;
    let position = first.length;
    for (const part of middle) {
      const found = eventType.indexOf(part, position);
      if (found < 0) return false;
      position = found + part.length;
    }
    return eventType.length - last.length >= position && eventType.endsWith(last);
  };
}
