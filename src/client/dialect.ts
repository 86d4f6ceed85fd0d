import { OutboxError } from './errors.ts';
import type { Row } from './insert.ts';
import { mysql } from './mysql.ts';
import { postgres } from './postgres.ts';
import type { Connection } from './transaction.ts';

/** Where a table is. */
export interface TableOptions {
  /** `mysql` also serves MariaDB. Default: `postgres`. */
  readonly dialect?: 'postgres' | 'mysql' | undefined;
  /** Default: `public`, which on MySQL stands for the connection's database. */
  readonly schema?: string | undefined;
}

export type Write = (tx: Connection, rows: readonly Row[]) => Promise<void>;

/** The table of one consumer's handled keys. */
export interface Keys {
  readonly createTableSql: string;
  /** Gives the means to take the key out again, or `undefined` if it was there already. */
  record(tx: Connection, key: string): Promise<(() => PromiseLike<unknown>) | undefined>;
}

export interface Dialect {
  outbox(schema: string, table: string): Write;
  inbox(schema: string, table: string, consumer: string): Keys;
  /** Throws if the database would not store the row as it is. */
  checkRow?(row: Row): void;
}

export function dialectOf({ dialect = 'postgres' }: TableOptions): Dialect {
  if (dialect === 'postgres') return postgres;
  if (dialect === 'mysql') return mysql;
  throw new OutboxError('INVALID_OPTION', "dialect must be 'postgres', or 'mysql' for MySQL and MariaDB");
}
