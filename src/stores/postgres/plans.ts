import type pg from 'pg';
import { isDirect } from './connect.ts';
import type { Statement } from './pool.ts';

/** A plan that was made for a table of another size is not kept for long. */
const planLifeMs = 2000;

/** Each text gets one name for the life of the process. The store has about ten. */
const names = new Map<string, string>();

function nameOf(text: string): string {
  if (!names.has(text)) names.set(text, `outbox_relay_${names.size}`);
  return names.get(text) as string;
}

/**
 * Has one connection keep the plans of frequent statements. Under light traffic, to parse and plan them is most of
 * the database's work. Through a pooler they stay unnamed, since the next transaction may meet another server process.
 */
export class Plans {
  #direct: boolean | undefined;
  #madeAt = 0;
  readonly #client: pg.Client;

  constructor(client: pg.Client) {
    this.#client = client;
  }

  /** Sends the statements after `begin`, and gives a reply for `begin` and for each. */
  send(begin: string, statements: readonly Statement[]): Promise<pg.QueryResult>[] {
    const named = this.#direct === true && statements.some(({ frequent }) => frequent);
    const begun =
      this.#direct === undefined ? this.#beginFirst(begin) : this.#query(named ? this.#keepingPlans(begin) : begin);
    return [
      begun,
      ...statements.map((each) => this.#query(named && each.frequent ? { ...each, name: nameOf(each.text) } : each)),
    ];
  }

  /**
   * For a promise, pg assigns a function literal to a property. V8 puts such a function straight into its old
   * generation, from where it keeps the query and its rows until a full collection.
   */
  #query(query: string | pg.QueryConfig): Promise<pg.QueryResult> {
    return new Promise((resolve, reject) => {
      this.#client.query(query, (error, result) => (error ? reject(error) : resolve(result)));
    });
  }

  #keepingPlans(begin: string): string {
    const now = performance.now();
    const stale = now > this.#madeAt + planLifeMs;
    if (stale) this.#madeAt = now;
    return `${begin}; SET LOCAL plan_cache_mode = force_generic_plan${stale ? '; DISCARD PLANS' : ''}`;
  }

  /** The first transaction also finds out whether the connection is direct. */
  async #beginFirst(begin: string): Promise<pg.QueryResult> {
    const results = await this.#client.query(`${begin}; SELECT pg_backend_pid() AS pid`);
    const last = (results as unknown as pg.QueryResult[]).at(-1) as pg.QueryResult;
    this.#direct = isDirect(this.#client, last.rows[0].pid);
    return last;
  }
}
