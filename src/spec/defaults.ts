import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';

/** A parsed value, less the fields that its schema would fill in. */
export function withoutDefaults(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return withoutDefaults(schema.unwrap(), value);
  }
  if (schema instanceof z.ZodArray) return (value as unknown[]).map((item) => withoutDefaults(schema.element, item));
  if (!(schema instanceof z.ZodObject)) return value;
  const fields = Object.entries(value as object).flatMap(([name, field]) => {
    const fieldSchema = schema.shape[name];
    const isDefault = isDeepStrictEqual(field, fieldSchema.safeParse(undefined).data);
    return isDefault ? [] : [[name, withoutDefaults(fieldSchema, field)]];
  });
  return Object.fromEntries(fields);
}
