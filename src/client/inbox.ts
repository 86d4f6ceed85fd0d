import { dialectOf, type TableOptions } from './dialect.ts';
import { OutboxError } from './errors.ts';
import { text } from './fields.ts';
import type { Connection } from './transaction.ts';

export interface InboxOptions extends TableOptions {
  /** Names the effect. Consumers with different names each handle an event once; replicas share a name. */
  readonly consumer: string;
  /** Default: `processed_event`. */
  readonly table?: string | undefined;
}

export interface Inbox {
  /** Creates the table of handled keys, if it is not there. For your own migrations. */
  readonly createTableSql: string;
  /**
   * Records the key in `tx` and runs `effect`, unless the key is already recorded. Gives whether `effect` ran.
   * A concurrent delivery of the same key waits here until this transaction ends.
   */
  once(tx: Connection, idempotencyKey: string, effect: () => unknown): Promise<boolean>;
}

export function createInbox(options: InboxOptions): Inbox {
  const consumer = options?.consumer;
  if (typeof consumer !== 'string' || consumer === '')
    throw new OutboxError('INVALID_OPTION', 'consumer must be a name');
  const keys = dialectOf(options).inbox(options.schema ?? 'public', options.table ?? 'processed_event', consumer);
  return {
    createTableSql: keys.createTableSql,
    async once(tx, idempotencyKey, effect) {
      // An empty key, as from a missing header, would make every later event look like a duplicate.
      const forget = await keys.record(tx, text('idempotencyKey', idempotencyKey));
      if (!forget) return false;
      try {
        await effect();
      } catch (error) {
        // A caller that catches this and commits must not lose the event.
        await Promise.allSettled([forget()]);
        throw error;
      }
      return true;
    },
  };
}
