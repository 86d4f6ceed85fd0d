import type { ResultSetHeader } from 'mysql2';
import { messageOf } from '../../../spec/errors.ts';
import { describeDatabaseError, isServerError, withMend } from '../errors.ts';
import type { Flavour, Queryable, Result, Statement } from '../server.ts';
import type { Client } from './client.ts';

/** The server ends the connection after these: it is stopping, or the connection was killed or idle for too long. */
const lastWords = new Set([1053, 1152, 1153, 1927, 4031]);

/** One connection. It throws mysql2's own errors, which are not fit to show. */
export class Link {
  flavour: Flavour = { mariadb: false, version: 0, skipLocked: false };
  maxPacket = Number.POSITIVE_INFINITY;
  /** Why it can no longer be used. */
  lost: Error | undefined;
  onLost: () => void = () => {};
  readonly #client: Client;
  readonly #pending = new Set<(error: Error) => void>();

  constructor(client: Client) {
    this.#client = client;
    client.on('error', (error) => this.#lose(error));
  }

  run(statements: readonly Statement[]): Promise<Result[]> {
    if (this.lost) return Promise.reject(this.lost);
    if (statements.length === 0) return Promise.resolve([]);
    // The line break ends any comment.
    const sql = statements.map((statement) => statement.sql).join('\n;');
    // The server would hang up while we write, so that its reason is often lost.
    if (sql.length * 3 + 8 > this.maxPacket && Buffer.byteLength(sql) + 8 > this.maxPacket) {
      const text = `a statement is longer than the server's limit of ${this.maxPacket} bytes`;
      return Promise.reject(Object.assign(new Error(withMend(text, 1153)), { errno: 1153 }));
    }
    return new Promise((resolve, reject) => {
      this.#pending.add(reject);
      this.#client.query(sql, (error, answers, columns) => {
        if (error && (!isServerError(error) || lastWords.has(error.errno))) this.#lose(error);
        this.#pending.delete(reject);
        if (error) reject(error);
        else resolve(resultsOf(statements, answers, columns));
      });
    });
  }

  /** An error does not say whether it has ended the transaction, but the next answer does. */
  async isInTransaction(run: Queryable['batch'] = (statements) => this.run(statements)): Promise<boolean> {
    await run([{ sql: 'DO 0' }]).catch(() => this.destroy());
    return !this.lost && (this.#client.serverStatus & 1) === 1;
  }

  /** Fails what is under way with this error. */
  destroy(why: Error = new Error('the connection to the database is closed')): void {
    if (this.lost) return;
    this.lost = why;
    this.#client.stream.destroy();
    for (const reject of this.#pending) reject(why);
    this.#pending.clear();
    this.onLost();
  }

  /** Says goodbye, but does not wait for an answer that a silent server would never give. */
  end(): void {
    if (!this.lost && this.#pending.size === 0) this.#client.end(() => {});
    this.destroy();
  }

  #lose(error: Error): void {
    const why = isServerError(error) ? describeDatabaseError(error) : messageOf(error);
    this.destroy(
      new ConnectionLost(`the connection to the database was lost (${why.replace(/^Connection lost: |\.$/g, '')})`),
    );
  }
}

export class ConnectionLost extends Error {}

type Columns = readonly { readonly name: string }[] | undefined;

/** mysql2 gives a single result bare, and several in a list. */
function resultsOf(
  statements: readonly Statement[],
  answers: unknown,
  columns: readonly unknown[] | undefined,
): Result[] {
  const several = columns !== undefined && (columns[0] === undefined || Array.isArray(columns[0]));
  return ((several ? answers : [answers]) as unknown[]).map((answer, index) => {
    const names = ((several ? columns[index] : columns) as Columns)?.map(({ name }) => name);
    if (names === undefined) return { rows: [], matched: (answer as ResultSetHeader).affectedRows };
    const rows = answer as unknown[][];
    return { rows: statements[index]?.asArrays ? rows : rows.map((row) => named(names, row)), matched: rows.length };
  });
}

function named(names: readonly string[], values: readonly unknown[]): Record<string, unknown> {
  const row: Record<string, unknown> = {};
  for (let index = 0; index < names.length; index++) row[names[index] as string] = values[index];
  return row;
}

export function queryableOf(batch: Queryable['batch']): Queryable {
  return {
    batch,
    query: async <Row>(sql: string) => ((await batch([{ sql }])).at(-1) as Result).rows as Row[],
    change: async (sql) => ((await batch([{ sql }])).at(-1) as Result).matched,
  };
}
