import type { Credentials } from '../../outbox/sink.ts';
import { CONNECT_TIMEOUT_MS } from '../common/time-left.ts';
import type { Codec } from './compression.ts';
import type { Login } from './sasl.ts';
import type { KafkaSpec } from './schema.ts';

/** What all the parts of one sink share. */
export interface Settings {
  readonly spec: KafkaSpec;
  readonly credentials: Credentials;
  readonly codec: Codec | undefined;
  readonly login: Login | undefined;
  readonly publishTimeoutMs: number;
  /** The time to stamp on records, in milliseconds since the epoch. Nothing else depends on it. */
  readonly now: () => number;
  /** Aborted when the sink closes. */
  readonly closed: AbortSignal;
}

/** How long to wait for a connection, or for a reply that involves no write. */
export const setupTimeoutMs = ({ publishTimeoutMs }: Pick<Settings, 'publishTimeoutMs'>): number =>
  Math.min(CONNECT_TIMEOUT_MS, publishTimeoutMs / 2);

/** A try that starts later than this has too little time to end in anything but doubt. */
export const lastStart = (deadline: number, settings: Settings): number => deadline - settings.publishTimeoutMs / 10;
