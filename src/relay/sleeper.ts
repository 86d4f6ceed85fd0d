import type { Clock } from '../outbox/clock.ts';

/** Lets one loop sleep until something changes. A wake while it is awake cuts its next sleep short. */
export interface Sleeper {
  wake(): void;
  sleep(ms: number): Promise<void>;
}

/** The loop goes on only after the I/O that is ready, so that a burst of replies turns it once. */
export function createSleeper(clock: Clock): Sleeper {
  let woken = false;
  let sleeping: { readonly cancel: () => void; readonly end: () => void } | undefined;
  return {
    wake() {
      if (woken) return;
      woken = true;
      if (!sleeping) return;
      sleeping.cancel();
      clock.after(0, sleeping.end);
    },
    async sleep(ms) {
      await new Promise<void>((end) => {
        sleeping = { end, cancel: clock.after(woken ? 0 : ms, end) };
      });
      sleeping = undefined;
      woken = false;
    },
  };
}
