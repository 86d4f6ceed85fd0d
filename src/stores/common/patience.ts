const maxPatienceMs = 3_600_000;

/** Given a store's error for a timeout, makes its `patient`. */
export const patienceWith = (timedOut: abstract new (...given: never[]) => Error) =>
  /** For work that grows with the backlog: each time it runs out of time, it gets twice as much. */
  function patient<T, Given extends unknown[]>(
    atLeastMs: number,
    work: (timeoutMs: number, ...given: Given) => Promise<T>,
  ): (...given: Given) => Promise<T> {
    let timeoutMs = atLeastMs;
    return async (...given) => {
      const startedAt = performance.now();
      try {
        const result = await work(timeoutMs, ...given);
        timeoutMs = Math.max(atLeastMs, 4 * (performance.now() - startedAt));
        return result;
      } catch (error) {
        if (error instanceof timedOut) timeoutMs = Math.min(timeoutMs * 2, maxPatienceMs);
        throw error;
      }
    };
  };
