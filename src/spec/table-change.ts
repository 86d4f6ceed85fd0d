import { Refusal } from './errors.ts';
import type { RelaySpec } from './schema.ts';

type Database = RelaySpec['database'];

/** The table as `database.confirmTable` and the status name it. */
export const tableOf = ({ schema, table }: Pick<Database, 'schema' | 'table'>): string => `${schema}.${table}`;

/** A resource has come to name another table than the one that it relays, perhaps by a slip. */
export class TableChangeHeld extends Refusal {}

/** A confirmation names the new table, so one that is left in a manifest lets no later slip through. */
export function assertTableKept(former: string | undefined, database: Database): void {
  const table = tableOf(database);
  if (former === undefined || former === table || database.confirmTable === table) return;
  throw new TableChangeHeld(
    `this resource relays the table ${former}, and now names ${table}: events in the former would never be sent. ` +
      `Correct database.schema and database.table or, if the change is meant, let ${former} drain and ` +
      `set database.confirmTable: ${JSON.stringify(table)}`,
  );
}
