import { z } from 'zod';
import { descriptors, type SchemaOf, type SinkKind, sinkKinds } from '../sinks/registry.ts';
import { ConfigError } from './errors.ts';
import { dnsLabel } from './fields.ts';
import { exactlyOneOf, withRules } from './rules.ts';

export { usualSink } from '../sinks/registry.ts';

const kindFields = Object.fromEntries(
  sinkKinds.map((kind) => [kind, descriptors[kind].schema.optional().describe(descriptors[kind].description)]),
) as { [Kind in SinkKind]: z.ZodOptional<SchemaOf<Kind>> };

export const sinkSchema = withRules(
  z.strictObject({ name: dnsLabel.describe('Names the sink in routing, metrics and the status.'), ...kindFields }),
  exactlyOneOf(...sinkKinds),
);

export type SinkSpec = z.output<typeof sinkSchema>;

/** Which kind's field an entry of `spec.sinks` sets. */
export function kindOf(spec: SinkSpec): SinkKind {
  const kind = sinkKinds.find((each) => spec[each] !== undefined);
  if (!kind) throw new ConfigError(`sink "${spec.name}" names no broker`);
  return kind;
}

export const traceNameOf = (spec: SinkSpec): string => descriptors[kindOf(spec)].traceName;

/** A valid entry of `spec.sinks`, for a manifest whose sink is never opened. */
export function exampleSink(name: string, kind: SinkKind = sinkKinds[0]): z.input<typeof sinkSchema> {
  return { name, [kind]: descriptors[kind].example };
}
