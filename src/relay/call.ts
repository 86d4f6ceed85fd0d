import type { Clock } from '../outbox/clock.ts';

export type Result<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly error: unknown };

/** I/O that the scheduler's loop has begun. Its end changes nothing but this object: the loop takes the result in its turn. */
export interface Call<T> {
  readonly startedAt: number;
  endedAt: number;
  result: Result<T> | undefined;
}

export type Begin = <T>(work: () => Promise<T>) => Call<T>;

export function callsThatWake(clock: Clock, wake: () => void): Begin {
  return <T>(work: () => Promise<T>) => {
    const call: Call<T> = { startedAt: clock.now(), endedAt: Number.POSITIVE_INFINITY, result: undefined };
    const end = (result: Result<T>): void => {
      call.result = result;
      call.endedAt = clock.now();
      wake();
    };
    work().then(
      (value) => end({ ok: true, value }),
      (error: unknown) => end({ ok: false, error }),
    );
    return call;
  };
}
