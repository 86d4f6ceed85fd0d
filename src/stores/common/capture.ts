import { deadLetter, type Log } from '../../outbox/log.ts';
import type { CaptureSpec } from '../../spec/capture.ts';
import { hashOf } from '../../spec/hash.ts';

/** Of all that decides what a row's copy is. */
export function mappingHash({ backfill: _backfill, cleanup: _cleanup, ...mapping }: CaptureSpec): string {
  return hashOf(mapping);
}

export const wantsBackfill = ({ backfill }: CaptureSpec): boolean => backfill !== undefined && !backfill.none;

/** Such names would make every copy unfit, and a later mapping changes no copy. The API server cannot check a map's keys. */
export function headerNamesFault({ headers = {} }: CaptureSpec): string | undefined {
  const names = Object.keys(headers).map((name) => name.toLowerCase());
  if (new Set(names).size < names.length) return 'capture.headers has two names that differ only in case';
  return names.some((name) => name.includes('\0')) ? 'capture.headers has a name with a NUL character' : undefined;
}

/** A kept row that has been mapped again, with the cause if it is still DEAD. */
export interface Tried {
  readonly id: string;
  readonly cause: string | null;
}

/**
 * Gives the function that has the kept rows mapped again, in the background. A column that gets its name back needs no
 * migration, so only a relay can notice. It also logs each row that the trigger made DEAD, which no claim would see.
 */
export function menderOf(
  batches: () => AsyncIterable<readonly Tried[]>,
  log: Log,
  describe: (error: unknown) => string,
): () => void {
  let running = false;
  let lastFailure: string | undefined;

  async function pass(): Promise<undefined> {
    for await (const tried of batches()) {
      const dead = tried.filter(({ cause }) => cause !== null);
      for (const { id, cause } of dead) {
        log.error({ ...deadLetter, event_id: id, cause }, 'a captured row cannot be mapped, and is DEAD');
      }
      if (tried.length > dead.length) log.info({ rows: tried.length - dead.length }, 'mapped rows that had been kept');
    }
  }

  return () => {
    if (running) return;
    running = true;
    pass()
      .catch(describe)
      .then((cause) => {
        if (cause && cause !== lastFailure) log.warn({ cause }, 'could not map the rows that the capture has kept');
        lastFailure = cause;
        running = false;
      });
  };
}
