import type { z } from 'zod';
import type { Sink, SinkContext } from '../outbox/sink.ts';
import { kindOf, type SinkSpec } from '../spec/sinks.ts';
import { descriptors, type SchemaOf, type SinkKind } from './registry.ts';

/** Loads only the client that `spec` needs, since each one costs memory and start-up time. */
export async function createSink(spec: SinkSpec, context: SinkContext): Promise<Sink> {
  const kind = kindOf(spec);
  return create(kind, spec[kind] as NonNullable<SinkSpec[SinkKind]>, context);
}

async function create<Kind extends SinkKind>(
  kind: Kind,
  settings: z.output<SchemaOf<Kind>>,
  context: SinkContext,
): Promise<Sink> {
  const make = await descriptors[kind].load();
  return make(settings, context);
}
