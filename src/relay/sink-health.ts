import type { Clock } from '../outbox/clock.ts';
import { pause } from '../outbox/clock.ts';
import type { Log } from '../outbox/log.ts';
import type { Message, Outcome, Sink } from '../outbox/sink.ts';
import { messageOf } from '../spec/errors.ts';
import type { Settings } from '../spec/settings.ts';
import { clean, type History } from './outcomes.ts';
import { errorCodes, rateLimited } from './signals.ts';
import { createSleeper, type Sleeper } from './sleeper.ts';
import { tuning } from './tuning.ts';

/** A sink, with what its probes and its answers have shown about it. */
export class SinkHealth {
  readonly name: string;
  readonly sink: Sink;
  everReached = false;
  private unreachable: string | undefined = 'not reached yet';
  private readonly confirmedAt = new Map<string, number>();
  private readonly trouble = new Map<string, { cause: string; since: number; until: number }>();
  private readonly prober: Sleeper;
  private readonly settings: Settings;
  private readonly log: Log;
  private readonly clock: Clock;
  private readonly complain: Log['error'];

  constructor(name: string, sink: Sink, { settings, log, clock }: { settings: Settings; log: Log; clock: Clock }) {
    this.name = name;
    this.sink = sink;
    this.settings = settings;
    this.log = log;
    this.clock = clock;
    this.prober = createSleeper(clock);
    this.complain = rateLimited(
      (fields, message) => log.error({ ...errorCodes.sinkUnavailable, ...fields }, message),
      clock,
    );
  }

  get reachable(): boolean {
    return this.unreachable === undefined;
  }

  /** Why the sink, or one of its topics, is taking no writes. */
  problem(): string | undefined {
    if (this.unreachable !== undefined) return this.unreachable;
    for (const [topic, { cause, until }] of this.trouble) {
      if (until > this.clock.now()) return cause;
      this.trouble.delete(topic);
    }
    return undefined;
  }

  publish(run: readonly Message[], mayStart: () => boolean): Promise<Outcome> {
    if (this.unreachable !== undefined) return Promise.resolve({ kind: 'UNAVAILABLE', cause: this.unreachable });
    return this.sink.publish(run, mayStart);
  }

  confirmed(topic: string, scope: string, now: number): void {
    if (this.confirmedAt.size >= tuning.maxTopicsRemembered) this.confirmedAt.clear();
    this.confirmedAt.set(scope, now);
    if (this.trouble.size > 0) this.trouble.delete(topic);
  }

  /** Notes a failure that is not the message's fault. */
  troubled(topic: string, cause: string, retryAfterMs: number, now: number): void {
    const until = now + this.settings.troubleLasts + Math.min(retryAfterMs, this.settings.retry.maxDelay);
    const known = this.trouble.get(topic);
    if (this.trouble.size >= tuning.maxTopicsRemembered) this.trouble.clear();
    this.trouble.set(topic, { cause: clean(cause), since: known && known.until > now ? known.since : now, until });
    this.complain({ sink: this.name, cause: clean(cause) }, 'a destination is unavailable; its events wait');
    this.prober.wake();
  }

  history(topic: string, scope: string, now: number): History {
    return {
      confirmedAgoMs: now - (this.confirmedAt.get(scope) ?? Number.NEGATIVE_INFINITY),
      troubledForMs: now - (this.trouble.get(topic)?.since ?? now),
    };
  }

  /** Probes the sink until `stop`: seldom while all is well, and often once a write or a probe has failed. */
  async watch(stop: AbortSignal, onReached: () => void): Promise<void> {
    stop.addEventListener('abort', this.prober.wake);
    while (!stop.aborted) {
      try {
        await this.sink.probe();
        if (!this.reachable) {
          this.log.info({ sink: this.name }, 'sink reached');
          this.unreachable = undefined;
          this.everReached = true;
          onReached();
        }
      } catch (error) {
        if (stop.aborted) return;
        this.unreachable = clean(messageOf(error));
        this.complain({ sink: this.name, cause: this.unreachable }, 'a sink cannot be reached; its events wait');
      }
      await pause(this.clock, tuning.probes.troubledMs, stop);
      if (this.reachable) await this.prober.sleep(tuning.probes.healthyMs);
    }
  }
}
