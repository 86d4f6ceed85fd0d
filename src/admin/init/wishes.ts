import type { KeyRef } from '../../outbox/sink.ts';

export type Encoding = 'String' | 'Json' | 'JsonWithSchema';

/** What the person has said, which wins over any guess. */
export interface Wishes {
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  /** A table's name, alone or after its schema and a dot. */
  readonly table?: string | undefined;
  readonly schema?: string | undefined;
  /** Captures even a table that could be taken over in place. */
  readonly capture?: boolean | undefined;
  readonly backfill?: 'all' | 'none' | undefined;
  readonly databaseSecret?: KeyRef | undefined;
  readonly brokers?: readonly string[] | undefined;
  /** An entry of `spec.sinks`, in place of Kafka. */
  readonly sink?: object | undefined;
  /** A capture's template. */
  readonly topic?: string | undefined;
  readonly keyConverter?: Encoding | undefined;
  readonly valueConverter?: Encoding | undefined;
}
