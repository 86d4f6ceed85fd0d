import { createHash } from 'node:crypto';

/** Of a value's JSON, whatever the order of its keys. */
export function hashOf(value: unknown, length = 16): string {
  const sorted = (_key: string, field: unknown) =>
    typeof field === 'object' && field !== null && !Array.isArray(field)
      ? Object.fromEntries(Object.entries(field).sort(([left], [right]) => (left < right ? -1 : 1)))
      : field;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex').slice(0, length);
}
