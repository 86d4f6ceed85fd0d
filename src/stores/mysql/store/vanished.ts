import type { Settlement } from '../../../outbox/store.ts';
import type { Result } from '../server.ts';
import { among, microsOf, now, type Seq, timeOf } from '../sql.ts';
import { byDue, byKey, type Outbox } from './outbox.ts';
import { asArrays } from './take.ts';

const watchedRows = 100;

interface Mark {
  readonly at: number;
  /** Some of the rows that have waited longest, which a clean-up job takes first, by their ids. */
  readonly waiting: Map<string, Seq>;
  readonly dead: readonly Seq[];
  /** While this row stays, no job is deleting the history. */
  readonly oldestPublished: readonly Seq[];
}

/** Finds rows that vanish while they are watched. It counts none that may have been sent first. */
export class Vanished {
  private mark: Mark | undefined;
  private readonly outbox: Outbox;

  constructor(outbox: Outbox) {
    this.outbox = outbox;
  }

  /** Stops watching the rows that this process has sent. */
  excuse(settlements: readonly Settlement[]): void {
    const waiting = this.mark?.waiting;
    if (!waiting?.size) return;
    for (const { status, eventId } of settlements) if (status === 'PUBLISHED') waiting.delete(eventId);
  }

  /** Looks for the rows of the last call, and notes those for the next. */
  async count(): Promise<number> {
    const rows = this.mark ? await this.missingFrom(this.mark) : 0;
    this.mark = undefined;
    this.mark = await this.markNow();
    return rows;
  }

  private async markNow(): Promise<Mark> {
    const { database, names } = this.outbox;
    const first = (condition: string, limit: number): string =>
      `SELECT event_id, relay_seq FROM ${byDue(names)} WHERE ${condition} ORDER BY relay_stage, relay_at LIMIT ${limit}`;
    const [time, waiting, dead, published] = (await database.batch(
      [
        `SELECT ${microsOf(now)}`,
        first("relay_stage = 0 AND status <> 'IN_FLIGHT'", watchedRows),
        first('relay_stage = 1', watchedRows),
        first('relay_stage = 2', 1),
      ].map(asArrays),
    )) as [Result, Result, Result, Result];
    const byId = ({ rows }: Result): Map<string, Seq> => new Map(rows as [string, Seq][]);
    const at = time.rows.flat()[0] as number;
    return {
      at,
      waiting: byId(waiting),
      dead: [...byId(dead).values()],
      oldestPublished: [...byId(published).values()],
    };
  }

  private async missingFrom({ at, waiting, dead, oldestPublished }: Mark): Promise<number> {
    const { database, names, settings, holder } = this.outbox;
    if (waiting.size + dead.length === 0) return 0;
    const watched = [...waiting.values(), ...dead, ...oldestPublished];
    const [found, state] = (await database.batch([
      asArrays(`SELECT relay_seq FROM ${byKey(names)} WHERE ${among('relay_seq', watched)}`),
      asArrays(`SELECT reaped_through >= ${timeOf(at)} AS reaped, relays FROM ${names.state}`),
    ])) as [Result, Result];
    const [reaped, relays] = state.rows[0] as [number | null, string | null];
    if (reaped) return 0;
    const present = new Set(found.rows.flat());
    const mayHaveSent = (relay: { holder: string; until: number }): boolean =>
      relay.holder !== holder && relay.until > at / 1000 - settings.inFlightTimeout;
    const isAlone = !JSON.parse(relays ?? '[]').some(mayHaveSent);
    const historyStays = oldestPublished.some((seq) => present.has(seq));
    const unsent = [...dead, ...(isAlone || historyStays ? waiting.values() : [])];
    // A migration deletes the rows of a backfill that it gives up, and those have negative numbers.
    return unsent.filter((seq) => !present.has(seq) && Number(seq) > 0).length;
  }
}
