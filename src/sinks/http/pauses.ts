import type { Outcome } from '../../outbox/sink.ts';

const MAX_PATHS = 10_000;

/** Retry-After holds back every event bound for that URL, not only the one that was told. */
export class Pauses {
  readonly #byPath = new Map<string, { readonly until: number; readonly cause: string }>();

  of(path: string): Outcome | undefined {
    const pause = this.#byPath.get(path);
    if (!pause) return undefined;
    const retryAfterMs = Math.ceil(pause.until - performance.now());
    if (retryAfterMs > 0) return { kind: 'UNAVAILABLE', cause: pause.cause, retryAfterMs };
    this.#byPath.delete(path);
    return undefined;
  }

  note(path: string, outcome: Outcome): Outcome {
    if (outcome.kind !== 'UNAVAILABLE' || outcome.retryAfterMs === undefined) return outcome;
    if (this.#byPath.size >= MAX_PATHS) this.#byPath.clear();
    const until = Math.max(performance.now() + outcome.retryAfterMs, this.#byPath.get(path)?.until ?? 0);
    this.#byPath.set(path, { until, cause: outcome.cause });
    return outcome;
  }
}
