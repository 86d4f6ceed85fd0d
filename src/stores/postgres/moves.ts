import { pause, systemClock } from '../../outbox/clock.ts';
import type { Connect } from './connect.ts';
import type { DatabaseUrl } from './connection/url.ts';
import type { OneServer } from './one-server.ts';

const rereadMs = 1000;

export interface MoveWatch {
  readonly readUrl: () => Promise<DatabaseUrl>;
  readonly connect: Connect;
  readonly server: OneServer;
  /** How often to ask where a new connection leads. */
  readonly probeMs: number;
  readonly stop: AbortSignal;
}

/** A pool at rest opens no connection, and so would never learn that its URL has come to lead elsewhere. */
export async function watchForMove({ readUrl, connect, server, probeMs, stop }: MoveWatch): Promise<void> {
  let known: DatabaseUrl | undefined;
  let probeAt = performance.now() + probeMs;
  let probing = false;

  async function probe(): Promise<void> {
    const client = await connect({ pipeline: true });
    await server.admit(client);
    server.forget(client);
    void client.end();
    client.connection.stream.destroy();
  }

  for (; !stop.aborted; await pause(systemClock, rereadMs, stop)) {
    // A Secret that is missing or half written names no other server.
    const url = await readUrl().catch(() => known);
    // Also if that server cannot be reached: the relay then says so, where staying would look healthy.
    if (known && url && placeOf(url) !== placeOf(known)) server.leave('the database URL names another server');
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

const placeOf = ({ hosts, parameters }: DatabaseUrl): string => JSON.stringify([hosts, parameters.dbname]);
