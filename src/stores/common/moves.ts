import { pause, systemClock } from '../../outbox/clock.ts';

const rereadMs = 1000;

interface Destination {
  /** The hosts and the database that a URL names. */
  readonly place: string;
  readonly user: string | undefined;
}

export interface MoveWatch {
  readonly readUrl: () => Promise<Destination>;
  /** Opens a connection, has it judged, and ends it. */
  readonly probe: () => Promise<void>;
  readonly server: { leave(why: string): void };
  /** How often to ask where a new connection leads. */
  readonly probeMs: number;
  readonly stop: AbortSignal;
}

/** A pool at rest opens no connection, and so would never learn that its URL has come to lead elsewhere. */
export async function watchForMove({ readUrl, probe, server, probeMs, stop }: MoveWatch): Promise<void> {
  let known: Destination | undefined;
  let probeAt = performance.now() + probeMs;
  let probing = false;

  for (; !stop.aborted; await pause(systemClock, rereadMs, stop)) {
    // A Secret that is missing or half written names no other server.
    const url = await readUrl().catch(() => known);
    // Also if that server cannot be reached: the relay then says so, where staying would look healthy.
    if (known && url && url.place !== known.place) server.leave('the database URL names another server');
    // Behind some poolers the login picks the database.
    if (known && url?.user !== known.user) probeAt = 0;
    known = url;
    if (probing || stop.aborted || performance.now() < probeAt) continue;
    probing = true;
    probeAt = performance.now() + probeMs;
    // A server that has no connection to spare, or that refuses a rotated password, is not another.
    void probe()
      .catch(() => {})
      .finally(() => {
        probing = false;
      });
  }
}
