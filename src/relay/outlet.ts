import type { Log } from '../outbox/log.ts';
import type { Message, Outcome, Sink } from '../outbox/sink.ts';
import { messageOf } from '../spec/errors.ts';
import type { Settings } from '../spec/settings.ts';
import { Destination } from './destination.ts';
import { clean, type History } from './outcomes.ts';
import { errorCodes, rateLimited } from './signals.ts';
import { createBell, pause } from './waiting.ts';

/** Topics are users' text, so whatever is kept per topic is bounded. */
const maxRemembered = 10_000;
const probeEveryMs = 10_000;
const reprobeMs = 500;

/** A sink, with what the relay has learnt about it. */
export class Outlet {
  readonly name: string;
  readonly sink: Sink;
  everReached = false;
  private unreachable: string | undefined = 'not reached yet';
  private readonly load = { held: 0 };
  /** Stands for every topic while the sink cannot be reached. */
  private readonly whole = new Destination(this.load);
  private readonly destinations = new Map<string, Destination>();
  private sweepAtSize = maxRemembered;
  private readonly confirmedAt = new Map<string, number>();
  private readonly trouble = new Map<string, { cause: string; since: number; until: number }>();
  private readonly doubt = createBell();
  private readonly settings: Settings;
  private readonly log: Log;
  private readonly complain: Log['error'];

  constructor(name: string, sink: Sink, settings: Settings, log: Log) {
    this.name = name;
    this.sink = sink;
    this.settings = settings;
    this.log = log;
    this.complain = rateLimited((fields, message) => log.error({ ...errorCodes.sinkUnavailable, ...fields }, message));
  }

  get reachable(): boolean {
    return this.unreachable === undefined;
  }

  /** Why the sink, or one of its topics, is taking no writes. */
  problem(): string | undefined {
    if (this.unreachable !== undefined) return this.unreachable;
    for (const [topic, { cause, until }] of this.trouble) {
      if (until > performance.now()) return cause;
      this.trouble.delete(topic);
    }
    return undefined;
  }

  destination(topic: string): Destination {
    if (!this.reachable) return this.whole;
    let destination = this.destinations.get(topic);
    if (!destination) {
      if (this.destinations.size >= this.sweepAtSize) {
        for (const [name, known] of this.destinations) if (known.idle) this.destinations.delete(name);
        this.sweepAtSize = this.destinations.size + maxRemembered;
      }
      destination = new Destination(this.load);
      this.destinations.set(topic, destination);
    }
    return destination;
  }

  publish(run: readonly Message[], mayStart: () => boolean): Promise<Outcome> {
    if (this.unreachable !== undefined) return Promise.resolve({ kind: 'UNAVAILABLE', cause: this.unreachable });
    return this.sink.publish(run, mayStart);
  }

  confirmed(topic: string, scope: string, now: number): void {
    if (this.confirmedAt.size >= maxRemembered) this.confirmedAt.clear();
    this.confirmedAt.set(scope, now);
    if (this.trouble.size > 0) this.trouble.delete(topic);
  }

  /** Notes a failure that is not the message's fault. */
  troubled(topic: string, cause: string, retryAfterMs: number, now: number): void {
    const until = now + this.settings.troubleLasts + Math.min(retryAfterMs, this.settings.retry.maxDelay);
    const known = this.trouble.get(topic);
    if (this.trouble.size >= maxRemembered) this.trouble.clear();
    this.trouble.set(topic, { cause: clean(cause), since: known && known.until > now ? known.since : now, until });
    this.complain({ sink: this.name, cause: clean(cause) }, 'a destination is unavailable; its events wait');
    this.doubt.ring();
  }

  history(topic: string, scope: string, now: number): History {
    return {
      confirmedAgoMs: now - (this.confirmedAt.get(scope) ?? Number.NEGATIVE_INFINITY),
      troubledForMs: now - (this.trouble.get(topic)?.since ?? now),
    };
  }

  /** Probes the sink until `stop`: seldom while all is well, and often once a write or a probe has failed. */
  async watch(stop: AbortSignal, onReached: () => void): Promise<void> {
    stop.addEventListener('abort', this.doubt.ring);
    while (!stop.aborted) {
      try {
        await this.sink.probe();
        if (!this.reachable) {
          this.log.info({ sink: this.name }, 'sink reached');
          this.unreachable = undefined;
          this.everReached = true;
          this.whole.recovered();
          onReached();
        }
      } catch (error) {
        if (stop.aborted) return;
        this.unreachable = clean(messageOf(error));
        this.complain({ sink: this.name, cause: this.unreachable }, 'a sink cannot be reached; its events wait');
      }
      await pause(reprobeMs, stop);
      if (this.reachable) await this.doubt.wait(probeEveryMs);
    }
  }
}
