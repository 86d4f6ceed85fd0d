/** Time as the relay sees it. A simulation puts its own in the system's place. */
export interface Clock {
  /** Monotonic milliseconds. */
  now(): number;
  /** Calls back after `ms`, unless the function that it returns is called first. Zero lets waiting I/O go first. */
  after(ms: number, callback: () => void): () => void;
}

/** Node fires a longer timer at once. */
const longestTimerMs = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, callback) {
    if (ms <= 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(callback, Math.min(ms, longestTimerMs));
    return () => clearTimeout(timer);
  },
};

/** Ends early, and without an error, once `stop` aborts. */
export function pause(clock: Clock, ms: number, stop?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (stop?.aborted) return resolve();
    const cancel = clock.after(ms, end);
    stop?.addEventListener('abort', end);
    function end(): void {
      cancel();
      stop?.removeEventListener('abort', end);
      resolve();
    }
  });
}
