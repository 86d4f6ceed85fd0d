import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DatabaseFault } from '../../../outbox/driver.ts';
import { type Link, queryableOf } from './link.ts';
import { isReadOnly } from './settings.ts';

export const readOnlyRefusal =
  'the database is read-only: the relay goes on once the URL leads to a primary, with read_only and transaction_read_only off';

/**
 * Keeps a pool to the first writable server that it reaches. A Secret, a host name or a proxy can each come to lead to
 * another, while the connections to the first stay up.
 *
 * A copy of a server may share all its names. So each connection holds an advisory lock of its own, its mark, which
 * only a connection to the same server can see.
 */
export class OneServer {
  #bound: string | undefined;
  #left: string | undefined;
  readonly #marks = new Map<Link, string>();
  /** The marks of connections that we have ended, and that the server may still be working for. */
  readonly #abandoned = new Set<string>();
  readonly #onMoved: (why: string) => void;

  constructor(onMoved: (why: string) => void = () => {}) {
    this.#onMoved = onMoved;
  }

  /** From now on no connection is admitted. Those that are open still serve, to record what was sent. */
  leave(why: string): void {
    if (this.#left !== undefined) return;
    this.#left = why;
    this.#onMoved(why);
  }

  /** Throws unless a new connection leads to the server that the others do. */
  async admit(link: Link): Promise<void> {
    const { query } = queryableOf((statements) => link.run(statements));
    const holderOf = async (mark: string): Promise<number | null> =>
      (await query<{ id: number }>(`SELECT IS_USED_LOCK('${mark}') AS id`))[0]?.id ?? null;
    const { mariadb, version } = link.flavour;
    const mark = `outbox-relay connection ${randomUUID()}`;
    const [{ readOnly, ...names } = {}] = await query(`
      SELECT ${isReadOnly} OR @@session.${mariadb || version < 80_000 ? 'tx' : 'transaction'}_read_only AS readOnly,
        ${mariadb ? '' : '@@server_uuid,'} @@server_id, @@hostname, @@port, @@datadir, DATABASE(),
        GET_LOCK('${mark}', 0) AS marked`);
    if (readOnly) throw new DatabaseFault('CannotConnect', readOnlyRefusal);

    this.#bound ??= JSON.stringify(names);
    let isSame = this.#bound === JSON.stringify(names);
    // One that is open and cannot be seen is on another server, or on one that has gone without a word.
    for (const [other, its] of this.#marks) {
      if (!isSame || (await holderOf(its)) !== null) break;
      // The news that it was killed may be a moment behind.
      await setTimeout(100);
      isSame = other.lost !== undefined;
    }
    if (!isSame) this.leave('the database URL has come to lead to another server');
    if (this.#left !== undefined) throw new DatabaseFault('CannotConnect', this.#left);
    this.#marks.set(link, mark);
    link.onLost = () => this.forget(link, false);

    // A statement goes on after its connection has ended, with its locks, and may even commit.
    for (const its of this.#abandoned) {
      const id = await holderOf(its);
      if (id !== null) await query(`KILL ${id}`).catch(() => {});
      this.#abandoned.delete(its);
    }
  }

  /** For a connection that is ending. Unless it was at rest, the next one that is admitted ends it on the server. */
  forget(link: Link, atRest: boolean): void {
    const mark = this.#marks.get(link);
    this.#marks.delete(link);
    if (mark !== undefined && !atRest) this.#abandoned.add(mark);
  }
}
