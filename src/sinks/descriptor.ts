import type { z } from 'zod';
import type { Sink, SinkContext } from '../outbox/sink.ts';

/** The topics that a manifest may route to a kind of sink. */
export interface TopicSyntax {
  /** Matches a topic with its placeholders unfilled. The API server runs it too, so it may use only what RE2 has. */
  readonly pattern: string;
  /** Says what to write instead. */
  readonly message: string;
}

/**
 * All that the rest of the program knows about a kind of sink. The operator and `validate` import every descriptor, so
 * a descriptor does no I/O, and reaches the sink's own code and its client library only through `load`.
 */
export interface SinkDescriptor<Schema extends z.ZodType> {
  /** One or two sentences for the CRD and the reference page. */
  readonly description: string;
  /** The sink's settings in an entry of `spec.sinks`. */
  readonly schema: Schema;
  /** The least settings that the schema accepts. */
  readonly example: z.input<Schema>;
  /** Absent where the protocol can carry nearly any text as a topic. */
  readonly topicSyntax?: TopicSyntax;
  /** The `messaging.system` attribute of the sink's spans. */
  readonly traceName: string;
  /** Imports the sink's code, and resolves to the function that makes a sink. */
  load(): Promise<(settings: z.output<Schema>, context: SinkContext) => Sink>;
}
